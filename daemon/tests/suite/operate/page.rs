//! The web page, in a real browser.

use super::{TOKEN, add_to_top};
use crate::support::{APP, Browser, Receiver, Site, assert_contains};

const MARKUP: &str = "<img src=x onerror=document.title=1><b>bold</b>";

fn sign_in(browser: &Browser, token: &str) {
    browser.type_in("name", "bob");
    browser.type_in("token", token);
    browser.click("Sign in");
}

/// Its first commit is approved and rolled out. A file named `slow` holds a host's run up.
fn awaiting_approvals() -> Site {
    let mut site = Site::local(3, "");
    site.write("hosts.ini", &site.inventory(3));
    site.configure(&format!("on_commit: approve\ninventory: {}", site.path("hosts.ini").display()));
    add_to_top(&site, "");
    let wait = "    - name: Warm up\n      shell: while [ -e {{ root }}/slow ]; do sleep 0.1; done\n";
    let first = site.commit(&[("site.yml", &format!("{APP}{wait}"))]);
    site.start();
    site.ok(&format!("approve prod {first}"));
    site.await_convergence(&first);
    site
}

#[test]
fn browser_an_operator_approves_what_was_shown_and_watches_it_roll_out() {
    let site = awaiting_approvals();
    let browser = Browser::open(&site);
    browser.sees("3 of 3 hosts converged");
    let revision = site.commit_workers(5);
    browser.sees("waits, for 3 hosts");
    browser.fits("3-waiting");
    browser.click("Review the plan");
    sign_in(&browser, "wrong");
    browser.sees("this needs the API's token");
    sign_in(&browser, TOKEN);
    browser.sees("+workers=5");
    browser.fits("3-plan");

    // The same commit comes to reach a host that the page did not show.
    site.write("hosts.ini", &site.inventory(4));
    site.settle();
    browser.click("Approve");
    browser.click("Approve");
    browser.sees("no longer waits");
    assert_eq!(site.each("app.conf"), "workers=4 workers=4 workers=4 -");
    browser.click("Cancel");

    site.write("h2/slow", "");
    browser.click("Preview again");
    browser.sees("4 of 4 hosts would be run");
    browser.click("Approve");
    browser.click("Approve");
    browser.sees("batch 2, 1 of 4 hosts done");
    browser.sees("1 host, running");
    browser.fits("4-rolling");
    site.remove("h2/slow");
    site.await_convergence(&revision);
    browser.sees("4 of 4 hosts converged");
    assert_eq!(site.events("approved").last().unwrap()["by"], "bob (API)");

    site.git(&["commit", "-q", "--amend", "-m", "Rewritten"]);
    browser.sees("history was rewritten");
    browser.click("Approve");
    browser.click("Approve");
    browser.sees("Rewritten · by ops");
    assert_eq!(browser.errors(), [""; 0]);
}

