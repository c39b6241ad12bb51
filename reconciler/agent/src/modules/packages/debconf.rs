//! `debconf`: the answer to a package's question.

use std::collections::BTreeSet;

use moorline_protocol::Fields;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::args::python_text;
use crate::files::lines::one_line;
use crate::{Change, Depth, Host, Listing, Module, Plan, Program, Result, Watched, fail, register};

register!(Listing::of::<Debconf>("ansible.builtin.debconf", &[]));

const TYPES: [&str; 10] =
    ["boolean", "error", "multiselect", "note", "password", "seen", "select", "string", "text", "title"];
const CONCEALED: &str = "(password omitted)";

#[derive(Deserialize)]
pub struct Debconf {
    #[serde(alias = "pkg")]
    name: String,
    #[serde(alias = "selection", alias = "setting")]
    question: Option<String>,
    vtype: Option<String>,
    #[serde(alias = "answer")]
    value: Option<Value>,
    #[serde(default)]
    unseen: bool,
}

impl Module for Debconf {
    fn plan(self, host: &Host) -> Result<Plan> {
        let listing = host.query(Program::new("debconf-show").args(["--", &self.name]))?.stdout;
        let mut answers: Fields =
            listing.lines().filter_map(answer).map(|(key, it)| (key.into(), it.into())).collect();
        let plan = Plan::new().with("msg", "").with("current", answers.clone());
        let (question, vtype, value) = match (&self.question, self.vtype.as_deref(), &self.value) {
            (None, None, None) => return Ok(plan),
            (Some(question), Some(vtype), Some(value)) if TYPES.contains(&vtype) => (question, vtype, value),
            (Some(_), Some(vtype), Some(_)) => fail!("`vtype`: `{vtype}` is not one of {}", TYPES.join(", ")),
            _ => fail!("`question`, `vtype` and `value` go together"),
        };
        let text = match value {
            Value::Array(choices) => choices.iter().map(python_text).collect::<Vec<_>>().join(", "),
            other if matches!(vtype, "boolean" | "seen") => python_text(other).to_lowercase(),
            other => python_text(other),
        };
        let selection = format!("{} {question} {vtype} {text}", self.name);
        one_line("value", &selection)?;
        let stored = match vtype {
            "password" => stored_password(host, question)?,
            "seen" => {
                Some(listing.lines().any(|line| line.starts_with(&format!("* {question}:"))).to_string())
            }
            _ => answers.get(question).map(python_text),
        };
        let choices = |text: &str| text.split(", ").map(str::to_owned).collect::<BTreeSet<_>>();
        if stored
            .as_ref()
            .is_some_and(|it| it == text.trim() || (value.is_array() && choices(it) == choices(&text)))
        {
            return Ok(plan);
        }
        let shown = if vtype == "password" { CONCEALED } else { &text };
        let old = answers.entry(question).or_insert("".into()).clone();
        let mut plan = plan.with("current", json!({question: shown})).with("previous", answers);
        let set = Program::new("debconf-set-selections").flag("-u", self.unseen).input(selection + "\n");
        plan.push(Change::run(set).property(question, old, shown));
        Ok(plan)
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of(["/var/cache/debconf/config.dat"])
    }
}

fn answer(line: &str) -> Option<(&str, &str)> {
    line.trim_start_matches(['*', ' ']).split_once(':').map(|(question, answer)| (question, answer.trim()))
}

/// `debconf-show` won't tell, and `debconf-communicate` would take the lock and write.
fn stored_password(host: &Host, question: &str) -> Result<Option<String>> {
    let database = host.read_text("/var/cache/debconf/passwords.dat")?.unwrap_or_default();
    let entry = database
        .split("\n\n")
        .find(|entry| entry.lines().any(|it| it.strip_prefix("Name: ") == Some(question)));
    Ok(entry.map(|entry| {
        entry.lines().find_map(|line| line.strip_prefix("Value: ")).unwrap_or_default().to_owned()
    }))
}
