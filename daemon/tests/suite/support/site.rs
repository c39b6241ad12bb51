//! A Git repository, a configuration with the one environment `prod`, and a daemon that follows it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;
use tokio::net::TcpSocket;

use super::{Lab, MOORLINE, Ran, isolated, run, succeed, wait_until, write};

/// Writes `workers` to app.conf, and its handler copies that to running.conf. Each real run adds a line to
/// `runs`. A file named `broken` makes a run fail between the write and the handler.
pub const APP: &str = r#"
- name: App
  hosts: fleet
  gather_facts: false
  handlers:
    - name: Reload
      command: cp {{ root }}/app.conf {{ root }}/running.conf
  tasks:
    - name: Count the run
      shell: mkdir -p {{ root }} && echo run >> {{ root }}/runs
    - name: Configure
      copy: {content: "workers={{ workers }}", dest: "{{ root }}/app.conf"}
      notify: Reload
    - name: Validate
      command: test ! -e {{ root }}/broken
"#;

pub struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// For a server that sets SO_REUSEADDR, as they do. The port stays bound, so the kernel gives it to nobody else.
pub fn free_address() -> String {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_reuseaddr(true).unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    Box::leak(Box::new(socket)).local_addr().unwrap().to_string()
}

/// A program that `tests/run` installs for the tests named `server_*`.
pub fn installed(program: &str) -> String {
    format!("{}/servers/bin/{program}", std::env::var("LAB_CACHE").unwrap_or("/var/tmp/moorline-lab".into()))
}

pub struct Site {
    daemon: Option<Child>,
    dir: TempDir,
    lab: Option<Lab>,
    /// The Python that has ansible-core.
    python: Option<String>,
}

impl Site {
    /// Hosts `h1` and so on are local. Each has a folder, the variable `root`. Nothing is committed yet.
    pub fn local(hosts: usize, settings: &str) -> Self {
        let site = Self::new(None);
        site.write("repo/hosts.ini", &site.inventory(hosts));
        site.write("repo/site.yml", APP);
        site.write("repo/group_vars/all.yml", "workers: 4");
        site.configure(settings);
        site
    }

    /// Started, with its first commit rolled out.
    pub fn converged(hosts: usize, settings: &str, playbook: &str) -> Self {
        let mut site = Self::local(hosts, settings);
        site.commit(&[("site.yml", playbook)]);
        site.start();
        site.settle();
        assert_eq!(site.states(), vec!["converged"; hosts].join(" "), "{}", site.log());
        site
    }

    /// Commits, starts, approves that first commit and waits until it is rolled out.
    pub fn start_approved(&mut self) {
        let first = self.commit(&[]);
        self.start();
        self.ok(&format!("approve prod {first}"));
        self.await_convergence(&first);
    }

    pub fn on_lab(lab: Lab, settings: &str) -> Self {
        let inventory = lab.path("inventory.ini");
        let site = Self::new(Some(lab));
        site.configure(&format!("inventory: {}\n{settings}", inventory.display()));
        site
    }

    fn new(lab: Option<Lab>) -> Self {
        let site = Self { daemon: None, dir: TempDir::new().unwrap(), lab, python: None };
        site.write("home/.gitconfig", "[user]\nname = ops\nemail = ops@localhost\n");
        fs::create_dir(site.path("repo")).unwrap();
        site.git(&["init", "-q", "-b", "main"]);
        site
    }

    pub fn with_ansible(mut self) -> Self {
        self.python = Some(format!("{}/python3", super::lab_tool("peers")));
        self
    }

    pub fn inventory(&self, hosts: usize) -> String {
        let root = self.path("{{ inventory_hostname }}");
        format!("[fleet]\nh[1:{hosts}]\n[all:vars]\nansible_connection=local\nroot={}\n", root.display())
    }

