balancer_port: 80
