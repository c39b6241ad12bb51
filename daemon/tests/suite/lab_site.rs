//! examples/site, on hosts that have no Python.

use crate::support::{Lab, MOORLINE, Ran, assert_contains, checkout, run, wait_until};

const WEB_SERVERS: [&str; 2] = ["h002", "h003"];

fn play(lab: &Lab, arguments: &[&str]) -> Ran {
    let (groups, site) = (checkout("tests/lab/site.ini"), checkout("examples/site/site.yml"));
    run(lab
        .command(MOORLINE)
        .args(["playbook", "-i", "inventory.ini", "-i"])
        .args([groups, site])
        .args(arguments))
}

#[track_caller]
fn assert_in_sync(ran: &Ran) {
    assert_eq!((ran.code, ran.stdout.matches(" changed=0 ").count()), (Some(0), 3), "{ran:?}");
}

/// The page at a host's port, as the balancer gets it.
fn page(lab: &Lab, address: &str) -> String {
    let (host, port) = address.split_once(':').unwrap();
    lab.on(
        "h001",
        &format!(
            r"bash -c 'exec 3<>/dev/tcp/{host}/{port}; printf %b GET\ /\ HTTP/1.0\\r\\n\\r\\n >&3; cat <&3'"
        ),
    )
}

#[test]
fn the_site_converges_heals_and_rolls_a_bad_release_back() {
    let lab = Lab::up(3, &["--systemd", "--no-python"]);
    let first = play(&lab, &[]);
    assert_eq!(first.code, Some(0), "{first:?}");
    wait_until("both servers answer through the balancer", || {
        let pages = page(&lab, "127.0.0.1:80") + &page(&lab, "127.0.0.1:80");
        WEB_SERVERS.iter().all(|host| pages.contains(&format!("Release 1.0 on {host}")))
    });
    assert_contains(&lab.on("h003", "id oncall; cat ~oncall/.ssh/authorized_keys"), "(admins)\nssh-ed25519 ");
    assert_in_sync(&play(&lab, &[]));

    lab.on("h002", "systemctl disable --now nginx; echo ssh-rsa AAAA stray >> ~oncall/.ssh/authorized_keys");
    let preview = play(&lab, &["--check"]);
    assert_eq!(preview.stdout.matches("changed: [h002]").count(), 2, "{preview:?}");
    assert_eq!(play(&lab, &[]).code, Some(0));
    assert_in_sync(&play(&lab, &["--check"]));

    let bad = play(&lab, &["-e", "site_release=2.0 web_health=broken"]);
    assert_eq!(bad.code, Some(2), "{bad:?}");
    assert_contains(&bad.stdout, "Release 2.0 failed its health check and was rolled back");
    assert_contains(&page(&lab, "10.77.0.3:8080"), "Release 1.0 on h002");
    assert_eq!(lab.on("h003", "ls /srv/site/releases"), "1.0\n");
}
