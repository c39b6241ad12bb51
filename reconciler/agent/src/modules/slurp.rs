//! `slurp`: a file's content.

use std::fs::File;
use std::io::Read;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use crate::args::yes;
use crate::{Context, Host, HostPath, Listing, Module, Plan, Result, fail, register};

register!(Listing::of::<Slurp>("ansible.builtin.slurp", &[]));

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
            // Roles test for this wording.
            None => fail!("file not found: {}", self.src),
            Some(found) if found.is_dir() => fail!("{} is a directory", self.src),
            Some(_) => {}
        }
        // A device or a file of the kernel's states no size.
        let mut bytes = Vec::new();
        File::open(&self.src)
            .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
            .cannot("read", &self.src)?;
        if bytes.len() as u64 > LARGEST {
            fail!("{} has more than {} MiB; `fetch` takes any size", self.src, LARGEST >> 20);
        }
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
