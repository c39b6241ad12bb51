//! `debug`, `fail` and `assert`.

use moorline_template::{Marks, Value};

use super::{Answer, Request, Work};
use crate::{
    Status,
    fault::{Fault, Result},
    one_or_many,
    task::Keywords,
};

pub(super) fn debug(request: &Request) -> Result<Work> {
    let mut args = request.args_but(&["msg", "var"])?;
    let verbosity = args.take_number("verbosity")?.unwrap_or(0.0);
    args.finish()?;
    if verbosity > request.errand.run.options.verbosity.into() {
        return Ok(Answer { status: Status::Skipped, ..Answer::default() }
            .with("skipped_reason", "the run is not verbose enough")
            .into());
    }
    let render = |name: &str| -> Result<Option<Value>> {
        let rendered = request.written.get(name).map(|value| request.renderer.render(value)).transpose()?;
        Ok(rendered.filter(|value| !matches!(value, Value::Omit)))
    };
    let shown = Answer { is_always_shown: true, ..Answer::default() };
    Ok(Work::Done(match (render("msg")?, expression(request)?) {
        (Some(_), Some(_)) => return Err(Fault::failed("give `msg` or `var`, not both")),
        (message, None) => shown.with("msg", message.unwrap_or_else(|| "Hello world!".into())),
        (None, Some(expression)) => shown.with(&expression, request.renderer.show(&expression)?),
    }))
}

fn expression(request: &Request) -> Result<Option<String>> {
    let Some(written) = request.written.get("var") else { return Ok(None) };
    let own = request.renderer.unmarked();
    let rendered = own.render(written);
    request.renderer.mark(own.marks());
    match rendered? {
        Value::Omit | Value::Null => Ok(None),
        // Text from a host may name a variable, which only reads; it may not call anything.
        Value::Text(text) if own.marks().contains(Marks::UNTRUSTED) && text.contains(['(', '|']) => {
            Err(Fault::failed("`var` is untrusted text, which is never evaluated as an expression"))
        }
        other => Ok(Some(other.to_string())),
    }
}

pub(super) fn fail(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let message = args.take("msg").unwrap_or_else(|| "Failed as requested from task".into());
    args.finish()?;
    Ok(Answer { status: Status::Failed, ..Answer::default() }.with("msg", message).into())
}

pub(super) fn assert(request: &Request) -> Result<Work> {
    let mut args = request.args_but(&["that"])?;
    let (on_failure, on_success) = (args.take("fail_msg").or(args.take("msg")), args.take("success_msg"));
    let is_always_shown = !args.take_flag("quiet")?.unwrap_or(false);
    args.finish()?;
    let written = request.written.get("that").ok_or_else(|| Fault::failed("`that` is required"))?;
    // One template may give the whole list of conditions.
    let listed =
        matches!(written, Value::Template(template) if template.source().trim_start().starts_with("{{"));
    let own = request.renderer.unmarked();
    let listed = listed.then(|| own.render(written).ok()).flatten().filter(|value| value.as_list().is_some());
    request.renderer.mark(own.marks());
    let conditions = match (&listed, written) {
        (Some(listed), _) => {
            one_or_many(listed).iter().map(|it| it.clone().with_marks(own.marks())).collect()
        }
        (None, Value::Marked(marked)) => {
            one_or_many(written).iter().map(|it| it.clone().with_marks(marked.marks)).collect()
        }
        (None, _) => one_or_many(written).to_vec(),
    };
    let keywords = Keywords { context: &request.errand.task.context, renderer: request.renderer };
    let answer = Answer { is_always_shown, ..Answer::default() };
    Ok(Work::Done(match keywords.first_false(&conditions)? {
        None => answer.with("msg", on_success.unwrap_or_else(|| "All assertions passed".into())),
        Some(condition) => Answer { status: Status::Failed, ..answer }
            .with("evaluated_to", false)
            .with("assertion", Value::from_json(condition.to_json()))
            .with("msg", on_failure.unwrap_or_else(|| "Assertion failed".into())),
    }))
}
