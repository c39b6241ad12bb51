- name: Drain the server
  ansible.builtin.command: set-server-state {{ inventory_hostname }} drain
  delegate_to: "{{ item }}"
  loop: "{{ groups.balancers }}"

- name: Go live, or go back
  block:
    - name: Point at the new release
      ansible.builtin.file:
        src: "{{ web_release_dir }}"
        dest: "{{ web_root }}/current"
        state: link

    - name: Check its health
      ansible.builtin.uri:
        url: http://127.0.0.1:{{ site_port }}/health
        return_content: true
      register: web_probe
      until: web_probe.content | default('') == 'ok'
      retries: 2
      delay: 1

  rescue:
    - name: Point back at the release that worked
      ansible.builtin.file:
        src: "{{ web_live.stat.lnk_target }}"
        dest: "{{ web_root }}/current"
        state: link
      when: web_live.stat.exists

    - name: Stop the rollout
      ansible.builtin.fail:
        msg: Release {{ site_release }} failed its health check and was rolled back

  always:
    - name: Put the server back in service
      ansible.builtin.command: set-server-state {{ inventory_hostname }} ready
      delegate_to: "{{ item }}"
      loop: "{{ groups.balancers }}"
