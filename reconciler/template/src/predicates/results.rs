//! Tests of a task's registered result.

use crate::{Result, args::Args, builtins::Table, py::Py};

pub const TESTS: Table = &[
    ("change", is_changed),
    ("changed", is_changed),
    ("failed", |result, _| says(result, "failed", true)),
    ("failure", |result, _| says(result, "failed", true)),
    ("finished", |result, _| has_reached(result, "finished")),
    ("reachable", |result, _| says(result, "unreachable", false)),
    ("skip", |result, _| says(result, "skipped", true)),
    ("skipped", |result, _| says(result, "skipped", true)),
    ("started", |result, _| has_reached(result, "started")),
    ("succeeded", |result, _| says(result, "failed", false)),
    ("success", |result, _| says(result, "failed", false)),
    ("successful", |result, _| says(result, "failed", false)),
    ("timedout", is_timed_out),
    ("unreachable", |result, _| says(result, "unreachable", true)),
];

fn field(result: &Py, name: &str) -> Result<Option<Py>> {
    match result {
        Py::Dict(fields) => Ok(fields.get(&name.into())),
        other => Err(other.mismatch("the result of a task")),
    }
}

fn flag(result: &Py, name: &str) -> Result<Option<bool>> {
    field(result, name)?.map(|value| value.is_true()).transpose()
}

fn says(result: &Py, name: &str, wanted: bool) -> Result<Py> {
    Ok((flag(result, name)?.unwrap_or(false) == wanted).into())
}

/// A task that was not asynchronous has both started and finished.
fn has_reached(result: &Py, stage: &str) -> Result<Py> {
    Ok(flag(result, stage)?.unwrap_or(true).into())
}

fn is_changed(result: &Py, _: &Args) -> Result<Py> {
    let mut is_changed = flag(result, "changed")?;
    if let (None, Some(Py::List(items))) = (is_changed, field(result, "results")?) {
        for item in items.items()?.iter().filter(|item| matches!(item, Py::Dict(_) | Py::Failure(_))) {
            is_changed = is_changed.max(flag(item, "changed")?);
        }
    }
    Ok(is_changed.unwrap_or(false).into())
}

fn is_timed_out(result: &Py, _: &Args) -> Result<Py> {
    match field(result, "timedout")? {
        Some(details) if details.is_true()? => says(&details, "period", true),
        _ => Ok(false.into()),
    }
}
