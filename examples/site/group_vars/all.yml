# Change this and commit to roll a release out, one web server at a time.
site_release: "1.0"
site_port: 8080
haproxy_socket: /run/haproxy/admin.sock

admins:
  - name: ada
    comment: Ada, on call
    keys:
      - ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJ/fZ1rXf8c3DRq82fWpVWALZf+E/xqu6mOW/ZnF+0Mv ada@example.com
