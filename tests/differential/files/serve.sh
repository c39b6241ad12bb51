#!/bin/sh -e
# Starts server.py on a lab host, with a self-signed certificate for localhost.
mkdir -p /srv/www
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
  -addext subjectAltName=DNS:localhost -keyout /srv/key.pem -out /srv/cert.pem 2>/dev/null
systemd-run -q --working-directory=/srv/www python3 /srv/files/server.py
until [ -S /srv/web.sock ]; do sleep 0.05; done
