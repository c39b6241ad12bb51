//! The ways of proving who we are, and the options that choose among them.

use super::*;
use crate::support::write;

impl Rig {
    fn with_key(&self, key: Option<&str>, password: Option<&str>, args: &str) -> SshTarget {
        let password = password.map(|password| Password(password.to_owned()));
        SshTarget { key_file: key.map(Into::into), password, ..self.target(args) }
    }

    /// Makes a key that the host accepts.
    fn new_key(&self, name: &str, flags: &str) {
        let public = self.here(&format!("ssh-keygen -q -f {name} {flags}; cat {name}.pub"));
        self.on_host(&format!("echo '{public}' >>~deploy/.ssh/authorized_keys"));
    }
}

#[test]
fn keys_of_each_type_and_format() {
    let rig = Rig::up(1);
    let keys = [
        ("rsa", "-t rsa -b 2048 -N ''", None),
        ("rsa-pem", "-t rsa -b 2048 -m PEM -N ''", None),
        ("ecdsa-pkcs8", "-t ecdsa -m PKCS8 -N ''", None),
        ("ecdsa-pem", "-t ecdsa -b 384 -m PEM -N ''", None),
        ("ecdsa-521", "-t ecdsa -b 521 -N ''", None),
        ("locked", "-t ed25519 -a 1 -N 'open sesame'", Some("open sesame")),
        ("locked-pem", "-t rsa -b 2048 -m PEM -N 'open sesame'", Some("open sesame")),
    ];
    for (name, flags, passphrase) in keys {
        rig.new_key(name, flags);
        let outcome = rig.log_in(&rig.with_key(Some(name), passphrase, ""));
        assert_eq!(outcome.as_deref(), Ok("deploy"), "{name}");
    }
    rig.here(r"sed 's/^/  /; s/$/\r/' key >pasted");
    rig.log_in(&rig.with_key(Some("pasted"), None, "")).unwrap();
    assert_unreachable(rig.log_in(&rig.with_key(Some("locked"), None, "")), "locked is encrypted; add it to");
    assert_unreachable(rig.log_in(&rig.with_key(Some("absent"), None, "")), "absent does not exist");
    rig.here("ssh-keygen -q -t ed25519 -N '' -f stranger");
    assert_unreachable(rig.log_in(&rig.with_key(Some("stranger"), None, "")), "the host refused /");
}

#[test]
fn ssh_agent_signs_and_can_be_forwarded() {
    let rig = Rig::up(1);
    rig.new_key("held", "-t rsa -b 2048 -N '' -C in-the-agent");
    rig.here("ssh-agent -a agent.sock >/dev/null; SSH_AUTH_SOCK=agent.sock ssh-add -q held");
    rig.here("ssh-keygen -q -p -a 1 -N locked-now -f held; ssh-keygen -q -t ed25519 -N '' -f stranger");
    let with = |key, args: &str| rig.with_key(key, None, &format!("-o IdentityAgent=agent.sock {args}"));
    rig.log_in(&with(Some("stranger"), "")).unwrap();
    rig.log_in(&with(Some("held"), "-o IdentitiesOnly=yes")).unwrap();
    assert_unreachable(rig.log_in(&with(Some("stranger"), "-o IdentitiesOnly=yes")), "the host refused");

    let listed = |args| rig.shell(&with(Some("held"), args), None, "ssh-add -l 2>&1 || true").unwrap();
    assert_contains(&listed("-A"), "in-the-agent");
    assert_contains(&listed(""), "Could not open a connection");
}

