//! Connections, become and the agent, against real sshd, sudo and su.

#[cfg(all(embeds_aarch64, target_arch = "x86_64"))]
mod aarch64;
mod agent;
#[path = "../../../src/agents.rs"]
mod agents;
mod basics;
mod daemon;
mod elevate;
mod faults;
mod host_keys;
mod hostile;
mod lock;
mod login;
mod playbook;
mod proxies;
mod watches;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use moorline_protocol::{Call, Mode, Offer, OfferKind, Status, sha1_hex};
use moorline_transport::{
    Become, Content, Endpoint, Error, Job, Password, Pool, PoolOptions, Route, SshTarget,
};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::support::{Lab, assert_contains, succeed, wait_until};

const HOST: &str = "h001";
const ADDRESS: &str = "10.77.0.2";
const SECOND_ADDRESS: &str = "10.77.0.3";
/// Gives up on a silent host, and it on us, after six seconds.
const IMPATIENT: &str = "-o ServerAliveInterval=1 -o ServerAliveCountMax=5";

/// A fleet, and a controller on its network.
struct Rig {
    pool: Arc<Pool>,
    runtime: Runtime,
    lab: Lab,
}

impl Rig {
    fn up(hosts: usize) -> Self {
        Self::on(Lab::up(hosts, &["--no-python"]))
    }

    fn on(lab: Lab) -> Self {
        lab.join_network();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        Self { pool: new_pool(), runtime, lab }
    }

    /// The first host. Options in `args` win over those that keep the developer's own files out.
    fn target(&self, args: &str) -> SshTarget {
        let isolation =
            "-o UserKnownHostsFile=known_hosts -o GlobalKnownHostsFile=none -o IdentityAgent=none";
        SshTarget {
            is_host_secret: false,
            host: ADDRESS.to_owned(),
            port: None,
            user: Some("deploy".to_owned()),
            key_file: Some("key".into()),
            password: None,
            args: ["-F none", args, isolation].map(str::to_owned).to_vec(),
            host_key_checking: true,
            timeout: Duration::from_secs(60),
            retries: 0,
            base_dir: self.lab.path(""),
        }
    }

    /// What a script prints when the agent runs it.
    fn shell(&self, target: &SshTarget, user: Option<&Become>, script: &str) -> Result<String, Error> {
        self.runtime.block_on(shell(&self.pool, target, user, script))
    }

    /// Logs in afresh, and returns the name that the host knows us by.
    fn log_in(&self, target: &SshTarget) -> Result<String, Error> {
        self.reset();
        self.shell(target, None, "id -un")
    }

    fn reset(&self) {
        self.runtime.block_on(self.pool.close());
    }

    #[track_caller]
    fn on_host(&self, script: &str) -> String {
        self.lab.on(HOST, script).trim().to_owned()
    }

    #[track_caller]
    fn wait_on_host(&self, condition: &str) {
        wait_until(condition, || self.on_host(&format!("if {condition}; then echo yes; fi")) == "yes");
    }

    /// Starts one more SSH server on the first host.
    fn sshd(&self, port: u16, options: &str) {
        self.on_host(&format!("/usr/sbin/sshd -p {port} -o PidFile=/run/sshd-{port}.pid {options}"));
        self.wait_on_host(&format!("ss -Htln sport {port} | grep -q ."));
    }

    /// Drops all packets between the controller and the hosts, with no word to either.
    fn partition(&self) {
        self.here(
            "nft add table ip fault
            for way in input output; do
                nft add chain ip fault $way \"{ type filter hook $way priority 0; policy drop; }\"
            done",
        );
    }

    fn mend(&self) {
        self.here("nft delete table ip fault");
    }

    /// Runs a script in the fleet's folder.
    #[track_caller]
    fn here(&self, script: &str) -> String {
        succeed(self.lab.command("sh").args(["-ec", script])).trim().to_owned()
    }
}

fn new_pool() -> Arc<Pool> {
    Pool::new(PoolOptions { agents: agents::embedded(), pinned_keys: None })
}

fn endpoint(target: &SshTarget) -> Endpoint {
    Endpoint { name: target.host.clone(), route: Route::Ssh(target.clone()) }
}

fn job(module: &str, args: Value) -> Job {
    let (module, args) = (format!("ansible.builtin.{module}"), args.as_object().unwrap().clone());
    Job { call: Call { module, args, mode: Mode::Apply, ..Call::default() }, contents: HashMap::new() }
}

fn copy_job(dest: &str, bytes: &[u8]) -> Job {
    let mut job = job("copy", json!({"dest": dest}));
    let kind = OfferKind::File { sha1: sha1_hex(bytes), size: bytes.len() as u64 };
    job.call.offers.push(Offer { path: "source".to_owned(), kind, mode: 0o644 });
    job.contents.insert(sha1_hex(bytes), Content::Bytes(bytes.into()));
    job
}

async fn shell(
    pool: &Pool,
    target: &SshTarget,
    user: Option<&Become>,
    script: &str,
) -> Result<String, Error> {
    let replies = pool.run(&endpoint(target), user, vec![job("shell", json!({"cmd": script}))]).await?;
    assert_eq!(replies[0].status, Status::Done, "{replies:?}");
    Ok(replies[0].fields["stdout"].as_str().unwrap().to_owned())
}

fn via(method: &str, user: &str, password: Option<&str>) -> Become {
    let password = password.map(|password| Password(password.to_owned()));
    Become { method: method.to_owned(), user: user.to_owned(), password, exe: None, flags: None }
}

fn root() -> Become {
    via("sudo", "root", None)
}

#[track_caller]
fn assert_unreachable<T: std::fmt::Debug>(outcome: Result<T, Error>, wanted: &str) {
    let Err(Error::Unreachable(message)) = outcome else { panic!("not unreachable: {outcome:?}") };
    assert_contains(&message, wanted);
}

#[track_caller]
fn assert_failed<T: std::fmt::Debug>(outcome: Result<T, Error>, wanted: &str) {
    let Err(Error::Failed(message)) = outcome else { panic!("not a failure: {outcome:?}") };
    assert_contains(&message, wanted);
}
