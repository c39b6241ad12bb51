"""A web server for the scenarios: /srv/www on port 8000, and over TLS on 8443, with a few special paths.

Port 8444 wants a client certificate, which is the server's own.
"""

import gzip
import hashlib
import json
import re
import socketserver
import ssl
import threading
import time
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

SHOWN = ("accept", "authorization", "content-type", "cookie", "user-agent", "x-mark")


class Handler(SimpleHTTPRequestHandler):
    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def digest_is_right(self):
        def md5(*parts):
            return hashlib.md5(":".join(parts).encode()).hexdigest()

        said = dict(re.findall(r'(\w+)="?([^",]+)', self.headers.get("Authorization", "")))
        counters = (said.get("nc", ""), said.get("cnonce", ""))
        return said.get("response") == md5(md5("me:r:pw"), "n", *counters, "auth", md5(self.command, self.path))

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        _, route, *rest = urlsplit(self.path).path.split("/")
        if route == "basic" and self.headers.get("Authorization") != "Basic bWU6cHc=":
            self.answer(401, b"who?", [("WWW-Authenticate", 'Basic realm="r"')])
        elif route == "digest" and not self.digest_is_right():
            self.answer(401, b"who?", [("WWW-Authenticate", 'Digest realm="r", nonce="n", qop="auth"')])
        elif route in ("echo", "basic"):
            headers = {name: self.headers[name] for name in SHOWN if name in self.headers}
            seen = json.dumps({"method": self.command, "path": self.path, "body": body, "headers": headers})
            self.answer(200, seen.encode(), [("Content-Type", "application/json")])
        elif route == "status":
            self.answer(int(rest[0]), b"" if rest[0] == "204" else b"so", [("Location", "/" + "/".join(rest[1:]))])
        elif route == "cookies":
            self.answer(200, b"", [("Set-Cookie", "a=1; Path=/"), ("Set-Cookie", "b=2; HttpOnly")])
        elif route == "gzip":
            self.answer(200, gzip.compress(b"packed\n", mtime=0), [("Content-Encoding", "gzip")])
        elif route == "named":
            self.answer(200, b"named\n", [("Content-Disposition", 'attachment; filename="sub/given.txt"')])
        elif route == "latin":
            self.answer(200, b"caf\xe9", [("Content-Type", "text/plain; charset=iso-8859-1")])
        elif route == "cut":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nshort")
        elif route in ("slow", "digest"):
            time.sleep(2 if route == "slow" else 0)
            self.answer(200, b"here")
        elif self.command == "HEAD":
            super().do_HEAD()
        else:
            super().do_GET()

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_PURGE = serve

    def log_message(self, *_):
        pass

    def version_string(self):
        return "test"


def secure(port, verify_mode):
    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="/srv/cert.pem")
    context.verify_mode = verify_mode
    context.load_cert_chain("/srv/cert.pem", "/srv/key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    return server


for server in (secure(8443, ssl.CERT_NONE), secure(8444, ssl.CERT_REQUIRED), ThreadingHTTPServer(("127.0.0.1", 8000), Handler)):
    threading.Thread(target=server.serve_forever).start()
socketserver.ThreadingUnixStreamServer("/srv/web.sock", Handler).serve_forever()
