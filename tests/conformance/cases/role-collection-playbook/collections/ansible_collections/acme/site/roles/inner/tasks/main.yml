- old_name: {data: routed}
  register: r
- shell: echo "{{ r.ping }} {{ ansible_collection_name }}" >> {{ inventory_dir }}/out/h1
