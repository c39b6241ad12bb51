//! `reboot` and `wait_for_connection`.

use std::time::Duration;

use moorline_protocol::{Effect, Mode, Status};
use moorline_transport::{RawCommand, RawOutput, Route};
use tokio::time::{Instant, sleep, timeout};

use super::{Answer, Args, Request, Work};
use crate::{
    fault::{Fault, Result},
    task::{Connection, seconds},
};

const PING: &str = "ansible.builtin.ping";
const SEARCH_PATHS: &str = "/sbin:/bin:/usr/sbin:/usr/bin:/usr/local/sbin";

pub(super) fn reboot(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let command = shutdown_command(&mut args)?;
    let boot_id = args.take_text("boot_time_command").unwrap_or("cat /proc/sys/kernel/random/boot_id".into());
    let test = args.take_text("test_command").unwrap_or("whoami".into());
    let delay = duration(&mut args, "post_reboot_delay")?.unwrap_or_default();
    let connect_timeout = duration(&mut args, "connect_timeout")?;
    let patience = Patience {
        limit: duration(&mut args, "reboot_timeout")?.unwrap_or(Duration::from_secs(600)),
        pause: Duration::from_secs(1),
    };
    args.finish()?;
    let (ping, mode) = (request.job(PING, Args::default())?, request.mode);
    Ok(Work::steps(move |connection| async move {
        if connection.is_local() {
            return Err(Fault::failed("`reboot` with a local connection would reboot the controller"));
        }
        let start = Instant::now();
        let done = |answer: Answer, rebooted: bool| {
            let answer = Answer { changed: true, effect: Some(Effect::Action), ..answer };
            Ok(answer.with("rebooted", rebooted).with("elapsed", start.elapsed().as_secs().cast_signed()))
        };
        if mode == Mode::Check {
            return done(Answer::default(), true);
        }
        // A call takes the host's lock, which a raw command does not: another run may be at work there.
        connection.run(ping).await?;
        let old_id = checked(&boot_id, shell(&connection, &boot_id).await?)?;
        match shell(&connection, &command).await {
            // The shutdown may end the session, or the command with a signal, before it reports.
            Ok(output) if (1..128).contains(&output.rc) => _ = checked("the reboot command", output)?,
            Ok(_) | Err(Fault::Unreachable(_)) => {}
            Err(fault) => return Err(fault),
        }
        sleep(delay).await;
        let connection = impatient(connection, connect_timeout);
        let has_booted = || async {
            match checked(&boot_id, shell(&connection, &boot_id).await?)? {
                id if id == old_id || id.is_empty() => Err(Fault::failed("it has not gone down")),
                _ => Ok(()),
            }
        };
        if let Err(cause) = patience.until(&connection, has_booted).await {
            return done(Answer::failed(format!("the host did not come back from a reboot {cause}")), false);
        }
        let works = || async { checked(&test, shell(&connection, &test).await?).map(drop) };
        match patience.until(&connection, works).await {
            Ok(()) => done(Answer::default(), true),
            Err(cause) => done(Answer::failed(format!("the host rebooted, but was not ready {cause}")), true),
        }
    }))
}

pub(super) fn wait_for_connection(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let delay = duration(&mut args, "delay")?.unwrap_or_default();
    let connect_timeout = duration(&mut args, "connect_timeout")?.unwrap_or(Duration::from_secs(5));
    let patience = Patience {
        limit: duration(&mut args, "timeout")?.unwrap_or(Duration::from_secs(600)),
        pause: duration(&mut args, "sleep")?.unwrap_or(Duration::from_secs(1)),
    };
    args.finish()?;
    if request.mode == Mode::Check {
        return Ok(Answer::unpredictable(Effect::Unreported).into());
    }
    let ping = request.job(PING, Args::default())?;
    Ok(Work::steps(move |connection| async move {
        let start = Instant::now();
        sleep(delay).await;
        let connection = impatient(connection, Some(connect_timeout));
        let answers = || async {
            match connection.run(ping.clone()).await?.status {
                Status::Done => Ok(()),
                _ => Err(Fault::failed("the agent did not answer a ping")),
            }
        };
        let answer = match patience.until(&connection, answers).await {
            Ok(()) => Answer::default(),
            Err(cause) => Answer::failed(format!("the host could not be reached {cause}")),
        };
        Ok(answer.with("elapsed", start.elapsed().as_secs().cast_signed()))
    }))
}

