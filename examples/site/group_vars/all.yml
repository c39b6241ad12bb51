# Change this and commit to roll a release out, one web server at a time.
site_release: "1.0"
site_port: 8080
haproxy_socket: /run/haproxy/admin.sock

# Each gets an account, and sudo with no password.
# admins:
#   - name: oncall
#     comment: On call
#     keys: [ssh-ed25519 AAAA...]
