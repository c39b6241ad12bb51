- name: Create the administrators' group
  ansible.builtin.group:
    name: admins

- name: Create their accounts
  ansible.builtin.user:
    name: "{{ item.name }}"
    comment: "{{ item.comment }}"
    groups: [admins]
    append: true
    shell: /bin/bash
  loop: "{{ admins }}"
  loop_control:
    label: "{{ item.name }}"

- name: Let in their keys and no others
  ansible.posix.authorized_key:
    user: "{{ item.name }}"
    key: "{{ item['keys'] | join('\n') }}"
    exclusive: true
  loop: "{{ admins }}"
  loop_control:
    label: "{{ item.name }}"

- name: Remove those who have left
  ansible.builtin.user:
    name: "{{ item }}"
    state: absent
  loop: "{{ admins_departed }}"

- name: Let the administrators use sudo
  ansible.builtin.copy:
    content: "%admins ALL=(ALL) NOPASSWD:ALL\n"
    dest: /etc/sudoers.d/admins
    mode: "0440"
    validate: /usr/sbin/visudo -cf %s
