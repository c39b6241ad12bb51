python: true
setup: apt-get install -y -qq postgresql python3-psycopg2 acl locales tzdata >/dev/null 2>&1; touch /srv/t/tool
probe: |
  su postgres -c "psql -Atc 'select datname from pg_database union select usename from pg_user order by 1'"
  readlink /etc/alternatives/tool /etc/localtime; grep -v '^#\|^$' /etc/locale.gen; dpkg --get-selections acl
compare: []
steps:
  - {name: own module, once: true, moody: {}, environment: {MARK: seen}, compare: [uid, mark]}
  - {name: another user, once: true, moody: {}, become_user: deploy, compare: [uid, mark]}
  - {name: another interpreter, once: true, moody: {end: respawn}, compare: [respawned]}
  - {name: no result, once: true, moody: {end: crash}}
  - {name: in the background, once: true, moody: {}, async: 20, poll: 1, compare: [uid, finished], instead: {check: {skipped: true}}}
  # Ansible runs such a module even in check mode.
  - {name: shell module, once: true, pairs: {word: "it's"}, compare: [said], instead: {check: {skipped: true}}}
  - {name: from ansible-core, dpkg_selections: {name: acl, selection: hold}, compare: [after]}
  - {name: database, become_user: postgres, community.postgresql.postgresql_db: {name: shop}}
  - {name: database user, become_user: postgres, community.postgresql.postgresql_user: {name: clerk, password: pw}}
  - {name: alternatives, community.general.alternatives: {name: tool, path: /srv/t/tool, link: /usr/bin/tool}}
  # The module mispredicts this under Ansible too.
  - {name: locale, community.general.locale_gen: {name: en_US.ISO-8859-15}, instead: {check: {failed: false}}}
  - {name: time zone, community.general.timezone: {name: Europe/Paris}}
