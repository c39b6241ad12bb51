//! Reads what a foreign module printed.

use moorline_protocol::{Diff, DiffSide, Effect, Fields, Reply, Status};
use serde_json::Value;

use crate::args::python_text;
use crate::{Failure, Output, Result};

pub(super) fn read(name: &str, output: &Output) -> Result<Reply> {
    let Some(mut fields) = first_object(&output.stdout) else {
        let why = output.complaint().lines().next_back().unwrap_or("it printed nothing");
        let failure = Failure::new(format!("`{name}` gave no result: {why}")).with("rc", output.rc);
        return Err(failure.with("module_stdout", &*output.stdout).with("module_stderr", &*output.stderr));
    };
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
    let warning = |warning: &Value| python_text(warning.pointer("/event/msg").unwrap_or(warning));
    let warnings = many("warnings").iter().map(warning).collect();
    let diffs = many("diff").iter().flat_map(diffs).collect();
    // `invocation` repeats the arguments, secret ones too.
    let dropped = ["invocation", "exception", "deprecations", "unreachable"];
    fields.retain(|name, _| !dropped.contains(&name.as_str()) && !name.starts_with("_ansible_"));
    Ok(Reply {
        status,
        effect: (changed == Some(true)).then_some(Effect::Difference),
        fields,
        diffs,
        warnings,
    })
}

/// There may be other text before and after it.
fn first_object(text: &str) -> Option<Fields> {
    let mut starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.find_map(|start| serde_json::Deserializer::from_str(&text[start..]).into_iter().next()?.ok())
}

/// As Python sees it.
fn is_true(value: &Value) -> bool {
    !["", "False", "0", "0.0", "[]", "{}"].contains(&python_text(value).as_str())
}

fn diffs(diff: &Value) -> Vec<Diff> {
    let side = |name: &str| DiffSide {
        header: python_text(&diff[format!("{name}_header")]),
        text: python_text(&diff[name]),
    };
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
