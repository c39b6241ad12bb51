- include_vars: "{{ item }}"
  with_first_found: ["{{ absent }}.yml", RedHat.yml, Debian.yml]
- template: {src: "{{ item }}", dest: out/template}
  with_first_found:
    - files: [own.j2, default.j2]
- include_tasks: "{{ item }}"
  with_first_found: [RedHat.yml, Debian.yml]
- copy: {dest: out/paths, content: "{{ lookup('first_found', {'files': ['Debian.yml'], 'paths': ['vars']}) }}"}
- fail:
  with_first_found:
    - {files: [absent], skip: true}
- {debug: , with_first_found: [absent], ignore_errors: true}
