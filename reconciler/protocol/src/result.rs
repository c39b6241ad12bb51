//! A reply in the form that Ansible's modules and plugins give and take.

use serde_json::{Value, json};

use crate::{Diff, DiffSide, Effect, Fields, Reply, Status};

impl Reply {
    pub fn from_result(mut fields: Fields) -> Self {
        let mut flag = |name| fields.shift_remove(name).map(|value| is_true(&value));
        let (changed, failed, skipped) = (flag("changed"), flag("failed"), flag("skipped"));
        let bad_code = fields.get("rc").is_some_and(|rc| *rc != 0 && *rc != "0");
        let status = match (failed.unwrap_or(bad_code), skipped) {
            (true, _) => Status::Failed,
            (false, Some(true)) => Status::Skipped,
            (false, _) => Status::Done,
        };
        let mut many = |name| match fields.shift_remove(name) {
            Some(Value::Array(items)) => items,
            other => Vec::from_iter(other),
        };
        let warning = |warning: &Value| text(warning.pointer("/event/msg").unwrap_or(warning));
        let warnings = many("warnings").iter().map(warning).collect();
        let diffs = many("diff").iter().flat_map(diffs).collect();
        // `invocation` repeats the arguments, secret ones too.
        let dropped = ["invocation", "exception", "deprecations", "unreachable"];
        fields.retain(|name, _| !dropped.contains(&name.as_str()) && !name.starts_with("_ansible_"));
        Self {
            status,
            effect: (changed == Some(true)).then_some(Effect::Difference),
            fields,
            diffs,
            warnings,
            referral: None,
        }
    }

    pub fn into_result(self) -> Fields {
        let mut result = Fields::from_iter([("changed".to_owned(), self.changed().into())]);
        match self.status {
            Status::Done => result.insert("failed".to_owned(), false.into()),
            Status::Failed => result.insert("failed".to_owned(), true.into()),
            Status::Skipped => result.insert("skipped".to_owned(), true.into()),
        };
        if let Some(diff) = self.diffs.first() {
            let diff = match diff {
                Diff::Text { before, after } => json!({
                    "before": before.text, "before_header": before.header, "after": after.text, "after_header": after.header,
                }),
                Diff::Properties { before, after } => json!({"before": before, "after": after}),
                Diff::Note(note) => json!({"prepared": note}),
            };
            result.insert("diff".to_owned(), diff);
        }
        if !self.warnings.is_empty() {
            result.insert("warnings".to_owned(), self.warnings.into());
        }
        result.extend(self.fields.into_iter().map(Self::unpack));
        result
    }

    /// A field as it was before it was [packed](Self::PACKED), if it was.
    pub fn unpack((name, value): (String, Value)) -> (String, Value) {
        let unpacked =
            || Some((name.strip_suffix(Self::PACKED)?.into(), serde_json::from_str(value.as_str()?).ok()?));
        unpacked().unwrap_or((name, value))
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// As Python sees it.
fn is_true(value: &Value) -> bool {
    !["", "false", "False", "0", "0.0", "[]", "{}"].contains(&text(value).as_str())
}

fn diffs(diff: &Value) -> Vec<Diff> {
    let side =
        |name: &str| DiffSide { header: text(&diff[format!("{name}_header")]), text: text(&diff[name]) };
    let fields = |name: &str| diff[name].as_object().cloned().unwrap_or_default();
    let compared = match (&diff["before"], &diff["after"]) {
        (before, after) if before == after => None,
        (Value::Object(_), _) | (_, Value::Object(_)) => {
            Some(Diff::Properties { before: fields("before"), after: fields("after") })
        }
        _ => Some(Diff::Text { before: side("before"), after: side("after") }),
    };
    compared.into_iter().chain(diff["prepared"].as_str().map(|note| Diff::Note(note.to_owned()))).collect()
}
