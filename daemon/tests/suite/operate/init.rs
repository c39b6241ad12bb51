//! `moorline init`.

use std::fs;

use serde_json::Value;

use crate::support::{APP, Site, assert_contains};

const HOSTS: &str = "[fleet]\nh1\n";

/// With only those files in its repository, and no configuration.
fn repository(files: &[&str]) -> Site {
    let site = Site::local(1, "");
    for path in ["moorline.yml", "repo/site.yml", "repo/hosts.ini"] {
        site.remove(path);
    }
    let content = |path: &str| match path {
        "ansible.cfg" => "[defaults]\ninventory = fleet/all.ini\n",
        "requirements.yml" => "- src: some.role\n",
        path if path.ends_with(".yml") => APP,
        _ => HOSTS,
    };
    site.commit(&files.iter().map(|path| (*path, content(path))).collect::<Vec<_>>());
    site
}

fn environments(site: &Site) -> Value {
    serde_yaml::from_str::<Value>(&site.read("moorline.yml")).unwrap()["environments"].take()
}

#[test]
fn it_finds_the_playbook_and_an_environment_for_each_inventory() {
    let cases = [
        ("site.yml web.yml hosts", "prod: site.yml hosts"),
        ("deploy.yml requirements.yml inventory/a.ini inventory/b.ini", "prod: deploy.yml inventory"),
        ("playbooks/site.yml ansible.cfg fleet/all.ini hosts", "prod: playbooks/site.yml fleet/all.ini"),
        (
            "site.yml inventories/eu/hosts inventories/no/hosts inventories/README.md",
            "eu: site.yml inventories/eu; no: site.yml inventories/no",
        ),
        ("site.yml production staging", "production: site.yml production; staging: site.yml staging"),
        ("a.yml b.yml hosts", "found the playbooks a.yml, b.yml; name one with --playbook"),
        ("hosts", "found no playbook"),
        ("site.yml", "found no inventory"),
    ];
    for (files, wanted) in cases {
        let site = repository(&Vec::from_iter(files.split(' ')));
        let ran = site.cli("init repo");
        if ran.code != Some(0) {
            assert_contains(&ran.stderr, wanted);
            assert!(!site.path("moorline.yml").exists());
            continue;
        }
        let line = |(name, it): (&String, &Value)| {
            format!("{name}: {} {}", it["playbook"], it["inventory"]).replace('"', "")
        };
        assert_eq!(
            Vec::from_iter(environments(&site).as_object().unwrap().iter().map(line)).join("; "),
            wanted
        );
    }
}

#[test]
fn its_configuration_only_reports_until_it_is_changed() {
    let site = Site::local(2, "");
    site.commit(&[]);
    let before = site.read("moorline.yml");
    assert_contains(&site.cli("init repo").stderr, "exists already");
    assert_eq!(site.read("moorline.yml"), before);
    site.remove("moorline.yml");
    site.ok(&format!("init file://{}", site.path("repo").display()));
    assert_eq!((site.cli("plan").code, site.cli("run --once").code), (Some(2), Some(1)));
    assert!(!site.path("h1").exists());
    site.write("moorline.yml", &site.read("moorline.yml").replace("on_commit: report", "on_commit: apply"));
    site.ok("run --once");
    assert_eq!(site.each("app.conf"), "workers=4 workers=4");
}

#[test]
fn it_follows_the_server_and_writes_down_no_password() {
    let site = repository(&["site.yml"]);
    site.git(&["remote", "add", "origin", "https://ops:hunter2@git.example/ops/infra.git"]);
    site.git(&["checkout", "-qb", "draft"]);
    site.write("repo/hosts", HOSTS);
    assert_contains(&site.cli("init repo").stderr, "hosts is not committed");
    let vault =
        fs::read_to_string(crate::support::checkout("daemon/tests/suite/daemon/marker.vault")).unwrap();
    site.commit(&[("group_vars/vault", &vault)]);
    let said = site.ok("init repo");
    assert_contains(&said, "Put its password in ~/.config/moorline/vault-password");
    let prod = &environments(&site)["prod"];
    assert_eq!([&prod["repo"], &prod["branch"]], ["https://git.example/ops/infra.git", "main"]);
    assert_eq!(prod["vault_password_file"], "~/.config/moorline/vault-password");
    assert!(!(said + &site.read("moorline.yml")).contains("hunter2"));
}
