use std::fs;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use super::*;
use crate::fuzz;

const CONFIG: &str = r#"
# The first value wins.
Host web* !web9
    HostName %h.internal
    Port=2200
	user "app"
Host web1 db
    User later
    ConnectTimeout 1m30s
Match originalhost db user later
    Port 5022 # a comment
Match host *.internal !user root
    HostKeyAlias inside
Match final host web2.internal
    ConnectTimeout 7
Host *
    User = everyone
"#;

fn target(host: &str, args: &str, folder: &TempDir) -> SshTarget {
    SshTarget {
        is_host_secret: false,
        host: host.to_owned(),
        port: None,
        user: None,
        key_file: None,
        password: None,
        args: vec!["-F config".to_owned(), args.to_owned()],
        host_key_checking: true,
        timeout: Duration::from_secs(10),
        retries: 0,
        base_dir: folder.path().to_owned(),
    }
}

fn folder_with(config: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("config"), config).unwrap();
    folder
}

#[test]
fn hosts_resolve_as_in_openssh() {
    let folder = folder_with(CONFIG);
    let flags = ["", "-l root", "-p22 -oUser=x", "-Co 'HostName other'", "-o port=1 -o Port=2"];
    for (host, args) in
        ["web1", "web2", "web9", "db", "me@db"].iter().flat_map(|it| flags.map(|args| (it, args)))
    {
        let line = format!("ssh -G -F config {args} {host}");
        let theirs = Command::new("sh").args(["-c", &line]).current_dir(&folder).output().unwrap().stdout;
        let theirs = String::from_utf8(theirs).unwrap();
        let value = |name: &str| theirs.lines().find_map(|line| line.strip_prefix(name));
        let (ours, _) = resolve(&target(host, args, &folder), None, Clearance::Given).unwrap();
        let Server { host: name, port, user } = ours.server;
        assert_eq!(
            [Some(&*name), Some(&*port.to_string()), Some(&*user), Some(&*ours.known_as.0)],
            [
                value("hostname "),
                value("port "),
                value("user "),
                value("hostkeyalias ").or(value("hostname "))
            ],
            "{line}"
        );
    }
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let resolved = |config: &str| {
        resolve(&target("web1", "", &folder_with(config)), None, Clearance::Given).unwrap().0.server
    };
    assert_eq!(resolved(&format!("\u{feff}{}", CONFIG.trim().replace('\n', "\r\n"))), resolved(CONFIG));
}

#[test]
fn old_and_new_options_that_ssh_takes_are_no_error() {
    let folder = folder_with("UsePrivilegedPort no\nKeepAlive yes\nCipher 3des\nVersionAddendum none");
    assert!(resolve(&target("web1", "", &folder), None, Clearance::Given).is_ok());
}

#[test]
fn mistakes_are_named() {
    let cases = [
        ("web1", "", "Prot 22", "the SSH option Prot (/config:1) is not known"),
        ("web1", "", "\nPort ssh", "the SSH option Port (/config:2) can't be `ssh`"),
        ("web1", "", "User \"a", "the SSH option User (/config:1) has an unclosed quote"),
        ("web1", "", "Match version 9", "has the criterion `version`, which is not supported"),
        ("web1", "", "ProxyJump bastion", "does `bastion` jump to itself?"),
        ("web1", "-F absent", "", "can't read /absent"),
        ("web1", "-W a:1", "", "the SSH flag -W is not supported"),
        ("web1", "-o", "", "the SSH flag -o needs a value"),
        ("web1", "Port=22", "", "`Port=22` in the SSH arguments is not a flag"),
        ("a;b", "", "ProxyCommand nc %h %p", "\"a;b\" is not a valid host or user name"),
    ];
    for (host, args, config, wanted) in cases {
        let folder = folder_with(config);
        let error = resolve(&target(host, args, &folder), None, Clearance::Given).unwrap_err();
        assert!(error.replace(folder.path().to_str().unwrap(), "").contains(wanted), "{error}");
    }
}

#[test]
fn damaged_options_give_settings_or_one_line() {
    let args = "-i ~/%h.key -J a@[::1]:22,b -o 'SetEnv A=1' -o ServerAliveInterval=1m -o UserKnownHostsFile=${HOME}/k";
    for (config, args) in fuzz::variants(CONFIG, 500).zip(fuzz::variants(args, 500)) {
        for (config, args) in [(&*config, ""), ("", &*args)] {
            match resolve(&target("web1", args, &folder_with(config)), None, Clearance::Given) {
                Ok((settings, _)) => assert_ne!(settings.server.port, 0),
                Err(error) => assert!(error.lines().count() == 1, "{error}"),
            }
        }
    }
}

#[test]
fn a_repository_without_clearance_can_name_no_program() {
    let via = |args, config| {
        let resolved = resolve(&target("web1", args, &folder_with(config)), None, Clearance::Withheld)?;
        match resolved.0.via {
            Via::Bastion(bastion) if matches!(bastion.via, Via::Tcp { .. }) => Ok(bastion.server.to_string()),
            Via::Bastion(bastion) => Ok(format!("{:?}", bastion.via)),
            via => Ok::<_, String>(format!("{via:?}")),
        }
    };
    let cases = [
        ("-o ProxyCommand='nc %h %p'", "", "not cleared"),
        ("", "ProxyCommand ssh -W %h:%p gate; touch ran", "not cleared"),
        ("", "ProxyCommand ssh -W other:22 gate", "not cleared"),
        ("", "ProxyCommand ssh -W %h:%p -o ProxyCommand=reboot gate", "not cleared"),
        ("-J gate", "Host gate\nProxyCommand nc %h %p", "not cleared"),
        ("", "Match exec true", "not cleared"),
        ("-o ProxyCommand='ssh -F none -W [%h]:%p -q me@gate -p 2200'", "", "gate port 2200"),
    ];
    for (args, config, wanted) in cases {
        let (Ok(said) | Err(said)) = via(args, config);
        assert!(said.contains(wanted), "{args}{config}: {said}");
    }
}