    /// `settings` are lines of the environment. Unless they say otherwise, no timer fires during a test.
    pub fn configure(&self, settings: &str) {
        let in_repository = self.lab.is_none().then_some("inventory: hosts.ini");
        let defaults =
            ["repo: repo", "poll: 1h", "sweep: 1h", "retry_after: 1h"].into_iter().chain(in_repository);
        let is_set =
            |line: &&str| settings.lines().any(|own| own.split(':').next() == line.split(':').next());
        let lines: String = defaults
            .filter(|line| !is_set(line))
            .chain(settings.lines())
            .map(|line| format!("    {line}\n"))
            .collect();
        self.write(
            "moorline.yml",
            &format!("state_dir: state\nlisten: 127.0.0.1:0\nenvironments:\n  prod:\n{lines}"),
        );
    }

    pub fn lab(&self) -> &Lab {
        self.lab.as_ref().unwrap()
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(path)
    }

    pub fn write(&self, path: &str, text: &str) {
        write(self.path(path), text);
    }

    pub fn remove(&self, path: &str) {
        fs::remove_file(self.path(path)).unwrap();
    }

    /// Empty if there is no such file.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// That file on each local host, with `-` for none.
    pub fn each(&self, file: &str) -> String {
        let read = |host| {
            Some(self.read(&format!("{host}/{file}"))).filter(|text| !text.is_empty()).unwrap_or("-".into())
        };
        self.hosts().into_iter().map(read).collect::<Vec<_>>().join(" ")
    }

    /// How many real runs each local host has had.
    pub fn runs(&self) -> Vec<usize> {
        self.hosts().iter().map(|host| self.read(&format!("{host}/runs")).lines().count()).collect()
    }

    fn hosts(&self) -> Vec<String> {
        self.status()["hosts"].as_object().unwrap().keys().cloned().collect()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command =
            self.lab.as_ref().map_or_else(|| isolated(program, Path::new("/")), |lab| lab.command(program));
        command.current_dir(self.dir.path()).env("HOME", self.path("home")).env("USER", "alice");
        command.envs(self.python.iter().map(|python| ("MOORLINE_PYTHON", python)));
        command
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        succeed(self.command("git").current_dir(self.path("repo")).args(arguments)).trim().to_owned()
    }

    /// Commits the files and whatever else has changed, and returns the commit's id.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        files.iter().for_each(|(path, text)| self.write(&format!("repo/{path}"), text));
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn commit_workers(&self, workers: u32) -> String {
        self.commit(&[("group_vars/all.yml", &format!("workers: {workers}"))])
    }

    /// Runs `moorline` with those words.
    pub fn cli(&self, words: &str) -> Ran {
        run(self.command(MOORLINE).args(words.split_whitespace()))
    }

    #[track_caller]
    pub fn ok(&self, words: &str) -> String {
        succeed(self.command(MOORLINE).args(words.split_whitespace()))
    }

    /// Another program, which runs until the result is dropped.
    pub fn serve(&self, program: &str, arguments: &[&str]) -> Server {
        Server(
            self.command(program)
                .args(arguments)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    pub fn start(&mut self) {
        self.start_with(&[]);
    }

    /// With those environment variables.
    pub fn start_with(&mut self, variables: &[(&str, &str)]) {
        self.write("log", "");
        let log = File::options().append(true).open(self.path("log")).unwrap();
        self.daemon = Some(
            self.command(MOORLINE)
                .args(["run", "--log-level", "trace"])
                .envs(variables.iter().copied())
                .stderr(log)
                .spawn()
                .unwrap(),
        );
        wait_until("the daemon listens", || {
            assert!(self.daemon.as_mut().unwrap().try_wait().unwrap().is_none(), "the daemon ended");
            self.log().contains("listening on")
        });
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.daemon.as_ref().unwrap()), signal).unwrap();
    }

    /// The processes that the daemon has started, which for local hosts are their agents.
    pub fn children(&self) -> Vec<Pid> {
        let listed =
            succeed(self.command("pgrep").arg("-P").arg(self.daemon.as_ref().unwrap().id().to_string()));
        listed.lines().map(|id| Pid::from_raw(id.parse().unwrap()).unwrap()).collect()
    }

