ansible_host: two.invalid
