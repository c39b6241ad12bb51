#!/usr/bin/python3
# WANT_JSON
print('{"own": true, "ansible_facts": {"own_setup": true}}')
