//! Gets an agent running on a host, as the right user, in one command.

use tokio::time::timeout;

use crate::elevate::{self, MAX_NOISE, take_line};
use crate::exchange::Agent;
use crate::machine::Machine;
use crate::process::{Process, Terminal};
use crate::{Agents, Become, Clearance, Error};

const SCRIPT: &str = include_str!("start.sh");
const MARKER: &[u8] = b"moorline-start: ";
/// The script asks for the agent at most once for each folder that it tries.
const MAX_UPLOADS: usize = 5;

pub(crate) async fn agent(
    machine: &Machine,
    user: Option<&Become>,
    clearance: Clearance,
) -> Result<Agent, Error> {
    elevate::check(user, clearance)?;
    let from_memory = user.is_none().then(|| machine.spawn_agent_from_memory()).flatten();
    let process = match from_memory {
        Some(process) => process,
        None => {
            let mut process = match shell(machine, user, clearance, Terminal::None).await {
                Err(Error::Failed(reason)) if wants_terminal(&reason) && !machine.is_local() => {
                    shell(machine, user, clearance, Terminal::Transparent).await?
                }
                outcome => outcome?,
            };
            follow_script(machine, &mut process).await?;
            process
        }
    };
    Agent::greet(process, machine.start_timeout()).await
}

/// As `sudo` complains under `requiretty`, and some builds of `su` always.
fn wants_terminal(complaint: &str) -> bool {
    complaint
        .to_lowercase()
        .split(|c: char| !c.is_alphabetic())
        .any(|word| word == "tty" || word == "terminal")
}

/// A shell that runs as `user` and has been given the script. That goes by standard input, where
/// no login shell or `sudo -i` can reinterpret it.
async fn shell(
    machine: &Machine,
    user: Option<&Become>,
    clearance: Clearance,
    terminal: Terminal,
) -> Result<Process, Error> {
    let line = match terminal {
        Terminal::None => elevate::command_line(user, "/bin/sh", "", "exec /bin/sh")?,
        // A terminal merges the two outputs, and `sudo` may have put a second one in between.
        _ => elevate::command_line(user, "/bin/sh", "stty raw -echo -iexten; ", "exec /bin/sh 2>/dev/null")?,
    };
    let mut process = machine.spawn(&line, clearance, terminal, None).await?;
    // A failed write shows as the end of the process, which the next wait explains.
    let saves_a_round_trip = terminal == Terminal::None && elevate::never_prompts(user);
    if saves_a_round_trip {
        process.write(&script(machine.agents())).await;
    }
    elevate::wait_for_shell(&mut process, user, machine.start_timeout()).await?;
    if !saves_a_round_trip {
        process.write(&script(machine.agents())).await;
    }
    Ok(process)
}

fn script(agents: &Agents) -> Vec<u8> {
    let offers = agents.0.iter().map(|agent| format!(" {} {} {}", agent.arch, agent.sha1, agent.bytes.len()));
    format!("{SCRIPT}start{}\n", offers.collect::<String>()).into_bytes()
}

/// Does what the script asks for, until it hands over to the agent.
async fn follow_script(machine: &Machine, process: &mut Process) -> Result<(), Error> {
    let failed = |reason: &str| Error::Failed(format!("can't start the agent: {reason}"));
    for _ in 0..=MAX_UPLOADS {
        let request = loop {
            if let Some(request) = take_line(&mut process.heard.stdout, MARKER) {
                break request;
            }
            if process.heard.len() > MAX_NOISE
                || timeout(machine.start_timeout(), process.listen()).await != Ok(true)
            {
                return Err(process.lost_connection().unwrap_or_else(|| failed(&process.last_words())));
            }
        };
        match request.split_once(' ').unwrap_or((&request, "")) {
            ("run", _) => return Ok(()),
            ("send", arch) => process.write_paced(machine.agents().for_arch(arch)?.bytes).await,
            ("lacks", tool) => return Err(failed(&format!("the host has no `{tool}` command"))),
            _ => break,
        }
    }
    Err(failed(
        "each of /var/tmp, the home folder, /tmp, /dev/shm and /run is read-only, full, mounted noexec, or open \
         to other users",
    ))
}
