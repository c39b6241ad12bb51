ansible_host: one.invalid
