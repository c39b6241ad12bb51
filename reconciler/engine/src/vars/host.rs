//! The variables that a host gains during a run.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use moorline_project::{HashBehaviour, merge_vars};
use moorline_template::{Key, Map, Marks, Text, Unknown, Value};

use crate::effects::{Author, Change};

/// They differ from one gathering to the next on a host that nobody touches.
const VOLATILE_FACTS: [&str; 7] =
    ["date_time", "loadavg", "memfree_mb", "memory_mb", "mounts", "swapfree_mb", "uptime_seconds"];

/// The steady facts of the subset `hardware`: whole names, and how the others start.
const HARDWARE_FACTS: [&str; 8] = [
    "device_links",
    "devices",
    "flags",
    "form_factor",
    "lvm",
    "memtotal_mb",
    "swaptotal_mb",
    "system_vendor",
];
const HARDWARE_STARTS: [&str; 5] = ["bios_", "board_", "chassis_", "processor", "product_"];

#[derive(Clone, Debug, Default)]
pub(super) struct HostVars {
    /// Under the names that modules gave them.
    pub facts: Arc<Map>,
    pub missing_facts: Option<Arc<Unknown>>,
    /// The value of `ansible_facts`.
    namespace: OnceLock<Value>,
    pub included: Map,
    pub set: IndexMap<Text, (Value, Author)>,
}

impl HostVars {
    pub fn apply(&mut self, change: &Change, author: &Author, behaviour: HashBehaviour) {
        match change {
            Change::Set(name, value) => {
                self.set.insert(name.clone(), (value.clone(), author.clone()));
            }
            Change::Include(vars) => merge_vars(&mut self.included, vars, behaviour),
            Change::Facts(facts) => {
                if self.facts.is_empty() {
                    self.facts = facts.clone();
                } else {
                    merge_vars(Arc::make_mut(&mut self.facts), facts, behaviour);
                }
                self.namespace.take();
            }
            Change::FactsUnknown(unknown) => self.missing_facts = Some(unknown.clone()),
            Change::ClearFacts => {
                *self = Self {
                    included: std::mem::take(&mut self.included),
                    set: std::mem::take(&mut self.set),
                    ..Self::default()
                }
            }
            Change::AddHost { .. } | Change::Group { .. } | Change::Statistics { .. } => {}
        }
    }

    pub fn namespace(&self) -> Value {
        let entry = |(name, value): (&Key, &Value)| {
            let name = name.to_string();
            let short =
                if name == "ansible_local" { &name } else { name.strip_prefix("ansible_").unwrap_or(&name) };
            (Key::from(short), value.clone().with_marks(marks_of_fact(short)))
        };
        let build =
            || Value::from(self.facts.iter().map(entry).collect::<Map>()).with_marks(Marks::UNTRUSTED);
        self.namespace.get_or_init(build).clone()
    }

    /// A fact as a variable of its own. A host never gets to say how it is reached.
    pub fn fact(&self, name: &str) -> Option<Value> {
        let value = self.facts.get(name).filter(|_| !is_setting(name))?;
        Some(value.clone().with_marks(Marks::UNTRUSTED | marks_of_fact(name.trim_start_matches("ansible_"))))
    }
}

/// The marks that reading a fact gives, by its name without `ansible_`.
pub fn marks_of_fact(fact: &str) -> Marks {
    let marks = match fact {
        "env" => Marks::HOST_ENVIRONMENT,
        // A disk's serial number is also in the names of its links.
        "devices" | "device_links" | "product_uuid" => Marks::HOST_SERIALS,
        _ if fact.ends_with("_serial") => Marks::HOST_SERIALS,
        _ if VOLATILE_FACTS.contains(&fact) => Marks::VOLATILE,
        _ => Marks::empty(),
    };
    if is_hardware(fact) { marks | Marks::HOST_HARDWARE } else { marks }
}

pub(crate) fn is_volatile(fact: &str) -> bool {
    VOLATILE_FACTS.contains(&fact.trim_start_matches("ansible_"))
}

pub(crate) fn is_hardware(fact: &str) -> bool {
    let fact = fact.trim_start_matches("ansible_");
    HARDWARE_FACTS.contains(&fact) || HARDWARE_STARTS.iter().any(|start| fact.starts_with(start))
}

/// Whether a variable says how to reach a host, or what to run there.
pub(crate) fn is_setting(name: &str) -> bool {
    const WHOLE: &str = "connection host port user password private_key private_key_file host_key_checking timeout \
        shell_executable shell_type executable remote_tmp pipelining async_dir managed";
    const STARTS: [&str; 7] = ["become", "sudo_", "su_", "doas_", "scp_", "sftp_", "paramiko_"];
    name.strip_prefix("ansible_").is_some_and(|rest| {
        (rest.starts_with("ssh_") && !rest.starts_with("ssh_host_key_") || rest == "ssh_host_key_checking")
            || rest.ends_with("_interpreter")
            || STARTS.iter().any(|start| rest.starts_with(start))
            || WHOLE.split(' ').any(|whole| whole == rest)
    })
}

/// Whether showing `value` unrendered would show a secret.
pub(crate) fn holds_secret(value: &Value) -> bool {
    match value {
        Value::Marked(marked) => marked.marks.contains(Marks::SECRET) || holds_secret(&marked.value),
        Value::List(items) => items.iter().any(holds_secret),
        Value::Map(map) => map.values().any(holds_secret),
        _ => false,
    }
}
