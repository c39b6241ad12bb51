//! Runs a module. This is the only place that knows the mode.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use moorline_protocol::{Call, Contents, Foreign, Mode, ModuleInfo, Reach, Reply, Status};

use crate::apply::Applier;
use crate::modules::MODULES;
use crate::{Failure, Host, Module, Plan, Result, Watched, args, diff, fail, files, foreign, job};

/// A line of the registry.
pub(crate) struct Entry {
    name: &'static str,
    aliases: &'static [&'static str],
    reach: Reach,
    parameters: fn() -> Vec<&'static str>,
    plan: fn(&Call, &Host) -> Result<Plan>,
    watched: fn(&Call, &Host) -> Result<Watched>,
}

impl Entry {
    pub const fn reaching(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }
}

pub(crate) const fn module<M: Module>(name: &'static str, aliases: &'static [&'static str]) -> Entry {
    Entry {
        name,
        aliases,
        reach: Reach::Never,
        parameters: args::parameters::<M>,
        plan: |call, host| args::read::<M>(&call.module, &call.args, host)?.plan(host),
        watched: |call, host| Ok(args::read::<M>(&call.module, &call.args, host)?.watched(host)),
    }
}

/// A module that hands its arguments on to whichever other one suits the host.
pub(crate) trait Dispatcher {
    fn parameters() -> Vec<&'static str>;
    fn plan(call: &Call, host: &Host) -> Result<Plan>;
    fn watched(call: &Call, host: &Host) -> Watched;
}

pub(crate) const fn dispatcher<D: Dispatcher>(name: &'static str) -> Entry {
    Entry {
        name,
        aliases: &[],
        reach: Reach::Never,
        parameters: D::parameters,
        plan: D::plan,
        watched: |call, host| Ok(D::watched(call, host)),
    }
}

fn find(name: &str) -> Option<&'static Entry> {
    MODULES.iter().find(|entry| entry.name == name || entry.aliases.contains(&name))
}

/// Nothing for a module that is not native, or for arguments that the call itself will refuse.
pub(crate) fn watched(call: &Call, host: &Host) -> Watched {
    find(&call.module).and_then(|entry| (entry.watched)(call, host).ok()).unwrap_or_default()
}

/// The native modules.
pub fn catalog() -> Vec<ModuleInfo> {
    let info = |entry: &Entry| ModuleInfo {
        name: entry.name,
        aliases: entry.aliases,
        reach: entry.reach,
        parameters: (entry.parameters)(),
    };
    MODULES.iter().map(info).collect()
}

/// Runs one call, pulling offered files from `contents` if they are needed.
pub fn execute(call: &Call, contents: &mut dyn Contents) -> Reply {
    let name = call.module.as_str();
    match find(name) {
        _ if call.background => job::start(call, contents),
        None if name == Foreign::MODULE => foreign::execute(call, contents),
        Some(entry) => execute_entry(entry, call, contents),
        None => Reply::failed(format!("the agent has no module `{name}`")),
    }
}

fn execute_entry(entry: &Entry, call: &Call, contents: &mut dyn Contents) -> Reply {
    let mut reply = Reply::default();
    let host = Host::new(call);
    let outcome = catch_unwind(AssertUnwindSafe(|| run(entry, call, &host, contents, &mut reply)))
        .unwrap_or_else(|_| fail!("`{}` stopped on an internal error; please report this", entry.name));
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
    entry: &Entry,
    call: &Call,
    host: &Host,
    contents: &mut dyn Contents,
    reply: &mut Reply,
) -> Result<()> {
    let mut applier = Applier::new(host, contents);
    let mut plan = (entry.plan)(call, host)?;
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
