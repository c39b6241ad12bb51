//! The keys, certificates and hashed names here are made by OpenSSH's own `ssh-keygen`.

use std::fs;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use tempfile::TempDir;

use super::*;
use crate::fuzz;

const TRUSTED: &str = "no objection";

struct Keys(TempDir);

impl Keys {
    fn new() -> Self {
        let keys = Self(TempDir::new().unwrap());
        keys.sh("for name in host other ca; do ssh-keygen -q -t ed25519 -N '' -C '' -f $name; done");
        keys
    }

    fn sh(&self, script: &str) {
        let output = Command::new("sh").args(["-ec", script]).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap().trim().to_owned()
    }

    /// `HOST`, `OTHER` and `CA` stand for those keys.
    fn fill(&self, text: &str) -> String {
        let key = |name: &str| self.read(&format!("{}.pub", name.to_lowercase()));
        let words = text.split_inclusive([' ', '\t', '\r', '\n']).map(|word| match word.trim_end() {
            name @ ("HOST" | "OTHER" | "CA") => word.replace(name, &key(name)),
            _ => word.to_owned(),
        });
        words.collect()
    }

    /// `TRUSTED`, or the message, when `web1` presents the key in `file`.
    fn verdict(&self, known_hosts: &str, port: u16, file: &str) -> String {
        let listed = tempfile::Builder::new().disable_cleanup(true).tempfile_in(&self.0).unwrap();
        fs::write(&listed, self.fill(known_hosts)).unwrap();
        let policy = HostKeyPolicy { files: vec![listed.path().into()], new_hosts: NewHosts::Refuse };
        policy.verify("Web1", port, &self.wire(file)).err().unwrap_or(TRUSTED.to_owned())
    }

    fn wire(&self, file: &str) -> Vec<u8> {
        BASE64_STANDARD.decode(self.read(file).split(' ').nth(1).unwrap()).unwrap()
    }
}

#[test]
fn lines() {
    let keys = Keys::new();
    keys.sh(
        "for name in web1 '[web1]:2222'; do echo $name $(cat host.pub); done >hashed; ssh-keygen -Hf hashed",
    );
    let hashed = keys.read("hashed");
    let cases = [
        ("db,WEB1 HOST a comment", 22, TRUSTED),
        ("\u{feff}# note\r\n\r\n  web1\tHOST\r\n", 22, TRUSTED),
        (&hashed, 22, TRUSTED),
        (&hashed, 2222, TRUSTED),
        ("web? HOST", 22, TRUSTED),
        ("web1 OTHER\nweb1 HOST", 22, TRUSTED),
        ("web1 HOST", 2222, TRUSTED),
        ("web*,!web1 HOST", 22, "is not known"),
        ("#web1 HOST", 22, "is not known"),
        ("[web1]:2222 HOST", 22, "is not known"),
        ("web1 OTHER", 2222, "is not known"),
        ("@cert-authority web1 HOST", 22, "is not known"),
        ("web1 OTHER", 22, "has changed"),
        ("web1 ssh-ed25519 damaged", 22, "has changed"),
        ("web1 HOST\n[web1]:2222 OTHER", 2222, "has changed"),
        ("web1 HOST\n@revoked * HOST", 22, "is revoked"),
        ("[web1]:2222 HOST\n@revoked web1 HOST", 2222, "is revoked"),
    ];
    for (known_hosts, port, wanted) in cases {
        let verdict = keys.verdict(known_hosts, port, "host.pub");
        assert!(verdict.contains(wanted), "{known_hosts}: {verdict}");
    }
}

#[test]
fn certificates() {
    let keys = Keys::new();
    let trusting = "@cert-authority web* CA";
    let cases = [
        ("-h -n db,web1", trusting, TRUSTED),
        ("-h -n web1 -V -2d:-1d", "web1 HOST", TRUSTED),
        ("-h -n web2", trusting, "was not issued for that name"),
        ("-h", trusting, "was not issued for that name"),
        ("-n web1", trusting, "is a user's certificate"),
        ("-h -n web1 -V -2d:-1d", trusting, "has expired"),
        ("-h -n web1 -V +1d:+2d", trusting, "is not valid yet"),
        ("-h -n web1", "@cert-authority db* CA", "is not known"),
        ("-h -n web1", "@cert-authority web* OTHER", "is not known"),
        ("-h -n web1", "@cert-authority web* CA\n@revoked * CA", "is revoked"),
        ("-h -n web1", "@cert-authority web* CA\n@revoked * HOST", "is revoked"),
    ];
    for (flags, known_hosts, wanted) in cases {
        keys.sh(&format!("ssh-keygen -q -s ca -I test {flags} host.pub"));
        let verdict = keys.verdict(known_hosts, 22, "host-cert.pub");
        assert!(verdict.contains(wanted), "{flags}: {verdict}");
    }
}

#[test]
fn a_pinned_key_is_kept_on_a_line_of_its_own() {
    let keys = Keys::new();
    keys.sh("printf '# no line end' >pinned");
    let policy = HostKeyPolicy {
        files: vec![],
        new_hosts: NewHosts::Pin { file: keys.0.path().join("pinned"), hides_name: false },
    };
    let verify = |host, file| policy.verify(host, 2222, &keys.wire(file));
    assert_eq!((verify("web1", "host.pub"), verify("web1", "host.pub")), (Ok(()), Ok(())));
    assert!(verify("web1", "other.pub").unwrap_err().contains("has changed"));
    assert!(verify("a,*", "other.pub").unwrap_err().contains("not a host name"));
    assert_eq!(keys.read("pinned"), keys.fill("# no line end\n[web1]:2222 HOST"));
}

#[test]
fn no_damage_to_a_file_makes_it_vouch_for_another_key() {
    let keys = Keys::new();
    let sound =
        keys.fill("web1,!db OTHER\n|1|c2FsdA==|aGFzaA== OTHER\n@cert-authority * HOST\n@revoked [a]:1 CA");
    let host = PublicKey::from_bytes(&keys.wire("host.pub")).unwrap();
    for damaged in fuzz::variants(&sound, 2000) {
        let file = KnownHostsFile::parse(&damaged);
        let vouches =
            |entry: &Entry| entry.role == Role::HostKey && entry.key.as_ref() == Some(host.key_data());
        // Only a line that has lost its marker, and so lists the key in plain, may do that.
        let is_listed = damaged.lines().any(|line| !line.trim().starts_with('@') && line.contains('*'));
        assert!(is_listed || !file.entries_for("web1").any(vouches), "{damaged}");
    }
}
