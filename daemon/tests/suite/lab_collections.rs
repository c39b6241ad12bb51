//! Public collections under the daemon. `tests/differential` compares more of their modules with Ansible.

use crate::support::{Lab, Site, assert_contains, lab_tool};

const SITE: &str = "
- hosts: fleet
  become: true
  gather_facts: false
  tasks:
    - apt: {name: [postgresql, python3-psycopg2, rsync]}
    - service: {name: postgresql, state: started}
    - become_user: postgres
      block:
        - community.postgresql.postgresql_db: {name: shop}
        - {name: Add the clerk, community.postgresql.postgresql_user: {name: clerk}}
    - {name: Copy the pages, ansible.posix.synchronize: {src: pages/, dest: /srv/pages, checksum: true, times: false}}
";

#[test]
fn the_daemon_heals_a_dropped_database_user_and_a_synchronized_tree() {
    let mut site = Site::on_lab(Lab::up(1, &["--systemd"]), "").with_ansible();
    let settings = format!("[defaults]\ncollections_path = {}", lab_tool("collections"));
    let revision =
        site.commit(&[("site.yml", SITE), ("ansible.cfg", &settings), ("files/pages/a/index", "hello")]);
    site.start();
    site.await_convergence(&revision);
    let state =
        "su postgres -c \"psql -Atc 'select usename from pg_user order by 1' shop\"; cat /srv/pages/a/index";
    assert_eq!(site.lab().on("h001", state), "clerk\npostgres\nhello");
    site.settle();
    assert_eq!(site.batches(&revision), "h001");
    assert_eq!(site.status()["hosts"]["h001"]["unverified_tasks"], 0);

    site.lab().on("h001", "su postgres -c 'dropuser clerk'; echo defaced > /srv/pages/a/index");
    site.settle();
    assert_eq!(site.lab().on("h001", state), "clerk\npostgres\nhello");
    assert_eq!(site.batches(&revision), "h001 | h001");
    assert_contains(&site.ok("history --host h001"), "Add the clerk");

    site.stop();
    site.write("ansible.cfg", &settings);
    let inventory = site.lab().path("inventory.ini");
    let again = site.ok(&format!("playbook -i {} repo/site.yml", inventory.display()));
    assert_contains(&again, "changed=0");
}
