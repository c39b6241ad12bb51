//! `getent`: one of the name service's databases, as a fact.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::args::yes;
use crate::{Host, Listing, Module, Plan, Program, Result, fail, register};

register!(Listing::of::<Getent>("ansible.builtin.getent", &[]));

/// Playbooks test for these words.
const NOT_FOUND: &str = "One or more supplied key could not be found in the database.";

#[derive(Deserialize)]
pub struct Getent {
    database: String,
    key: Option<String>,
    service: Option<String>,
    split: Option<String>,
    #[serde(default = "yes")]
    fail_key: bool,
}

impl Module for Getent {
    fn plan(self, host: &Host) -> Result<Plan> {
        let database = self.database.as_str();
        let getent = Program::new("getent").option("-s", self.service.as_ref()).args(["--", database]);
        let output = host.query(getent.args(&self.key).unchecked())?;
        let usual = matches!(database, "passwd" | "shadow" | "group" | "gshadow").then_some(":");
        let (plan, entries) = match output.rc {
            0 => (Plan::new(), entries(&output.stdout, self.split.as_deref().or(usual))),
            2 if self.fail_key => fail!("{NOT_FOUND}"),
            2 => (Plan::new().with("msg", NOT_FOUND), json!({self.key.unwrap_or_default(): null})),
            3 => fail!("the database `{database}` can't be listed; give a `key`"),
            _ => fail!("can't read the database `{database}`: {}", output.complaint()),
        };
        Ok(plan.with("ansible_facts", json!({format!("getent_{database}"): entries})))
    }
}

/// A key that comes more than once gets a list of its records.
fn entries(listing: &str, separator: Option<&str>) -> Value {
    let mut records = IndexMap::<_, Vec<_>>::new();
    for line in listing.lines() {
        let columns: Vec<_> =
            separator.map_or_else(|| line.split_whitespace().collect(), |it| line.split(it).collect());
        if let Some((key, rest)) = columns.split_first() {
            records.entry(*key).or_default().push(json!(rest));
        }
    }
    records
        .into_iter()
        .map(|(key, mut all)| (key, if all.len() == 1 { all.remove(0) } else { all.into() }))
        .collect()
}
