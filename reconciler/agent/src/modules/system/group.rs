//! `group`: a group of users.

use serde::Deserialize;

use crate::files::edit::Presence;
use crate::{Change, Depth, Host, Listing, Module, Plan, Program, Result, Watched, fail, host, register};

register!(Listing::of::<Group>("ansible.builtin.group", &[]));

#[derive(Clone, Deserialize)]
pub struct Group {
    name: String,
    #[serde(default)]
    state: Presence,
    gid: Option<u32>,
    gid_min: Option<u32>,
    gid_max: Option<u32>,
    #[serde(default)]
    system: bool,
    #[serde(default)]
    local: bool,
    #[serde(default)]
    non_unique: bool,
    #[serde(default)]
    force: bool,
}

impl Module for Group {
    fn plan(self, host: &Host) -> Result<Plan> {
        if self.non_unique && self.gid.is_none() {
            fail!("`non_unique` needs `gid`");
        }
        let found = self.observe(host)?;
        let mut plan = self.describe(found.as_ref());
        let Some(change) = self.change(found.as_ref()) else { return Ok(plan) };
        host.need_shadow_tools()?;
        plan.fields.retain(|name, _| name == "name" || name == "state");
        plan.push(change);
        Ok(plan.then(move |host, _| Ok(self.describe(self.observe(host)?.as_ref()))))
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of(["/etc/group"])
    }
}

impl Group {
    fn observe(&self, host: &Host) -> Result<Option<host::Group>> {
        if self.local {
            return Ok(host.local_entry("/etc/group", &self.name)?.as_deref().and_then(host::Group::parse));
        }
        host.group(&self.name)
    }

    fn change(&self, found: Option<&host::Group>) -> Option<Change> {
        let run = |program: Program| Change::run(program.args(["--", &self.name]));
        let numbered = |tool| Program::new(tool).option("-g", self.gid).flag("-o", self.non_unique);
        match (self.state, found) {
            (Presence::Absent, None) => None,
            (Presence::Absent, Some(_)) => Some(
                run(Program::new("groupdel").flag("-f", self.force)).property("state", "present", "absent"),
            ),
            (Presence::Present, None) => {
                let add = numbered("groupadd")
                    .flag("-r", self.system)
                    .option("-K", self.gid_min.map(|gid| format!("GID_MIN={gid}")))
                    .option("-K", self.gid_max.map(|gid| format!("GID_MAX={gid}")));
                Some(run(add).property("state", "absent", "present"))
            }
            (Presence::Present, Some(group)) => {
                let gid = self.gid.filter(|gid| *gid != group.gid)?;
                Some(run(numbered("groupmod")).property("gid", group.gid, gid))
            }
        }
    }

    fn describe(&self, found: Option<&host::Group>) -> Plan {
        let plan = Plan::new().with("name", &*self.name).with("state", self.state.word());
        match found {
            Some(group) => plan.with("system", self.system).with("gid", group.gid),
            None => plan,
        }
    }
}
