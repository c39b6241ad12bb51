//! Become, through the real `sudo` and `su`.

use moorline_transport::RawCommand;

use super::*;

const PASSWORD: &str = "it's a $ecret";

impl Rig {
    fn with_passwords() -> Self {
        let rig = Self::up(1);
        rig.on_host(&format!(
            "useradd -m app; sed -i '/pam_unix/s/$/ nodelay/' /etc/pam.d/common-auth
            chpasswd <<'END'\ndeploy:{PASSWORD}\nroot:{PASSWORD}\napp:{PASSWORD}\nEND"
        ));
        rig
    }

    fn sudoers(&self, text: &str) {
        self.on_host(&format!("echo '{text}' >/etc/sudoers.d/deploy"));
        self.reset();
    }

    fn who(&self, user: &Become) -> Result<String, Error> {
        self.shell(&self.target(""), Some(user), "echo $(id -un) $HOME")
    }

    fn raw_who(&self, user: &Become) -> String {
        let command = RawCommand { line: "id -un".to_owned(), ..RawCommand::default() };
        let at = endpoint(&self.target(""));
        self.runtime.block_on(self.pool.raw(&at, Some(user), command)).unwrap().stdout
    }

    /// Of every process on the host.
    fn command_lines_and_environments(&self) -> String {
        self.on_host("cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null || true")
    }
}

#[test]
fn sudo_with_a_password() {
    let rig = Rig::with_passwords();
    assert_eq!(rig.who(&via("sudo", "root", Some("not needed"))).unwrap(), "root /root");
    rig.sudoers("deploy ALL=(ALL) ALL");
    assert_failed(rig.who(&root()), "can't become root with sudo: sudo: a password is required");
    assert_failed(rig.who(&via("sudo", "root", Some("guess"))), "the password was refused");
    assert_eq!(rig.who(&via("sudo", "root", Some(PASSWORD))).unwrap(), "root /root");
    assert_eq!(rig.who(&via("sudo", "app", Some(PASSWORD))).unwrap(), "app /home/app");
    assert_eq!(rig.raw_who(&via("sudo", "root", Some(PASSWORD))), "root\r\n");
    assert!(!rig.command_lines_and_environments().contains("ecret"));
}

#[test]
fn sudo_that_refuses_is_a_failure_and_not_an_unreachable_host() {
    let rig = Rig::with_passwords();
    assert_failed(rig.who(&via("sudo", "ghost", None)), "unknown user ghost");
    rig.sudoers("deploy ALL=(app) ALL");
    assert_failed(rig.who(&via("sudo", "root", Some(PASSWORD))), "is not allowed to execute");
    rig.on_host("rm /usr/bin/sudo");
    assert_failed(rig.who(&root()), "sudo: command not found");
}

#[test]
fn sudo_that_insists_on_a_terminal_still_carries_every_byte() {
    let rig = Rig::with_passwords();
    let bytes: Vec<u8> = (0..300_000u32).map(|n| n as u8).collect();
    for (rule, password) in [("NOPASSWD:ALL", None), ("ALL", Some(PASSWORD))] {
        rig.sudoers(&format!("Defaults requiretty\ndeploy ALL=(ALL) {rule}"));
        rig.on_host("rm -rf /var/tmp/.moorline-0 /etc/bytes");
        let (at, user) = (endpoint(&rig.target("")), via("sudo", "root", password));
        let copy = copy_job("/etc/bytes", &bytes);
        let replies = rig.runtime.block_on(rig.pool.run(&at, Some(&user), vec![copy])).unwrap();
        assert_eq!(replies[0].status, Status::Done, "{replies:?}");
        assert!(std::fs::read(rig.lab.path("hosts/h001/root/etc/bytes")).unwrap() == bytes);
    }
}

#[test]
fn su() {
    let rig = Rig::with_passwords();
    assert_eq!(rig.who(&via("su", "root", Some(PASSWORD))).unwrap(), "root /root");
    assert_eq!(rig.who(&via("su", "app", Some(PASSWORD))).unwrap(), "app /home/app");
    assert_eq!(rig.raw_who(&via("su", "app", Some(PASSWORD))), "app\r\n");
    assert!(!rig.command_lines_and_environments().contains("ecret"));
    assert_failed(rig.who(&via("su", "root", Some("guess"))), "can't become root with su: ");
    assert_failed(rig.who(&via("su", "root", None)), "a password is required, and none is set");
}

#[test]
fn flags_and_another_executable() {
    let rig = Rig::with_passwords();
    let login = Become { flags: Some("-i".to_owned()), ..via("sudo", "app", None) };
    assert_eq!(rig.shell(&rig.target(""), Some(&login), "pwd").unwrap(), "/home/app");
    let both = Become { exe: Some("sudo su -".to_owned()), ..via("su", "app", None) };
    assert_eq!(rig.who(&both).unwrap(), "app /home/app");
}

#[test]
fn an_unprivileged_user_needs_no_home_and_can_be_removed_afterwards() {
    let rig = Rig::with_passwords();
    let (at, nobody) = (endpoint(&rig.target("")), via("sudo", "nobody", None));
    rig.runtime.block_on(rig.pool.run(&at, Some(&nobody), vec![copy_job("/tmp/own", b"text")])).unwrap();
    assert_eq!(rig.on_host("stat -c %U /tmp/own"), "nobody");
    rig.who(&via("sudo", "app", None)).unwrap();
    rig.shell(&rig.target(""), Some(&root()), "userdel -r app").unwrap();
}
