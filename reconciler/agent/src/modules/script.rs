//! `script`: runs the one file that the call offers.

use serde::Deserialize;

use super::command::Guards;
use crate::program::quote;
use crate::{Host, Listing, Module, Plan, Program, Result, Watched, fail, files, register};

register!(Listing::of::<Script>("ansible.builtin.script", &[]));

#[derive(Deserialize)]
pub struct Script {
    /// What follows the script's name, for a shell to read.
    #[serde(default)]
    cmd: String,
    #[serde(default)]
    executable: String,
    #[serde(rename = "..")]
    guards: Guards,
}

impl Module for Script {
    fn plan(self, host: &Host) -> Result<Plan> {
        if let Some((path, fact)) = self.guards.satisfied(host)? {
            return Ok(Plan::needless(format!("{path} {fact}")));
        }
        Ok(Plan::reading_offers(move |host| {
            let Some(offer) = host.offers().first() else { fail!("there is no script to run") };
            let script = std::path::absolute(host.staged(offer)?).unwrap_or_default();
            let line = format!("{} {} {}", self.executable, quote(&files::text(&script)), self.cmd);
            let plan = self.guards.run(Plan::new(), Program::new("/bin/sh").arg("-c").arg(line));
            Ok(plan.then(|_, mut applied| Plan::new().with_output(applied.outputs.pop().unwrap_or_default())))
        }))
    }

    fn watched(&self, host: &Host) -> Watched {
        self.guards.watched(host)
    }
}
