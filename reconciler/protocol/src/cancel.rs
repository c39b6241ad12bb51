//! Stops the work in hand when the controller gives up on it.

use std::collections::HashMap;
use std::{fs, process};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, getpid, getsid, kill_process, waitid};

/// Kills this process's descendants. Those in a session of their own, which are background jobs
/// and daemons, are left alone.
pub(crate) fn stop_programs_and_exit() -> ! {
    // Mostly it has none, and need not read through all the host's processes.
    let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if waitid(WaitId::All, only_look).is_err_and(|error| error == Errno::CHILD) {
        process::exit(1)
    }
    let own_session = getsid(None).ok();
    let mut children: HashMap<Pid, Vec<Pid>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        let stat = fs::read(entry.path().join("stat")).unwrap_or_default();
        if let Some((pid, parent, session)) = lineage(&String::from_utf8_lossy(&stat))
            && session == own_session
        {
            children.entry(parent).or_default().push(pid);
        }
    }
    let mut doomed = children.remove(&getpid()).unwrap_or_default();
    while let Some(pid) = doomed.pop() {
        // It may have ended by itself since the scan.
        let _ = kill_process(pid, Signal::KILL);
        doomed.extend(children.remove(&pid).unwrap_or_default());
    }
    process::exit(1)
}

/// The process, parent and session in a line of the form `pid (name) state parent group session ...`.
fn lineage(stat: &str) -> Option<(Pid, Pid, Option<Pid>)> {
    let pid = |text: &str| Pid::from_raw(text.parse().ok().filter(|&id| id > 0)?);
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    Some((pid(stat.split_once(' ')?.0)?, pid(fields.nth(1)?)?, pid(fields.nth(1)?)))
}
