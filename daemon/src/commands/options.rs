//! The flags that `playbook` and `adhoc` share, and the run that both end in.

use std::{
    path::PathBuf,
    process::ExitCode,
    sync::{Arc, LazyLock},
    time::Duration,
};

use moorline_engine::{
    Ending, Mode, Options, Project, Report, Reveal, RunError, RunErrorKind, Sources, Supervisor,
};
use moorline_project::{ANSIBLE_VERSION, Config, LookupPolicy};
use moorline_transport::{LockOptions, Password, Pool, PoolOptions};

use super::sources::{Loaded, SourceArgs, ask_password, print_warnings};

/// Ansible's exit codes.
const ERROR: u8 = 1;
const HOST_FAILED: u8 = 2;
const UNREACHABLE_OR_UNREADABLE: u8 = 4;
const INTERRUPTED: u8 = 99;

/// Scripts read the release of ansible-core from `ansible --version`.
pub static VERSION: LazyLock<String> =
    LazyLock::new(|| format!("[core {ANSIBLE_VERSION}]\n  moorline {}", env!("CARGO_PKG_VERSION")));

#[derive(clap::Args, Clone, Debug)]
pub struct RunArgs {
    /// Run only on the hosts that this pattern names
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,
    /// Predict changes, and make none
    #[arg(short = 'C', long)]
    check: bool,
    /// Show the differences in files
    #[arg(short = 'D', long)]
    diff: bool,
    /// How many hosts to work on at once
    #[arg(short, long, value_parser = clap::value_parser!(u32).range(1..))]
    forks: Option<u32>,
    /// Show each result; twice, each task's place; three times, results indented
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    /// Show the results and differences of tasks that read a secret, unless they have no_log
    #[arg(long)]
    show_secrets: bool,
    /// Empty the fact cache first
    #[arg(long)]
    flush_cache: bool,
    /// List the hosts, and run nothing
    #[arg(long)]
    pub list_hosts: bool,
    /// Folders of modules, searched first
    #[arg(short = 'M', long, value_name = "DIRS", value_delimiter = ':')]
    module_path: Vec<PathBuf>,
    #[command(flatten)]
    sources: SourceArgs,
    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(clap::Args, Clone, Debug)]
#[command(next_help_heading = "Connection")]
struct ConnectionArgs {
    /// ssh or local
    #[arg(short, long)]
    connection: Option<String>,
    /// The user to log in as
    #[arg(short, long)]
    user: Option<String>,
    /// The key to log in with
    #[arg(long, visible_alias = "key-file", value_name = "FILE")]
    private_key: Option<PathBuf>,
    /// Seconds to wait for a connection
    #[arg(short = 'T', long)]
    timeout: Option<u64>,
    /// OpenSSH options, such as '-o ProxyJump=bastion'
    #[arg(long, allow_hyphen_values = true, value_name = "ARGS")]
    ssh_common_args: Option<String>,
    /// More OpenSSH options
    #[arg(long, allow_hyphen_values = true, value_name = "ARGS")]
    ssh_extra_args: Option<String>,
    /// Files travel over the agent's own channel, so these have nothing to act on
    #[arg(long = "scp-extra-args", alias = "sftp-extra-args", allow_hyphen_values = true, hide = true)]
    _transfer_args: Vec<String>,
    /// Ask for the login password
    #[arg(short = 'k', long)]
    ask_pass: bool,
    /// A file that holds the login password
    #[arg(long, visible_alias = "conn-pass-file", value_name = "FILE", conflicts_with = "ask_pass")]
    connection_password_file: Option<PathBuf>,
    /// Run tasks as another user
    #[arg(short = 'b', long = "become")]
    escalate: bool,
    /// How to become that user: sudo, su or doas
    #[arg(long, value_name = "METHOD")]
    become_method: Option<String>,
    /// The user to become
    #[arg(long, value_name = "USER")]
    become_user: Option<String>,
    /// Ask for the become password
    #[arg(short = 'K', long)]
    ask_become_pass: bool,
    /// A file that holds the become password
    #[arg(long, visible_alias = "become-pass-file", value_name = "FILE", conflicts_with = "ask_become_pass")]
    become_password_file: Option<PathBuf>,
}

