//! Runs a module. This is the only place that knows the mode.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use moorline_protocol::{Call, Contents, Foreign, Mode, Reply, Status};

use crate::apply::Applier;
use crate::registry::{Listing, find};
use crate::{Failure, Host, Plan, Result, diff, fail, files, foreign, job};

/// Runs one call, pulling offered files from `contents` if they are needed.
pub fn execute(call: &Call, contents: &mut dyn Contents) -> Reply {
    let name = call.module.as_str();
    match find(name) {
        _ if call.background => job::start(call, contents),
        None if name == Foreign::MODULE => foreign::execute(call, contents),
        Some(listing) => execute_native(listing, call, contents),
        None => Reply::failed(format!("the agent has no module `{name}`")),
    }
}

fn execute_native(listing: &Listing, call: &Call, contents: &mut dyn Contents) -> Reply {
    let mut reply = Reply::default();
    let host = Host::new(call);
    let outcome = catch_unwind(AssertUnwindSafe(|| run(listing, call, &host, contents, &mut reply)))
        .unwrap_or_else(|_| fail!("`{}` stopped on an internal error; please report this", listing.name));
    if let Err(Failure { message, fields, referral }) = outcome {
        reply.status = Status::Failed;
        reply.referral = referral.filter(|_| reply.effect.is_none());
        reply.fields.extend(*fields);
        reply.fields.insert("msg".to_owned(), message.into());
    }
    if let Some(path) = ["path", "dest"].iter().find_map(|name| reply.fields.get(*name)?.as_str()) {
        reply.fields.extend(files::describe(&host, Path::new(path)));
    }
    reply
}

fn run(
    listing: &Listing,
    call: &Call,
    host: &Host,
    contents: &mut dyn Contents,
    reply: &mut Reply,
) -> Result<()> {
    let mut applier = Applier::new(host, contents);
    let mut plan = (listing.plan)(call, host)?;
    loop {
        if let Some(reader) = plan.offer_reader.take() {
            applier.stage_offers()?;
            plan = reader(host)?;
        }
        if let Some(forecast) = plan.forecast.take().filter(|_| call.mode == Mode::Check) {
            plan = forecast(host)?;
        }
        if let Some(relayed) = plan.relayed {
            *reply = *relayed;
            return Ok(());
        }
        if call.tentative && (!plan.changes.is_empty() || plan.unpredictable || plan.foretold.is_some()) {
            reply.status = Status::Skipped;
            return Ok(());
        }
        if plan.overrules {
            reply.effect = None;
            reply.diffs.clear();
        }
        reply.fields.append(&mut plan.fields);
        reply.warnings.append(&mut plan.warnings);
        if call.diff {
            for change in &mut plan.changes {
                reply.diffs.extend(diff::of(change, &mut applier)?);
            }
        }
        if call.mode == Mode::Check {
            predict(&plan, reply);
            return Ok(());
        }
        if let Some(reason) = obstacle(&plan) {
            fail!("{reason}");
        }
        for change in plan.changes {
            applier.apply(change.operation)?;
            reply.effect = reply.effect.max(Some(change.effect));
        }
        let applied = applier.finish()?;
        if let Some(backup) = applied.backups.last() {
            reply.fields.insert("backup_file".to_owned(), files::text(backup).into());
        }
        match plan.sequel {
            Some(sequel) => plan = sequel(host, applied)?,
            None => return Ok(()),
        }
    }
}

fn predict(plan: &Plan, reply: &mut Reply) {
    reply.effect = plan.changes.iter().map(|change| change.effect).max().max(plan.foretold);
    let warning = |reason| format!("{reason}; a real run fails here unless an earlier task sees to that");
    reply.warnings.extend(obstacle(plan).map(warning));
    if plan.unpredictable {
        reply.status = Status::Skipped;
    }
}

fn obstacle(plan: &Plan) -> Option<&str> {
    plan.changes.iter().find_map(|change| change.operation.obstacle())
}
