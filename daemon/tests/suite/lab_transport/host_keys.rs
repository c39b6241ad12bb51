//! A host has to be who known_hosts says. The file's syntax is tested in the transport crate.

use super::*;

const OTHER_KEY: &str = "ssh-keygen -q -t ed25519 -N '' -f other";

#[test]
fn a_wrong_or_unknown_key_is_one_clear_line_and_nothing_is_sent() {
    let rig = Rig::up(1);
    rig.here(&format!("{OTHER_KEY}; cp known_hosts right; echo {ADDRESS} $(cat other.pub) >known_hosts"));
    let fingerprint = rig.here("ssh-keygen -lf right | cut -d' ' -f2");
    let message = format!(
        "the host key of {ADDRESS} has changed: it presents ssh-ed25519 {fingerprint}, which is not the key in \
         {}:1; if the host was reinstalled, replace that line",
        rig.lab.path("known_hosts").display()
    );
    assert_eq!(rig.log_in(&rig.target("")), Err(Error::Unreachable(message)));
    rig.here(": >known_hosts");
    assert_unreachable(rig.log_in(&rig.target("")), "is not known: it presents");
    rig.here("cp right known_hosts; sed 's/^/@revoked /' right >>known_hosts");
    assert_unreachable(rig.log_in(&rig.target("-o StrictHostKeyChecking=no")), "is revoked by");
    assert_eq!(rig.on_host("ls -A /var/tmp"), "");
}

#[test]
fn the_host_is_asked_for_the_type_of_key_that_is_on_record() {
    let rig = Rig::up(1);
    for kind in ["rsa", "ecdsa", "ed25519"] {
        rig.here(&format!("ssh-keyscan -H -t {kind} {ADDRESS} >known_hosts"));
        assert_eq!(rig.log_in(&rig.target("")).as_deref(), Ok("deploy"), "{kind}");
    }
}

#[test]
fn an_authority_vouches_for_a_host() {
    let rig = Rig::up(1);
    rig.here(&format!(
        "{OTHER_KEY}; echo '@cert-authority 10.77.0.*,web*' $(cat other.pub) >known_hosts
        ssh-keygen -q -s other -h -I test -n {ADDRESS} hosts/{HOST}/root/etc/ssh/ssh_host_ecdsa_key.pub"
    ));
    rig.sshd(2200, "-o HostCertificate=/etc/ssh/ssh_host_ecdsa_key-cert.pub");
    rig.log_in(&rig.target("-p 2200")).unwrap();
    assert_unreachable(rig.log_in(&rig.target("-p 2200 -o HostKeyAlias=web1")), "not issued for that name");
    assert_unreachable(rig.log_in(&rig.target("")), "is not known");
}

#[test]
fn with_checking_off_the_daemon_pins_the_first_key() {
    let mut rig = Rig::up(1);
    let unchecked = SshTarget { host_key_checking: false, ..rig.target("-o UserKnownHostsFile=/dev/null") };
    let pinned_keys = Some(rig.lab.path("state/known_hosts"));
    rig.pool = Pool::new(PoolOptions { agents: agents::embedded(), pinned_keys });
    rig.log_in(&unchecked).unwrap();
    assert_eq!(rig.here("cat state/known_hosts"), rig.here("cat known_hosts"));

    rig.here(&format!("{OTHER_KEY}; echo {ADDRESS} $(cat other.pub) >state/known_hosts"));
    assert_unreachable(rig.log_in(&unchecked), "has changed");
    rig.here("rm state/known_hosts");
    rig.log_in(&SshTarget { is_host_secret: true, ..unchecked.clone() }).unwrap();
    assert!(!rig.here("cat state/known_hosts").contains(ADDRESS));
    rig.here(&format!("ssh-keygen -F {ADDRESS} -f state/known_hosts"));
    rig.pool = new_pool();
    rig.log_in(&unchecked).unwrap();
}

#[test]
fn a_host_whose_key_changed_gets_no_password_even_with_checking_off() {
    let rig = Rig::up(1);
    rig.on_host("echo deploy:secret | chpasswd");
    rig.here(&format!("{OTHER_KEY}; echo {ADDRESS} $(cat other.pub) >known_hosts"));
    let target = rig.target("-o StrictHostKeyChecking=no -o PubkeyAuthentication=no");
    let target = SshTarget { password: Some(Password("secret".to_owned())), ..target };
    assert_unreachable(rig.log_in(&target), "the password was not sent");
}
