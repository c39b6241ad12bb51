//! Roles and collections that the daemon installs from a Galaxy server.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use crate::support::{Site, assert_contains, checkout, succeed};

const GALAXY: &str = "daemon/tests/transcripts/bin/galaxy";

/// It serves until its input closes.
struct Galaxy(Child, String);

impl Galaxy {
    fn start(site: &Site) -> Self {
        let mut command = site.command(checkout(GALAXY).to_str().unwrap());
        command
            .args(["serve", "sh", "-c", "echo $ANSIBLE_GALAXY_SERVER >&2; cat"])
            .env("DEMAND", "Token sesame");
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        Self(child, url)
    }
}

impl Drop for Galaxy {
    fn drop(&mut self) {
        _ = self.0.wait();
    }
}

fn publish(site: &Site, version: &str) {
    succeed(site.command(checkout(GALAXY).to_str().unwrap()).args(["publish", "t.base", version]));
}

fn require(site: &Site, server: &str, version: &str) -> String {
    site.commit(&[
        ("ansible.cfg", &format!("[galaxy]\nserver_list = hub\n[galaxy_server.hub]\nurl = {server}\n")),
        ("requirements.yml", &format!("collections: [{{name: t.base, version: '{version}'}}]")),
    ])
}

fn started(settings: &str) -> (Site, Galaxy, String) {
    let mut site = Site::local(1, settings);
    let galaxy = Galaxy::start(&site);
    publish(&site, "1.2.0");
    let first = require(&site, &galaxy.1, ">=1.0");
    site.start_with(&[("ANSIBLE_GALAXY_SERVER_HUB_TOKEN", "sesame")]);
    site.settle();
    (site, galaxy, first)
}

fn installed(site: &Site) -> String {
    site.events("revision_accepted").last().unwrap()["requirements"][0].to_string()
}

#[test]
fn a_tampered_tarball_is_refused_and_the_last_good_revision_goes_on() {
    let (mut site, galaxy, _) = started("");
    publish(&site, "1.3.0");
    let good = site.commit_workers(8);
    site.await_convergence(&good);
    assert_contains(&installed(&site), "collection t.base 1.2.0");
    let swap = "cd published; mv t-base-1.3.0.tar.gz t-base-1.3.0.tar.promised; cp t-base-1.2.0.tar.gz t-base-1.3.0.tar.gz";
    succeed(site.command("sh").args(["-ec", swap]));
    require(&site, &galaxy.1, "1.3.0");
    site.settle();
    assert_contains(&site.rollout(), "does not match the checksum");
    drop(galaxy);
    site.stop();
    site.write("h1/app.conf", "edited");
    site.start();
    site.settle();
    assert_eq!((site.each("app.conf").as_str(), &site.status()["revision"]), ("workers=8", &good.into()));
}

#[test]
fn a_commit_that_waits_can_not_send_the_token_elsewhere() {
    let (site, galaxy, first) = started("on_commit: approve");
    site.ok(&format!("approve prod {first}"));
    site.await_convergence(&first);
    let elsewhere = TcpListener::bind("127.0.0.1:0").unwrap();
    elsewhere.set_nonblocking(true).unwrap();
    publish(&site, "1.3.0");
    require(&site, &format!("http://{}", elsewhere.local_addr().unwrap()), "1.3.0");
    site.settle();
    assert_contains(
        &site.rollout(),
        "the login for the Galaxy server `hub` is not sent to http://127.0.0.1:",
    );
    assert!(elsewhere.accept().is_err());
    require(&site, &galaxy.1, "1.3.0");
    site.settle();
    assert_contains(&installed(&site), "collection t.base 1.3.0");
}
