from_vars: debian