impl ConnectionArgs {
    fn apply(&self, config: &mut Config) {
        fn set<T: Clone>(setting: &mut T, flag: &Option<T>) {
            flag.iter().for_each(|value| setting.clone_from(value));
        }
        let resolve =
            |path: &Option<PathBuf>| path.as_ref().map(|path| Some(config.resolve(&path.to_string_lossy())));
        let (key, login, escalation) = (
            resolve(&self.private_key),
            resolve(&self.connection_password_file),
            resolve(&self.become_password_file),
        );
        set(&mut config.private_key_file, &key);
        set(&mut config.connection_password_file, &login);
        set(&mut config.become_password_file, &escalation);
        set(&mut config.transport, &self.connection);
        set(&mut config.remote_user, &self.user.clone().map(Some));
        set(&mut config.timeout, &self.timeout);
        set(&mut config.ssh_common_args, &self.ssh_common_args.clone().map(Some));
        set(&mut config.ssh_extra_args, &self.ssh_extra_args.clone().map(Some));
        set(&mut config.become_method, &self.become_method);
        set(&mut config.become_user, &self.become_user);
        config.escalate |= self.escalate;
        config.ask_pass |= self.ask_pass;
        config.become_ask_pass |= self.ask_become_pass;
    }
}

impl RunArgs {
    pub fn sources(&self, playbooks: Vec<String>) -> anyhow::Result<Sources> {
        let mut sources = sources(self.sources.load()?, playbooks);
        let config = &mut sources.config;
        self.connection.apply(config);
        config.forks = self.forks.map_or(config.forks, |forks| forks as usize);
        config
            .plugins
            .library
            .splice(..0, self.module_path.iter().map(|dir| config.base_dir.join(dir)).collect::<Vec<_>>());
        Ok(sources)
    }

    pub fn options(&self, config: &Config) -> Options {
        Options {
            mode: if self.check { Mode::Check } else { Mode::Apply },
            diff: self.diff || config.diff_always,
            limit: self.limit.clone(),
            verbosity: self.verbose.max(config.verbosity),
            flush_cache: self.flush_cache,
            reveal: if self.show_secrets { Reveal::Everything } else { Reveal::Messages },
            ..Options::default()
        }
    }
}

pub fn sources(loaded: Loaded, playbooks: Vec<String>) -> Sources {
    let Loaded { config, files, inventory, extra_vars } = loaded;
    Sources {
        config,
        files,
        inventory,
        playbooks,
        extra_vars,
        modules: moorline_agent::catalog(),
        lookups: LookupPolicy::default(),
    }
}

/// Runs the project, hands its report to `conclude`, and gives Ansible's exit code.
pub fn execute(
    project: &Arc<Project>,
    mut options: Options,
    printer: Arc<dyn Supervisor>,
    conclude: impl FnOnce(&Report),
) -> anyhow::Result<ExitCode> {
    let config = &project.config;
    options.login_password =
        password(config, config.ask_pass, &config.connection_password_file, "SSH password: ")?;
    options.become_password =
        password(config, config.become_ask_pass, &config.become_password_file, "BECOME password: ")?;
    if config.become_ask_pass && options.become_password.is_none() {
        options.become_password = options.login_password.clone();
    }
    print_warnings(project.files.take_warnings());
    let ended = crate::runtime::block_on(async {
        let (printer, _progress) = crate::output::progress::Watched::start(printer);
        let pool = Pool::new(PoolOptions { agents: crate::agents::embedded(), ..PoolOptions::default() });
        let pool = if options.mode == Mode::Apply { pool.locking(lock_options()) } else { pool };
        let ended = tokio::select! {
            ended = moorline_engine::run(project, &pool, options, printer) => Some(ended),
            _ = tokio::signal::ctrl_c() => None,
        };
        pool.close().await;
        ended
    });
    print_warnings(project.files.take_warnings());
    Ok(match ended {
        None => {
            eprintln!("error: interrupted");
            INTERRUPTED.into()
        }
        Some(Err(error)) => refuse(&error),
        Some(Ok(report)) => {
            conclude(&report);
            exit_code(&report).into()
        }
    })
}

fn lock_options() -> LockOptions {
    LockOptions {
        purpose: "a run from the command line".to_owned(),
        patience: Duration::from_secs(60 * 60),
        on_wait: Box::new(|held| crate::output::print_error(format_args!("{held}; waiting"))),
    }
}

fn password(
    config: &Config,
    asks: bool,
    file: &Option<PathBuf>,
    question: &str,
) -> anyhow::Result<Option<Password>> {
    let text = match file {
        _ if asks => ask_password(question)?,
        Some(file) => moorline_project::vault::read_password(file, config)?,
        None => return Ok(None),
    };
    Ok(Some(Password(text)).filter(|password| !password.0.is_empty()))
}

pub fn refuse(error: &RunError) -> ExitCode {
    eprintln!("error: {error}");
    ExitCode::from(if error.kind == RunErrorKind::Unreadable { UNREACHABLE_OR_UNREADABLE } else { ERROR })
}

fn exit_code(report: &Report) -> u8 {
    let any = |ending| report.endings.values().any(|ended| *ended == ending);
    match () {
        () if any(Ending::Unreachable) => UNREACHABLE_OR_UNREADABLE,
        () if any(Ending::Failed) || report.aborted => HOST_FAILED,
        () => 0,
    }
}
