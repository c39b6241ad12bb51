web_root: /srv/site
web_release_dir: "{{ web_root }}/releases/{{ site_release }}"
# What a release answers at /health. Anything but "ok" fails the health check.
web_health: ok
