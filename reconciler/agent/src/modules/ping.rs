//! `ping`: shows that modules can run.

use serde::Deserialize;

use crate::{Host, Listing, Module, Plan, Result, fail, register};

register!(Listing::of::<Ping>("ansible.builtin.ping", &[]));

#[derive(Deserialize)]
pub struct Ping {
    data: Option<String>,
}

impl Module for Ping {
    fn plan(self, _: &Host) -> Result<Plan> {
        match self.data.as_deref().unwrap_or("pong") {
            "crash" => fail!("`data: crash` asks for a failure"),
            data => Ok(Plan::new().with("ping", data)),
        }
    }
}