fn duration(args: &mut Args, name: &str) -> Result<Option<Duration>> {
    Ok(args.take_number(name)?.map(seconds))
}

fn shutdown_command(args: &mut Args) -> Result<String> {
    let quote = |text: &str| match shlex::try_quote(text) {
        Ok(word) => Ok(word.into_owned()),
        Err(error) => Err(Fault::failed(error.to_string())),
    };
    let paths = args.take_list("search_paths").map_or(SEARCH_PATHS.into(), |paths| paths.join(":"));
    let message = args.take_text("msg").unwrap_or("Reboot initiated by Moorline".into());
    let minutes = duration(args, "pre_reboot_delay")?.unwrap_or_default().as_secs() / 60;
    let usual = format!(
        "if command -v shutdown >/dev/null; then shutdown -r +{minutes} {}; else reboot; fi",
        quote(&message)?
    );
    Ok(format!("PATH={}:$PATH; {}", quote(&paths)?, args.take_text("reboot_command").unwrap_or(usual)))
}

async fn shell(connection: &Connection, line: &str) -> Result<RawOutput> {
    let command = RawCommand { line: line.to_owned(), executable: Some("/bin/sh".into()), work_dir: None };
    let ran = connection.pool.raw(&connection.endpoint, connection.become_as.as_ref(), command).await;
    ran.map_err(|error| connection.fault(error))
}

/// What a command printed, if it succeeded.
fn checked(what: &str, output: RawOutput) -> Result<String> {
    if output.rc != 0 {
        let said = format!("{} {}", output.stdout.trim(), output.stderr.trim());
        return Err(Fault::failed(format!("{what} exited with status {}: {}", output.rc, said.trim())));
    }
    Ok(output.stdout.trim().to_owned())
}

/// The same connection, giving up sooner on each login.
fn impatient(mut connection: Connection, connect_timeout: Option<Duration>) -> Connection {
    if let Route::Ssh(target) = &mut connection.endpoint.route {
        target.retries = 0;
        target.timeout = connect_timeout.filter(|limit| !limit.is_zero()).unwrap_or(target.timeout);
    }
    connection
}

struct Patience {
    limit: Duration,
    pause: Duration,
}

impl Patience {
    /// Tries with a new login each time. The error says how long it waited, and what failed last.
    async fn until<F>(&self, connection: &Connection, attempt: impl Fn() -> F) -> Result<(), String>
    where
        F: Future<Output = Result<()>>,
    {
        // A host that vanishes leaves its connection open and silent.
        const LONGEST_ATTEMPT: Duration = Duration::from_secs(60);
        let mut cause = "no answer".to_owned();
        let attempts = async {
            loop {
                connection.pool.reset(&connection.endpoint.name).await;
                match timeout(LONGEST_ATTEMPT, attempt()).await {
                    Ok(Ok(())) => return,
                    Ok(Err(fault)) => cause = fault.into_diagnostic().message.to_string(),
                    Err(_) => {}
                }
                sleep(self.pause.max(Duration::from_millis(100))).await;
            }
        };
        let outcome = timeout(self.limit, attempts).await;
        // Later tasks have other timeouts and so log in anew; this connection would keep the host's lock.
        connection.pool.reset(&connection.endpoint.name).await;
        outcome.map_err(|_| format!("within {} seconds: {cause}", self.limit.as_secs()))
    }
}
