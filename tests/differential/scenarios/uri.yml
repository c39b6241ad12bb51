setup: |
  sh -e /srv/files/serve.sh
  echo page > /srv/www/page.txt; touch -d 2020-01-01 /srv/www/page.txt; echo there > /srv/there
controller: echo here > here.txt
vars: {at: "http://localhost:8000"}
mask: {'={15}\d+==': BOUNDARY}
ignore: [date, content_length]
steps:
  - {name: get, once: true, uri: {url: "{{ at }}/page.txt"}}
  - {name: content, once: true, uri: {url: "{{ at }}/page.txt", return_content: true}, compare: [content, msg]}
  - {name: json, once: true, uri: {url: "{{ at }}/echo?a=1", headers: {X-Mark: 5}}}
  - {name: post json, once: true, uri: {url: "{{ at }}/echo", method: post, body_format: json, body: {a: [1, é, null], b: 1.5}}}
  - {name: post json text, once: true, uri: {url: "{{ at }}/echo", method: PUT, body_format: json, body: '{"a":1}', headers: {content-type: x/y}}}
  - {name: post form, once: true, uri: {url: "{{ at }}/echo", method: POST, body_format: form-urlencoded, body: {a: "b c&~*", l: [1, 2], t: true}}}
  - {name: post pairs, once: true, uri: {url: "{{ at }}/echo", method: POST, body_format: form-urlencoded, body: [[a, 1], [a, 2]]}}
  - {name: post raw, once: true, uri: {url: "{{ at }}/echo", method: POST, body: text}}
  - {name: post nothing, once: true, uri: {url: "{{ at }}/echo", method: POST}}
  - {name: get with a body, once: true, uri: {url: "{{ at }}/echo", body: text}}
  - {name: other method, once: true, uri: {url: "{{ at }}/echo", method: PURGE}}
  - {name: head, once: true, uri: {url: "{{ at }}/page.txt", method: HEAD}}
  - {name: post a file, once: true, uri: {url: "{{ at }}/echo", method: POST, src: here.txt}}
  - {name: post a remote file, once: true, uri: {url: "{{ at }}/echo", method: POST, src: /srv/there, remote_src: true}}
  - name: multipart
    once: true
    uri:
      url: "{{ at }}/echo"
      method: POST
      body_format: form-multipart
      body: {a: text, b: {filename: here.txt}, c: {filename: c.json, content: "{}", mime_type: application/json}}
  - {name: missing, once: true, uri: {url: "{{ at }}/status/404", return_content: true}, compare: [status, content, url, redirected]}
  - {name: allowed status, once: true, uri: {url: "{{ at }}/status/404", status_code: "200,404"}}
  - {name: no content, once: true, uri: {url: "{{ at }}/status/204", status_code: 204, return_content: true}}
  - {name: refused, once: true, uri: {url: "http://localhost:8001/"}}
  - {name: refusal allowed, once: true, uri: {url: "http://localhost:8001/", status_code: [-1]}}
  - {name: too slow, once: true, uri: {url: "{{ at }}/slow", timeout: 1}}
  - {name: redirect, once: true, uri: {url: "{{ at }}/status/302/echo", headers: {X-Mark: a, Accept: b}, unredirected_headers: [x-mark]}}
  - {name: no redirect, once: true, uri: {url: "{{ at }}/status/302/echo", follow_redirects: none, status_code: 302}}
  - {name: unsafe redirect, once: true, uri: {url: "{{ at }}/status/302/echo", method: POST, body: b}}
  - {name: post becomes get, once: true, uri: {url: "{{ at }}/status/302/echo", method: POST, body: b, follow_redirects: all}}
  - {name: post stays, once: true, uri: {url: "{{ at }}/status/307/echo", method: POST, body: b, follow_redirects: all}}
  - {name: basic, once: true, uri: {url: "{{ at }}/basic", user: me, password: pw}}
  - {name: wrong password, once: true, uri: {url: "{{ at }}/basic", user: me, password: nope}}
  - {name: unasked, once: true, uri: {url: "{{ at }}/echo", user: me, password: pw}}
  - {name: forced, once: true, uri: {url: "{{ at }}/echo", user: me, password: pw, force_basic_auth: true}}
  - {name: in the url, once: true, uri: {url: "http://me:pw@localhost:8000/basic"}, ignore: [url, redirected]}
  - {name: digest, once: true, uri: {url: "{{ at }}/digest", user: me, password: pw}}
  - {name: netrc, once: true, setup: echo machine localhost login me password pw > /srv/netrc, uri: {url: "{{ at }}/echo"}, environment: {NETRC: /srv/netrc}}
  - {name: cookies, once: true, uri: {url: "{{ at }}/cookies"}}
  - {name: gzip, once: true, uri: {url: "{{ at }}/gzip", return_content: true}}
  - {name: charset, once: true, uri: {url: "{{ at }}/latin", return_content: true}}
  - {name: untrusted, once: true, uri: {url: "https://localhost:8443/page.txt"}}
  - {name: unchecked, once: true, uri: {url: "https://localhost:8443/page.txt", validate_certs: false}}
  - {name: trusted, once: true, uri: {url: "https://localhost:8443/page.txt", ca_path: /srv/cert.pem}}
  - {name: other name, once: true, uri: {url: "https://127.0.0.1:8443/page.txt", ca_path: /srv/cert.pem}}
  - {name: socket, once: true, uri: {url: "http://localhost/echo", unix_socket: /srv/web.sock}}
  - {name: dead proxy, once: true, uri: {url: "{{ at }}/echo"}, environment: {http_proxy: "http://localhost:8001"}}
  - {name: exempt from the proxy, once: true, uri: {url: "{{ at }}/echo"}, environment: {http_proxy: "http://localhost:8001", no_proxy: "x, localhost"}}
  - {name: creates, once: true, uri: {url: "{{ at }}/echo", creates: /srv/there}, compare: []}
  - {name: removes, once: true, uri: {url: "{{ at }}/echo", removes: /srv/none}, compare: []}
  - {name: proxy, once: true, uri: {url: "http://localhost:8001/echo"}, environment: {http_proxy: "{{ at }}"}}
  - {name: dest, uri: {url: "{{ at }}/page.txt", dest: /srv/t/page, mode: "0640", status_code: [200, 304]}}
  - {name: dest directory, uri: {url: "{{ at }}/page.txt", dest: /srv/t}}
  - {name: no client certificate, once: true, uri: &mutual {url: "https://localhost:8444/echo", ca_path: /srv/cert.pem}, compare: [status]}
  - {name: client certificate, once: true, uri: {<<: *mutual, client_cert: /srv/cert.pem, client_key: /srv/key.pem}}
  - {name: key beside the certificate, once: true, setup: cat /srv/key.pem /srv/cert.pem > /srv/both.pem, uri: {<<: *mutual, client_cert: /srv/both.pem}}
