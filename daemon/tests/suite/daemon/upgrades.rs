//! The state directories in `tests/states`, which earlier versions wrote.

use serde_json::Value;

use crate::support::{Site, checkout, succeed};

#[test]
fn a_stored_state_opens_whole_and_goes_on_where_it_stopped() {
    let archives = std::fs::read_dir(checkout("tests/states")).unwrap().map(|entry| entry.unwrap().path());
    let archives: Vec<_> = archives.filter(|path| path.to_string_lossy().ends_with(".tar.gz")).collect();
    assert!(!archives.is_empty());
    for archive in archives {
        let mut site = Site::local(0, "");
        std::fs::remove_dir_all(site.path("repo")).unwrap();
        succeed(site.command("tar").args(["--no-same-owner", "-xzf"]).arg(&archive));
        let json = |text: &str| serde_json::from_str::<Vec<Value>>(text).unwrap();
        let (then, now) = (json(&site.read("history.json")), json(&site.ok("history prod --all --json")));
        assert_eq!(then.len(), now.len());
        for (then, now) in then.iter().zip(&now) {
            assert!(
                then.as_object().unwrap().iter().all(|(name, value)| now[name] == *value),
                "{then}\n{now}"
            );
        }
        assert_eq!(site.states(), "converged failed held");
        assert_eq!(site.status()["hosts"]["h2"]["owed_handlers"], serde_json::json!(["Reload"]));

        let each = |site: &Site, file: &str| {
            ["h1", "h2", "h3"].map(|host| site.read(&format!("home/{host}/{file}")))
        };
        let passwords = each(&site, "password");
        site.start();
        site.ok("retry prod");
        site.ok("release prod h3");
        site.await_convergence(&site.git(&["rev-parse", "HEAD"]));
        site.settle();
        assert_eq!(each(&site, "loaded"), ["8"; 3]);
        assert_eq!(each(&site, "runs").map(|runs| runs.len()), [2, 3, 2]);
        assert_eq!(each(&site, "password"), passwords);
    }
}
