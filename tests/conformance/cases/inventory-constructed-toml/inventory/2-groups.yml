plugin: constructed
compose: {next_port: port + 1}
keyed_groups: [{key: role, prefix: role}]
