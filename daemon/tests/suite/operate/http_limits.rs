//! What the HTTP server refuses, so that it can go on serving others.

use std::io::{Read, Write};
use std::net::TcpStream;

use super::{TOKEN, add_to_top};
use crate::support::{Site, wait_until};

fn started() -> Site {
    let mut site = Site::local(1, "webhook_secret_file: token");
    add_to_top(&site, "");
    site.start();
    site
}

fn send(site: &Site, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(site.address()).unwrap();
    // The server may have refused it, and hung up, before all of it is written.
    _ = stream.write_all(text.as_bytes());
    stream
}

/// Empty if the server hung up with no answer.
fn status(mut stream: TcpStream) -> String {
    let mut start = [0; 12];
    stream.read_exact(&mut start).map_or(String::new(), |()| String::from_utf8_lossy(&start[9..]).into())
}

#[test]
fn what_is_too_large_or_too_slow_is_refused() {
    let site = started();
    let pause = format!("POST /api/v1/environments/prod/pause HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n");
    let cases = [
        (format!("{pause}Content-Length: 1048577\r\n\r\n"), "413"),
        (format!("{pause}Transfer-Encoding: chunked\r\n\r\n100001\r\n{}", " ".repeat(0x10_0001)), "413"),
        ("POST /hooks/prod HTTP/1.1\r\nContent-Length: 26214401\r\n\r\n".into(), "413"),
        (format!("GET /healthz HTTP/1.1\r\nX: {}", "x".repeat(64 << 10)), "431"),
        (format!("{pause}Content-Length: 2\r\n\r\n{{"), "408"),
        ("GET /healthz HTTP/1.1\r\n".into(), ""),
    ];
    let streams = cases.each_ref().map(|(request, _)| send(&site, request));
    assert_eq!(streams.map(status), cases.map(|(_, code)| code));
    assert!(!site.rollout().contains("paused"));
}

#[test]
fn one_address_has_a_limited_number_of_connections() {
    let site = started();
    let mut idle = Vec::new();
    wait_until("it turns a connection away", || {
        idle.extend((0..64).map(|_| send(&site, "")));
        status(send(&site, "")) == "503"
    });
    site.ok("status");
    drop(idle);
    wait_until("it has room again", || status(send(&site, "GET /healthz HTTP/1.0\r\n\r\n")) == "200");
}
