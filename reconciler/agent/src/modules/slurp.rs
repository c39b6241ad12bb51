//! `slurp`: a file's content.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use crate::args::yes;
use crate::{Host, HostPath, Module, Plan, Result, fail};

const LARGEST: u64 = 32 << 20;

#[derive(Deserialize)]
pub struct Slurp {
    #[serde(alias = "path")]
    src: HostPath,
    #[serde(default = "yes")]
    armor: bool,
}

impl Module for Slurp {
    fn plan(self, host: &Host) -> Result<Plan> {
        match host.stat(&self.src)? {
            Some(found) if found.is_dir() => fail!("{} is a directory", self.src),
            Some(found) if found.len() > LARGEST => {
                fail!("{} has more than {} MiB; `fetch` takes any size", self.src, LARGEST >> 20)
            }
            _ => {}
        }
        // Roles test for this wording.
        let Some(bytes) = host.read(&self.src)? else { fail!("file not found: {}", self.src) };
        let plan = Plan::new().with("source", &self.src);
        if self.armor {
            return Ok(plan.with("content", BASE64_STANDARD.encode(bytes)).with("encoding", "base64"));
        }
        let Ok(text) = String::from_utf8(bytes) else {
            fail!("{} is not UTF-8, so it needs `armor`", self.src)
        };
        Ok(plan.with("content", text).with("encoding", "utf-8"))
    }
}