#[test]
fn browser_pause_hold_and_a_hosts_diffs_with_text_that_stays_text() {
    let mut site = Site::local(3, "on_drift: report");
    add_to_top(&site, "");
    site.commit(&[("site.yml", &APP.replace("name: Configure", &format!("name: {MARKUP}")))]);
    site.git(&["commit", "-q", "--amend", "-m", MARKUP]);
    site.start();
    site.settle();
    site.write("h2/app.conf", MARKUP);
    let browser = Browser::open(&site);
    browser.sees(&format!("differs in {MARKUP}"));
    browser.click("Pause");
    sign_in(&browser, TOKEN);
    browser.type_in("reason", MARKUP);
    browser.click("Pause");
    browser.sees(&format!("paused by bob (API): {MARKUP}"));
    assert_eq!(browser.count("main img, main p b, dd b, td b"), 0);
    browser.click("Resume");
    browser.click("Resume");
    browser.sees("resumed by bob");

    browser.click("h2");
    browser.sees("h2 drifted");
    browser.click("Show the diffs");
    browser.sees(&format!("-{MARKUP}"));
    browser.fits("3-host");
    browser.click("Hold");
    browser.type_in("reason", "new disk");
    browser.click("Hold");
    browser.sees("held by bob (API): new disk");
    assert_eq!((site.states().as_str(), browser.count("main img, main b")), ("converged held converged", 0));
    browser.click("Release");
    browser.click("Release");
    browser.sees("released by bob");
    assert_eq!(browser.errors(), [""; 0]);

    // Another origin in the same browser has a form that posts to the daemon.
    let (other, page) = (Receiver::start(), format!("http://{}", site.address()));
    other.refuse(Some(200));
    browser.go(&other.url);
    let form = format!("{{method: 'post', action: '{page}/api/v1/environments/prod/pause'}}");
    browser.eval(&format!(
        "document.body.appendChild(Object.assign(document.createElement('form'), {form})).submit()"
    ));
    browser.sees("this needs the API's token");
    assert_eq!(site.events("paused").len(), 1);

    // By any other name, as behind a proxy, the page shows nothing until it has the token.
    browser.go(&page.replace("127.0.0.1", "moorline.localhost"));
    browser.sees("Sign in to see the fleet");
    browser.click("Sign in");
    sign_in(&browser, TOKEN);
    browser.sees("2 of 3 hosts converged");
    site.stop();
    browser.sees("The daemon does not answer");
}

/// `PAGE_HOSTS` sets the size of the fleet, whose one task asks nothing of a host.
#[test]
fn browser_a_large_fleet_is_a_map_and_a_list_with_the_worst_first() {
    let hosts: u64 = std::env::var("PAGE_HOSTS").map_or(500, |text| text.parse().unwrap());
    let mut site = Site::local(hosts as usize, "serial: [1, 10%, 50%]");
    add_to_top(&site, "");
    let playbook = "
- name: Web servers
  hosts: fleet
  gather_facts: false
  max_fail_percentage: 50
  tasks:
    - name: Check the disk
      assert: {that: inventory_hostname is not match('h.77$'), fail_msg: /var has 2% free}
      changed_when: true
";
    site.commit(&[("site.yml", playbook)]);
    site.start();
    site.settle();
    site.ok("hold prod h42 --reason firmware");
    let browser = Browser::open(&site);
    browser.sees("1 held");
    assert_eq!((browser.count(".map a"), browser.count("tbody tr")), (hosts, 12));
    assert_contains(
        browser.eval("document.querySelector('tbody tr').innerText").as_str().unwrap(),
        "/var has 2% free",
    );
    browser.fits(&hosts.to_string());
    browser.click("Next");
    browser.sees("13 to 24 of");
    browser.click("1 held");
    browser.sees("firmware");
    assert_eq!((browser.count(".map a"), browser.count("tbody tr")), (1, 1));
    browser.click("1 held");
    browser.type_in("search", "H177");
    browser.click("h177");
    browser.sees("All hosts of prod");
    browser.sees("/var has 2% free");
    assert_eq!(browser.errors(), [""; 0]);
}

#[test]
fn the_pages_files_are_open_and_its_data_is_guarded() {
    let site = Site::converged(1, "", APP);
    let stranger = ["Host: rebound.example"];
    for file in std::fs::read_dir(crate::support::checkout("daemon/page")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        if [".js", ".css", ".svg"].iter().any(|extension| name.ends_with(extension)) {
            assert_eq!(site.http(&format!("GET /page/{name}"), &stranger, "").0, 200, "{name}");
        }
    }
    let cases = [
        ("GET /page/overview", &[][..], 200),
        ("GET /page/overview", &stranger, 403),
        ("GET /page/overview", &["X-Forwarded-For: 10.0.0.1"], 403),
        ("GET /page/overview?environment=test", &[], 404),
        ("GET /page/host?environment=prod&host=h1", &stranger, 403),
        ("GET /page/host?environment=prod&host=h2", &[], 404),
        ("POST /page/plan", &[], 403),
        ("POST /page/sign-in", &[], 403),
    ];
    for (request, headers, code) in cases {
        assert_eq!(site.http(request, headers, "").0, code, "{request}");
    }
}
