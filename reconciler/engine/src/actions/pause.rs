//! `pause`.

use moorline_project::Diagnostic;
use moorline_protocol::Effect;

use super::{Answer, Request, Work};
use crate::{
    fault::{Fault, Result},
    task::seconds,
};

pub(super) fn prepare(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let (prompt, echo) = (args.take_text("prompt"), args.take_flag("echo")?.unwrap_or(true));
    let length = match (args.take_number("minutes")?, args.take_number("seconds")?) {
        (Some(_), Some(_)) => return Err(Fault::failed("give `minutes` or `seconds`, not both")),
        (minutes, count) => minutes.map(|minutes| minutes.trunc() * 60.0).or(count),
    };
    args.finish()?;
    if request.is_preview() && length.is_none() {
        return Ok(Answer::unpredictable(Effect::Unreported).into());
    }
    if !echo {
        request.renderer.mark(moorline_template::Marks::SECRET);
    }
    let (run, is_preview) = (request.errand.run.clone(), request.is_preview());
    Ok(Work::Here(Box::pin(async move {
        let start = jiff::ZonedDateTime::now();
        let mut typed = String::new();
        match length {
            Some(_) if is_preview => {}
            Some(count) => tokio::time::sleep(seconds(count.trunc().max(1.0))).await,
            None => match run
                .ask(format!("{}: ", prompt.as_deref().unwrap_or("Press enter to go on")), echo)
                .await
            {
                Some(answer) => typed = answer,
                None => {
                    run.warn(Diagnostic::new("`pause` does not wait for an answer, as there is no terminal"))
                }
            },
        }
        let stop = jiff::ZonedDateTime::now();
        let (taken, shown) = (start.duration_until(&stop), |time: &jiff::ZonedDateTime| {
            time.strftime("%F %T%.6f").to_string()
        });
        Ok(Answer::default()
            .with("rc", 0_i64)
            .with("stderr", "")
            .with("stdout", format!("Paused for {:.2} seconds", taken.as_secs_f64()))
            .with("start", shown(&start))
            .with("stop", shown(&stop))
            .with("delta", taken.as_secs())
            .with("echo", echo)
            .with("user_input", typed))
    })))
}