    #[track_caller]
    pub fn stop(&mut self) {
        self.signal(Signal::TERM);
        assert!(self.daemon.take().unwrap().wait().unwrap().success(), "{}", self.log());
    }

    pub fn kill(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            _ = daemon.kill();
            daemon.wait().unwrap();
        }
    }

    pub fn log(&self) -> String {
        self.read("log")
    }

    /// Sweeps until the daemon has nothing more to record, and has said what each host waits for.
    pub fn settle(&self) {
        let mut last = None;
        wait_until("the daemon rests", || {
            self.ok("sweep");
            let now = Some(self.ok("history --all -n 1 --json"));
            std::mem::replace(&mut last, now) == last
        });
        // A sweep ends once a run is chosen. That the run can't be made is found a moment later.
        wait_until("the daemon has planned", || self.rollout() != "running: planning");
    }

    /// Whether one of the next few sweeps only has to compare the hosts' answers.
    pub fn sweeps_with_no_preview(&self) -> bool {
        let count = || self.log().matches("every host answers as it did").count();
        let before = count();
        (0..6).any(|_| {
            self.ok("sweep");
            count() > before
        })
    }

    /// Of `prod`.
    pub fn status(&self) -> Value {
        serde_json::from_str::<Value>(&self.ok("status --json")).unwrap()["environments"]["prod"].take()
    }

    /// Each host's state, in the order of their names.
    pub fn states(&self) -> String {
        let status = self.status();
        let states =
            status["hosts"].as_object().unwrap().values().map(|host| host["state"].as_str().unwrap());
        states.collect::<Vec<_>>().join(" ")
    }

    /// The rollout's state and detail, and any error.
    pub fn rollout(&self) -> String {
        let status = self.status();
        ["rollout", "detail", "error"]
            .iter()
            .filter_map(|key| status[key].as_str())
            .collect::<Vec<_>>()
            .join(": ")
    }

    /// Without prompting the daemon.
    #[track_caller]
    pub fn await_convergence(&self, revision: &str) {
        wait_until("the fleet converges", || {
            let status = self.status();
            let mut hosts = status["hosts"].as_object().unwrap().values().peekable();
            status["rollout"] == "idle"
                && hosts.peek().is_some()
                && hosts.all(|host| host["state"] == "converged" && host["revision"] == revision)
        });
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        let mut entries: Vec<Value> = serde_json::from_str(&self.ok("history prod --all --json")).unwrap();
        entries.retain(|entry| entry["event"] == kind);
        entries
    }

    /// The hosts of each batch of a revision, such as `h1 | h2 h3`.
    pub fn batches(&self, revision: &str) -> String {
        let names = |batch: &Value| {
            batch["hosts"]
                .as_array()
                .unwrap()
                .iter()
                .map(|host| host.as_str().unwrap())
                .collect::<Vec<_>>()
                .join(" ")
        };
        self.events("batch_started")
            .iter()
            .filter(|batch| batch["revision"] == revision)
            .map(names)
            .collect::<Vec<_>>()
            .join(" | ")
    }

    pub fn address(&self) -> String {
        self.log().split("listening on http://").nth(1).unwrap().lines().next().unwrap().to_owned()
    }

    /// `request` is a method and a path. Returns the status and the body.
    pub fn http(&self, request: &str, headers: &[&str], body: &str) -> (u16, String) {
        self.lab.iter().for_each(Lab::join_network);
        let mut stream = TcpStream::connect(self.address()).unwrap();
        let host = (!headers.iter().any(|header| header.starts_with("Host:"))).then_some("Host: localhost");
        let headers: String =
            headers.iter().copied().chain(host).map(|header| format!("{header}\r\n")).collect();
        stream
            .write_all(
                format!("{request} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len())
                    .as_bytes(),
            )
            .unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    pub fn metrics(&self) -> String {
        self.http("GET /metrics", &[], "").1
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}\nThe last status:\n{}", self.log(), self.cli("status").stdout);
        }
        self.kill();
    }
}
