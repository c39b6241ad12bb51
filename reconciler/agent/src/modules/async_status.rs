//! `async_status`: how a background job is doing.

use moorline_protocol::Effect;
use serde::Deserialize;

use crate::job::{self, Progress};
use crate::{Change, Failure, Host, Listing, Module, Plan, Result, files, register};

register!(Listing::of::<AsyncStatus>("ansible.builtin.async_status", &[]));

#[derive(Deserialize)]
pub struct AsyncStatus {
    jid: String,
    #[serde(default)]
    mode: Wanted,
}

#[derive(Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Wanted {
    #[default]
    Status,
    Cleanup,
}

impl Module for AsyncStatus {
    fn plan(self, host: &Host) -> Result<Plan> {
        let record = job::record_path(host, &self.jid)?;
        let progress = job::progress(&record)?;
        let mut plan = Plan::new().with("stdout", "").with("stderr", "");
        plan.fields.extend(job::describe(&self.jid, &record, !matches!(progress, Some(Progress::Running))));
        match progress {
            // Roles test for this wording.
            None => {
                Err(Failure { fields: plan.fields.into(), ..Failure::new("could not find job".to_owned()) })
            }
            Some(_) if self.mode == Wanted::Cleanup => {
                plan.push(Change::remove(&record).effect(Effect::Unreported));
                Ok(plan.with("erased", files::text(&record)))
            }
            Some(Progress::Running) => Ok(plan),
            Some(Progress::Finished(mut reply)) => {
                plan.fields.append(&mut reply.fields);
                reply.fields = plan.fields;
                Ok(Plan::relaying(reply))
            }
        }
    }
}
