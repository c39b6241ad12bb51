//! Waiting for an `async` job.

use std::time::{Duration, Instant};

use moorline_protocol::{Call, Mode, Reply, Status};
use moorline_transport::Job;

use super::Connection;
use crate::fault::{Fault, Result};

const FIRST_WAIT: Duration = Duration::from_millis(20);
/// The agent stops the job at its limit; this allows for that to be written down.
const GRACE: Duration = Duration::from_secs(2);

/// Starts `job`, and asks after it at growing intervals of up to `poll`, unless that is zero.
pub(super) async fn run(
    connection: &Connection,
    mut job: Job,
    limit: Duration,
    poll: Duration,
) -> Result<Reply> {
    (job.call.background, job.call.time_limit) = (true, Some(limit.as_secs()));
    let environment = job.call.environment.clone();
    let started = connection.run(job).await?;
    let Some(id) = started.fields.get("ansible_job_id").filter(|_| !poll.is_zero()) else {
        return Ok(started);
    };
    let ask = |mode: &str| {
        let args = [("jid".to_owned(), id.clone()), ("mode".to_owned(), mode.into())].into_iter().collect();
        let (module, environment) = ("ansible.builtin.async_status".to_owned(), environment.clone());
        connection.run(Job {
            call: Call { module, args, mode: Mode::Apply, environment, ..Call::default() },
            contents: [].into(),
        })
    };
    let (deadline, mut wait) = (Instant::now() + limit + GRACE, FIRST_WAIT);
    while Instant::now() < deadline {
        tokio::time::sleep(wait).await;
        wait = poll.min(wait.mul_f64(1.5));
        let reply = match ask("status").await {
            // The job may be what cuts the connection for a while.
            Err(Fault::Unreachable(_)) if Instant::now() < deadline => continue,
            reply => reply?,
        };
        let is_finished =
            reply.fields.get("finished").is_some_and(|finished| *finished == true || *finished == 1);
        if is_finished || reply.status == Status::Failed {
            ask("cleanup").await?;
            return Ok(reply);
        }
    }
    Err(Fault::failed(format!("the job did not end within its {} seconds", limit.as_secs())))
}
