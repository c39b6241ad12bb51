//! Keeps a Python process ready, since starting one and importing Ansible's library takes far longer
//! than most modules do.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use moorline_protocol::{Call, Fields};
use serde_json::{Value, json};

use crate::{Context, Host, Output, Result, fail};

/// Well within the time for which the server waits.
const REUSED_FOR: Duration = Duration::from_secs(10);

static SERVER: Mutex<Option<Server>> = Mutex::new(None);

/// All that a server can't change once it has started.
#[derive(PartialEq, Eq)]
struct Setting {
    words: Vec<String>,
    core: PathBuf,
    environment: BTreeMap<String, String>,
}

struct Server {
    setting: Setting,
    process: Child,
    complaints: File,
    used: Instant,
}

/// The first of `roots` is ansible-core's.
pub(super) fn run(
    host: &Host,
    call: &Call,
    words: &[String],
    roots: &[PathBuf],
    import: &str,
    args: Fields,
) -> Result<Output> {
    let core = roots.first().cloned().unwrap_or_default();
    let setting = Setting { words: words.to_vec(), core, environment: call.environment.clone() };
    let mut slot = SERVER.lock().unwrap_or_else(PoisonError::into_inner);
    let mut ready =
        slot.take().filter(|server| server.setting == setting && server.used.elapsed() < REUSED_FOR);
    ready.take_if(|server| !matches!(server.process.try_wait(), Ok(None)));
    let mut server = match ready {
        Some(server) => server,
        None => Server::start(host, setting)?,
    };
    let limit =
        host.deadline().map(|end| end.saturating_duration_since(Instant::now()).as_secs_f64().max(0.001));
    let roots: Vec<_> = roots.iter().rev().collect();
    let request = json!({
        "roots": roots, "import": import, "args": args, "scratch": host.scratch()?,
        "directory": call.work_dir, "limit": limit,
    });
    let Ok((rc, stdout, stderr)) = server.ask(&request) else {
        let mut said = String::new();
        server.complaints.rewind().and_then(|()| server.complaints.read_to_string(&mut said)).ok();
        fail!(
            "{} can't run Ansible's modules: {}",
            words.join(" "),
            said.lines().next_back().unwrap_or("it ended")
        )
    };
    server.used = Instant::now();
    *slot = Some(server);
    Ok(Output { rc, stdout, stderr })
}

impl Server {
    fn start(host: &Host, setting: Setting) -> Result<Self> {
        let Some((name, options)) = setting.words.split_first() else {
            fail!("`ansible_python_interpreter` is empty")
        };
        let failed =
            || format!("can't run {name}; install Python on this host, or set `ansible_python_interpreter`");
        let complaints = tempfile::tempfile_in(host.scratch()?).context(failed)?;
        let mut command = Command::new(name);
        command
            .args(options)
            .args(["-c", include_str!("server.py")])
            .arg(&setting.core)
            .envs(&setting.environment);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone().context(failed)?);
        Ok(Self { process: command.spawn().context(failed)?, setting, complaints, used: Instant::now() })
    }

    fn ask(&mut self, request: &Value) -> io::Result<(i32, String, String)> {
        let Child { stdin: Some(input), stdout: Some(output), .. } = &mut self.process else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        input.write_all(format!("{request}\n").as_bytes())?;
        // A wrapper round the interpreter may print something first.
        let mut answers = BufReader::new(output).lines().map_while(io::Result::ok);
        answers.find_map(|line| serde_json::from_str(&line).ok()).ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}
