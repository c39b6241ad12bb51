//! examples/site under the daemon.

use crate::support::{Lab, MOORLINE, Site, assert_contains, checkout, seeded, succeed, wait_until};

const HOSTS: [&str; 3] = ["h001", "h002", "h003"];
const ON_EVERY_HOST: [&str; 2] = ["/home/oncall/.ssh/authorized_keys", "/etc/sudoers.d/admins"];
const ON_THE_BALANCER: [&str; 2] = ["/etc/haproxy/haproxy.cfg", "/usr/local/sbin/set-server-state"];
const ON_WEB_SERVERS: [&str; 3] =
    ["/etc/nginx/conf.d/site.conf", "/srv/site/releases/1.0/index.html", "/srv/site/releases/1.0/health"];
const REFRESH: &str = "- {hosts: balancers, become: true, tasks: [apt: {update_cache: true}]}\n";

/// All that differs from the image, but for logs and the agent's own file.
fn disks(lab: &Lab) -> String {
    let query = "hosts/h001/upper hosts/h002/upper hosts/h003/upper ( -path */var/log -o -name .cache -o -name tmp ) -prune -o ! -type d -printf %p:%s:%C@\\n";
    succeed(lab.command("find").args(query.split(' ')))
}

fn managed(host: &str) -> Vec<&'static str> {
    [&ON_EVERY_HOST[..], if host == "h001" { &ON_THE_BALANCER } else { &ON_WEB_SERVERS }].concat()
}

fn state(lab: &Lab) -> [String; 3] {
    HOSTS.map(|host| {
        let files = managed(host).join(" ");
        let units = "systemctl is-active haproxy nginx; systemctl is-enabled haproxy nginx";
        lab.on(
            host,
            &format!("(set +e; cat {files}; stat -c '%a %U %G' {files}; {units}; id oncall; true) 2>&1"),
        )
    })
}

#[test]
fn a_preview_changes_nothing_and_a_heal_leaves_a_full_run_nothing_to_do() {
    let mut site = Site::on_lab(Lab::up(3, &["--systemd", "--no-python"]), "");
    let inventories = [site.lab().path("inventory.ini"), checkout("tests/lab/site.ini")]
        .map(|path| path.display().to_string());
    site.configure(&format!("inventory: [{}]", inventories.join(", ")));
    succeed(site.command("cp").arg("-rT").arg(checkout("examples/site")).arg("repo"));
    let revision = site.commit(&[("site.yml", &(site.read("repo/site.yml") + REFRESH))]);
    let preview = |site: &Site, code| {
        let (before, plan) = (disks(site.lab()), site.cli("plan"));
        assert_eq!((plan.code, disks(site.lab())), (Some(code), before), "{plan:?}");
        plan.stdout
    };
    assert_contains(&preview(&site, 2), "3 hosts to run");
    site.start();
    site.await_convergence(&revision);
    site.settle();
    preview(&site, 0);
    assert!(site.sweeps_with_no_preview());
    assert_eq!(site.events("host_applied").len(), HOSTS.len());

    let (sound, mut random) = (state(site.lab()), seeded(6));
    let mut damages =
        vec![("h002", "systemctl stop nginx".to_owned()), ("h001", "gpasswd -d oncall admins".to_owned())];
    for how in ["rm", ": >", "chmod 666"] {
        let host = HOSTS[random(3) as usize];
        let files = managed(host);
        let file = files
            [(usize::from(how == "chmod 666") + random(files.len() as u64) as usize).min(files.len() - 1)];
        damages.push((host, format!("{how} {file}")));
    }
    for (host, damage) in damages {
        let runs = site.events("host_applied").len();
        site.lab().on(host, &damage);
        wait_until(&format!("`{damage}` is healed with no sweep"), || {
            site.events("host_applied").len() > runs
        });
        site.settle();
        assert_eq!(state(site.lab()), sound, "after `{damage}` on {host}");
    }
    let mut playbook = site.command(MOORLINE);
    playbook.arg("playbook").arg(checkout("examples/site/site.yml"));
    let recap = succeed(playbook.args(inventories.map(|path| format!("--inventory={path}"))));
    assert_eq!(recap.matches(" changed=0 ").count(), HOSTS.len(), "{recap}");
}
