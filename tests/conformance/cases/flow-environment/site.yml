- hosts: all
  gather_subset: ["!all", "!min", env]
  environment: {LATER: "{{ ansible_env.HOME }}", PLAY: play, BOTH: play}
  vars: {extra: {FROM_VARIABLE: 1}}
  tasks:
    - raw: printf '%s\n' 1:{{ ([ansible_facts.env.PLAY, ansible_facts.env.LATER is defined]) | to_json | quote }} >> out/{{ inventory_hostname }}
    - environment: {BOTH: block, GONE: "{{ omit }}"}
      block:
        - shell: echo "${LATER:+later} $PLAY $BOTH ${GONE-unset} $FROM_VARIABLE $FLAG" >> out/h1
          environment: ["{{ extra }}", {FLAG: true}]
