//! `setup`: gathers facts.

use std::path::Path;
use std::time::Duration;

use moorline_pyregex::wildcard;
use serde::Deserialize;

use crate::facts::{self, Request};
use crate::{Host, HostPath, Listing, Module, Plan, Result, register};

register!(Listing::of::<Setup>("ansible.builtin.setup", &[]));

#[derive(Deserialize)]
pub struct Setup {
    gather_subset: Option<Vec<String>>,
    gather_timeout: Option<u64>,
    #[serde(default)]
    filter: Vec<String>,
    fact_path: Option<HostPath>,
}

impl Module for Setup {
    fn plan(self, host: &Host) -> Result<Plan> {
        let subsets = self.gather_subset.filter(|it| !it.is_empty()).unwrap_or_else(|| vec!["all".into()]);
        let request = Request {
            subsets: &subsets,
            timeout: Duration::from_secs(self.gather_timeout.filter(|it| *it > 0).unwrap_or(10).min(86_400)),
            local_folder: self.fact_path.as_deref().unwrap_or(Path::new("/etc/ansible/facts.d")),
        };
        let mut plan = Plan::new();
        let mut facts = facts::gather(host, &request, &mut plan.warnings)?;
        facts.insert("gather_subset".into(), subsets.into());
        facts.insert("module_setup".into(), true.into());
        if !self.filter.is_empty() {
            facts.retain(|name, _| self.filter.iter().any(|pattern| selects(pattern, name)));
        }
        Ok(plan.with("ansible_facts", facts))
    }
}

fn selects(pattern: &str, name: &str) -> bool {
    wildcard(pattern).matches(name) || wildcard(pattern).matches(name.trim_start_matches("ansible_"))
}