#[test]
fn user_certificates() {
    let rig = Rig::up(1);
    let authority = rig.here(
        "for name in ca signed; do ssh-keygen -q -t ed25519 -N '' -f $name; done
        ssh-keygen -q -t rsa -b 2048 -N '' -f rsa
        ssh-keygen -q -s ca -I test -n deploy signed.pub rsa.pub
        cat ca.pub",
    );
    rig.on_host(&format!("echo '{authority}' >/etc/ssh/ca.pub"));
    rig.sshd(2200, "-o TrustedUserCAKeys=/etc/ssh/ca.pub");
    let log_in = |key, args: &str| rig.log_in(&rig.with_key(Some(key), None, &format!("-p 2200 {args}")));
    log_in("signed", "").unwrap();
    log_in("rsa", "").unwrap();
    rig.here("ssh-agent -a agent.sock >/dev/null; SSH_AUTH_SOCK=agent.sock ssh-add -q signed");
    rig.here("mv signed-cert.pub elsewhere");
    assert_unreachable(log_in("signed", ""), "the host refused");
    log_in("signed", "-o CertificateFile=elsewhere").unwrap();
    log_in("absent", "-o IdentityAgent=agent.sock").unwrap();
}

#[test]
fn passwords() {
    let rig = Rig::up(1);
    rig.on_host(
        "echo 'deploy:pä$$ word' | chpasswd; sed -i '/pam_unix/s/$/ nodelay/' /etc/pam.d/common-auth",
    );
    rig.sshd(2200, "-o PasswordAuthentication=no -o KbdInteractiveAuthentication=yes");
    rig.sshd(2201, "-o AuthenticationMethods=publickey,password");
    for args in ["-o PubkeyAuthentication=no", "-o PubkeyAuthentication=no -p 2200", "-p 2201"] {
        let log_in = |password| rig.log_in(&rig.with_key(Some("key"), Some(password), args));
        assert_eq!(log_in("pä$$ word").as_deref(), Ok("deploy"), "{args}");
        let refusal = log_in("guess");
        assert!(!format!("{refusal:?}").contains("guess"));
        assert_unreachable(refusal, "the host refused the password");
    }
    assert_unreachable(rig.log_in(&rig.target("-p 2201")), "was accepted, but is not enough");
}

#[test]
fn a_configuration_file_describes_the_host() {
    let rig = Rig::up(1);
    // This sends the agent, which would take long with that cipher unoptimised.
    rig.log_in(&rig.target("")).unwrap();
    rig.sshd(2200, "-o Ciphers=aes128-ctr -o KexAlgorithms=ecdh-sha2-nistp256 -o AcceptEnv=STAGE");
    let config = format!("Include {}\nHost *\n  User nobody\n", rig.lab.path("conf.d/*").display());
    write(rig.lab.path("config"), config);
    let web = format!(
        "Host web?\n HostName {ADDRESS}\n Port=2200\n User deploy\n IdentityFile key\n SetEnv STAGE=b"
    );
    write(rig.lab.path("conf.d/web"), web);
    let mut target = SshTarget { host: "web1".to_owned(), user: None, key_file: None, ..rig.target("") };
    target.args.push("-F config".to_owned());
    assert_eq!(rig.shell(&target, None, "echo $USER $STAGE ${SSH_CONNECTION##* }").unwrap(), "deploy b 2200");
    target.args.push("-c aes256-ctr".to_owned());
    assert_unreachable(rig.log_in(&target), "no Cipher algorithm in common; the host has aes128-ctr");
}

#[test]
fn an_option_that_can_t_be_honoured_is_reported() {
    let rig = Rig::up(1);
    let ping = |args| {
        let at = endpoint(&rig.target(args));
        let replies = rig.runtime.block_on(rig.pool.run(&at, None, vec![job("ping", json!({}))]));
        replies.map(|replies| replies[0].warnings.join("; "))
    };
    assert_eq!(ping("-C -o ControlMaster=auto -o ControlPersist=60s").unwrap(), "");
    assert_eq!(ping("-X").unwrap(), "the SSH option ForwardX11 is not supported, and has no effect");
    assert_unreachable(ping("-o RevokedHostKeys=krl"), "the SSH option RevokedHostKeys is not supported");
    assert_unreachable(ping("-o ProxyJmup=bastion"), "the SSH option ProxyJmup is not known");
}
