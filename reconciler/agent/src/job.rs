//! Calls that run in the background, and outlive the connection.
//!
//! A job is another agent process, in a session of its own. Its record is an empty file that it keeps
//! locked while it runs, and then replaces with its reply. So a job that was killed is never taken
//! for one that is still running.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use moorline_protocol::{Call, Contents, Effect, Fields, OfferKind, Reply};

use crate::{Context, Host, Result, fail, files};

/// The agent's first argument when it is to be a job. The second is the record's path.
pub const FLAG: &str = "--job";

pub(crate) enum Progress {
    Running,
    Finished(Reply),
}

pub(crate) fn record_path(host: &Host, id: &str) -> Result<PathBuf> {
    if id.contains('/') {
        fail!("`{id}` is not the id of a job");
    }
    let directory = host.env("ANSIBLE_ASYNC_DIR").unwrap_or_else(|| "~/.ansible_async".to_owned());
    Ok(host.path(&directory).join(id))
}

/// The values that describe a job, whatever its module returns.
pub(crate) fn describe(id: &str, record: &Path, finished: bool) -> Fields {
    let values = [
        ("started", true.into()),
        ("finished", finished.into()),
        ("ansible_job_id", id.into()),
        ("results_file", files::text(record).into()),
    ];
    values.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

pub(crate) fn start(call: &Call, contents: &mut dyn Contents) -> Reply {
    let mut started = || {
        let number = getrandom::u64().context(|| "can't name the job".to_owned())? % 1_000_000_000_000;
        let id = format!("j{number}.{}", std::process::id());
        let record = record_path(&Host::new(call), &id)?;
        spawn(call, contents, &record).cannot("start the job", &record)?;
        Result::<_>::Ok(describe(&id, &record, false))
    };
    match started() {
        Ok(fields) => Reply { effect: Some(Effect::Action), fields, ..Reply::default() },
        Err(failure) => Reply::failed(failure.message),
    }
}

fn spawn(call: &Call, contents: &mut dyn Contents, record: &Path) -> io::Result<()> {
    let mut offered = HashMap::new();
    for offer in &call.offers {
        if let OfferKind::File { sha1, .. } = &offer.kind {
            contents.open(sha1)?.read_to_end(offered.entry(sha1).or_insert_with(Vec::new))?;
        }
    }
    DirBuilder::new().recursive(true).mode(0o700).create(files::parent(record))?;
    let lock = OpenOptions::new().write(true).create_new(true).mode(0o600).open(record)?;
    lock.lock()?;
    // The agent's file may have been removed by a newer one, but this link still leads to it.
    let mut command = Command::new("/proc/self/exe");
    let mut job =
        command.arg(FLAG).arg(record).stdin(Stdio::piped()).stdout(lock).stderr(Stdio::null()).spawn()?;
    let work = serde_json::to_vec(&(Call { background: false, ..call.clone() }, offered))?;
    let sent = job.stdin.take().map_or(Ok(()), |mut input| input.write_all(&work));
    std::thread::spawn(move || job.wait());
    sent
}

/// The life of a job's process.
pub fn work(record: &Path) -> io::Result<()> {
    rustix::process::setsid()?;
    let (call, mut offered): (Call, HashMap<String, Vec<u8>>) =
        serde_json::from_reader(BufReader::new(io::stdin()))?;
    let mut draft = tempfile::NamedTempFile::new_in(files::parent(record))?;
    draft.write_all(&serde_json::to_vec(&crate::execute(&call, &mut offered))?)?;
    draft.persist(record).map(drop).map_err(|failed| failed.error)
}

/// `None` if there is no such job.
pub(crate) fn progress(record: &Path) -> Result<Option<Progress>> {
    let file = match File::open(record) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other.cannot("read", record)?,
    };
    if file.try_lock_shared().is_err() {
        return Ok(Some(Progress::Running));
    }
    let json = fs::read(record).cannot("read", record)?;
    if json.is_empty() {
        return Ok(Some(Progress::Finished(Reply::failed("the job was killed before it finished"))));
    }
    Ok(Some(Progress::Finished(serde_json::from_slice(&json).cannot("read", record)?)))
}
