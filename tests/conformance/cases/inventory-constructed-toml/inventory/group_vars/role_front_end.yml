next_port: 80
