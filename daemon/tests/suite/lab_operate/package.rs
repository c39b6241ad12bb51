//! The .deb on a host with systemd, by the very commands of docs/getting-started.md.

use std::fs;

use crate::support::{Lab, MOORLINE, assert_contains, checkout, isolated, succeed, wait_until, write};

const PLAYBOOK: &str = "
- hosts: all
  become: true
  tasks:
    - copy: {content: managed, dest: /etc/motd}
    - {stat: {path: /etc/hostname}, delegate_to: localhost, become: false}
";

/// The page's blocks of that language.
fn blocks(language: &str) -> Vec<String> {
    let page = fs::read_to_string(checkout("docs/getting-started.md")).unwrap();
    page.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

/// Gives the user `deploy` on h001 what the page expects: the package, SSH access to the hosts, and a clone.
fn prepare(lab: &Lab) {
    let home = lab.path("hosts/h001/root/home/deploy");
    let mut build = isolated(checkout("packaging/build"), &lab.path("home"));
    build
        .env("DPKG_DEB_COMPRESSOR_LEVEL", "1")
        .args(["--binary", MOORLINE, "--out"])
        .arg(home.join("target/dist"));
    succeed(&mut build);
    write(home.join(".ssh/id_ed25519"), fs::read(lab.path("key")).unwrap());
    write(home.join(".ssh/known_hosts"), fs::read(lab.path("known_hosts")).unwrap());
    write(home.join("infra/site.yml"), PLAYBOOK);
    write(
        home.join("infra/hosts"),
        "h002 ansible_host=10.77.0.3\nh003 ansible_host=10.77.0.4\n[all:vars]\nansible_user=deploy\n",
    );
    lab.on(
        "h001",
        "chown -R deploy: /home/deploy; chmod 700 /home/deploy; chmod 600 /home/deploy/.ssh/*; apt-get install -qq git curl",
    );
    let push =
        "git init -q --bare -b main /home/deploy/infra.git && cd infra && git init -q -b main && git add -A
        git -c user.name=ops -c user.email=ops@localhost commit -qm First
        git remote add origin deploy@10.77.0.2:infra.git && git push -q origin main";
    as_user(lab, push);
}

#[track_caller]
fn as_user(lab: &Lab, script: &str) -> String {
    write(lab.path("hosts/h001/root/home/deploy/script"), script);
    lab.on("h001", "runuser -l deploy -c 'bash -e script' </dev/null")
}

#[test]
fn the_getting_started_page_works_word_for_word() {
    let lab = Lab::up(3, &["--systemd"]);
    prepare(&lab);
    let status = || as_user(&lab, "sudo moorline status");
    let motd = || fs::read_to_string(lab.path("hosts/h003/root/etc/motd")).unwrap();
    // The first block builds the package. `prepare` has done that, from the program that the tests have.
    let [_, install, access, init, plan, start, token, act, look] = &blocks("sh")[..] else {
        panic!("the page has changed")
    };
    as_user(&lab, &format!("{install}{access}cd infra\n{init}"));
    assert_contains(&as_user(&lab, &format!("cd infra; set +e\n{plan}test $? = 2")), "+managed");
    as_user(&lab, start);
    wait_until("it reports", || status().matches("`on_commit` is `report`").count() >= 2);
    assert_ne!(motd(), "managed");
    let token = as_user(&lab, token);
    let sign_in = format!("curl -fsS -X POST --oauth2-bearer {} 127.0.0.1:9470/page/sign-in", token.trim());
    assert_contains(&as_user(&lab, &format!("{sign_in}; curl -fsS 127.0.0.1:9470")), "<title>Moorline");

    let monitoring: serde_json::Value = serde_yaml::from_str(&blocks("yaml")[0]).unwrap();
    let target = monitoring["scrape_configs"][0]["static_configs"][0]["targets"][0].as_str().unwrap();
    let seen = as_user(&lab, &format!("cat {}; curl -fsS {target}/metrics", monitoring["rule_files"][0]));
    assert_contains(&seen, "alert: MoorlineHostUnconverged");
    assert_contains(&seen, r#"moorline_host_needs_attention{environment="prod",host="h003"} 1"#);

    as_user(&lab, act);
    wait_until("it converges", || as_user(&lab, look).contains("2 converged"));
    lab.on("h003", "echo edited > /etc/motd");
    wait_until("it heals", || motd() == "managed");
    assert_contains(&lab.on("h001", "systemd-analyze security moorline --threshold=20"), "OK");

    let upgrade =
        "systemctl reload moorline; cd /home/deploy/target/dist; sha256sum -c SHA256SUMS; dpkg -i *.deb";
    lab.on("h001", upgrade);
    let is_restarted = || lab.on("h001", "journalctl -u moorline").matches("listening on").count() == 2;
    wait_until("the upgrade restarts it", is_restarted);
    lab.on(
        "h001",
        "apt-get purge -qq moorline; ! systemctl is-active moorline; test -s /var/lib/moorline/key",
    );
    let from_tarball =
        "tar -xf /home/deploy/target/dist/*.tar.gz -C /usr/local --strip-components=1 --no-overwrite-dir
        systemctl daemon-reload; systemd-analyze verify moorline.service; /usr/local/bin/moorline --version";
    assert_contains(
        &lab.on("h001", &format!("PATH=$PATH:/usr/local/bin; {from_tarball}")),
        env!("CARGO_PKG_VERSION"),
    );
}
