//! What a piece of work gave, before the task's conditions judge it.

use moorline_project::playbook::Keyword;
use moorline_protocol::{Diff, Effect, Referral, Reply};
use moorline_template::{Map, Value};

use crate::{Status, effects::Change, map, task::Inclusion};

const NO_TRACEBACK: &str = "(no traceback)";

#[derive(Debug, Default)]
pub(crate) struct Answer {
    pub status: Status,
    pub changed: bool,
    /// What the change means for the host, if one was made or predicted there.
    pub effect: Option<Effect>,
    pub fields: Map,
    pub diffs: Vec<Diff>,
    pub warnings: Vec<String>,
    /// To the host's variables or the inventory. A host's own facts are `ansible_facts` in `fields`.
    pub changes: Vec<Change>,
    pub inclusion: Option<Inclusion>,
    pub referral: Option<Referral>,
    pub is_always_shown: bool,
    /// The task's `when` is false.
    pub is_excused: bool,
}

impl Answer {
    pub fn failed(message: impl Into<String>) -> Self {
        Self { status: Status::Failed, ..Self::default() }.with("msg", message.into())
    }

    /// Check mode leaves out work that would have had `effect`.
    pub fn unpredictable(effect: Effect) -> Self {
        Self { status: Status::Skipped, effect: Some(effect), ..Self::default() }
    }

    /// Whether check mode left the work out, and not a guard such as `creates`.
    pub fn is_unknown(&self) -> bool {
        self.status == Status::Skipped && !self.fields.contains_key("skipped")
    }

    pub fn excused(condition: Value) -> Self {
        let condition = Value::from_json(condition.to_json());
        let skipped = Self { status: Status::Skipped, is_excused: true, ..Self::default() };
        skipped.with("skip_reason", "Conditional result was False").with("false_condition", condition)
    }

    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(name.into(), value.into());
        self
    }

    /// Applies the verdict of `changed_when` or `failed_when`.
    pub fn overrule(&mut self, keyword: Keyword, holds: bool) {
        if keyword == Keyword::ChangedWhen {
            self.changed = holds;
        } else {
            self.suppress_failure(keyword.name());
            self.status = if holds { Status::Failed } else { Status::Ok };
        }
        self.fields.insert(format!("{}_result", keyword.name()).into(), holds.into());
    }

    /// Notes that `keyword` decides the outcome, in place of a failure that there may be.
    pub fn suppress_failure(&mut self, keyword: &str) {
        if self.status == Status::Failed {
            self.fields.insert(format!("{keyword}_suppressed_exception").into(), NO_TRACEBACK.into());
        }
    }

    /// Records that the failure in `msg` is that of evaluating `keyword`.
    pub fn blame(&mut self, keyword: &str) {
        let message = self.fields.get("msg").cloned().unwrap_or_default();
        self.fields.insert(format!("{keyword}_result").into(), message);
    }

    /// What `register` sees.
    pub fn result(&self) -> Map {
        let mut result =
            map([("changed", self.changed.into()), ("failed", (self.status == Status::Failed).into())]);
        result.extend(self.fields.iter().map(|(name, value)| (name.clone(), value.clone())));
        match self.status {
            Status::Skipped => result.insert("skipped".into(), true.into()),
            Status::Unreachable => result.insert("unreachable".into(), true.into()),
            Status::Failed if !result.contains_key("exception") => {
                result.insert("exception".into(), NO_TRACEBACK.into())
            }
            Status::Ok | Status::Failed => None,
        };
        result
    }
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        let status = match reply.status {
            _ if reply.fields.get("skipped").is_some_and(|skipped| *skipped == true) => Status::Skipped,
            moorline_protocol::Status::Done => Status::Ok,
            moorline_protocol::Status::Skipped => Status::Skipped,
            moorline_protocol::Status::Failed => Status::Failed,
        };
        let changed = reply.changed();
        let fields = reply.fields.into_iter().map(Reply::unpack);
        let mut fields: Map = fields.map(|(name, value)| (name.into(), Value::from_json(value))).collect();
        for (stream, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
            if let Some(text) =
                fields.get(stream).and_then(Value::as_str).filter(|_| !fields.contains_key(lines))
            {
                let split = split_lines(text);
                fields.insert(lines.into(), split);
            }
        }
        Self {
            status,
            changed,
            effect: reply.effect,
            fields,
            diffs: reply.diffs,
            warnings: reply.warnings,
            referral: reply.referral,
            ..Self::default()
        }
    }
}

fn split_lines(text: &str) -> Value {
    text.replace("\r\n", "\n").split_terminator(Reply::LINE_ENDS).collect()
}
