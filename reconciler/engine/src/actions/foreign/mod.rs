//! Modules that are not native: ansible-core's other ones, a collection's, and the repository's own.

mod payload;
mod plugin;

use std::path::Path;

use moorline_project::{Diagnostic, playbook::Module};
use moorline_protocol::{Effect, Foreign, Offer, OfferKind};
use moorline_transport::{Content, Job};

pub(crate) use self::payload::Payloads;
use super::{Answer, Args, Request, Work};
use crate::{Project, fault::Result, task::Connection};

/// Those of ansible-core's modules that have neither a native twin nor a part on the controller.
const FROM_CORE: [&str; 10] = [
    "apt_key",
    "dpkg_selections",
    "expect",
    "iptables",
    "mount_facts",
    "pip",
    "rpm_key",
    "subversion",
    "sysvinit",
    "yum_repository",
];
/// ansible-core's modules of these names are only documentation, or need its action plugins.
const ONLY_NATIVE: [&str; 3] = ["package", "async_status", "setup"];

pub(super) fn check_support(module: &Module) -> moorline_project::Result<()> {
    if module.file.is_some()
        || module.action.is_some()
        || module.builtin().is_some_and(|name| FROM_CORE.contains(&name))
    {
        return Ok(());
    }
    Err(Diagnostic::new(format!("Moorline can't run the module `{}`", module.name))
        .hint("docs/modules.md lists those that it runs"))
}

/// The real module, if it knows the parameters that its native twin lacks, and there are some.
pub(super) fn twin_for<'a>(
    project: &Project,
    module: &Module,
    given: impl Iterator<Item = &'a str>,
) -> Option<Module> {
    let known = &project.native.get(&*module.name)?.parameters;
    let lacking: Vec<_> = given.filter(|it| !known.contains(it)).collect();
    if lacking.is_empty() || module.builtin().is_some_and(|name| ONLY_NATIVE.contains(&name)) {
        return None;
    }
    let (collection, name) = module.name.rsplit_once('.')?;
    let inside = Path::new(&collection.replace('.', "/")).join(format!("plugins/modules/{name}.py"));
    let in_collection = || {
        project.loader.modules.collection_roots().iter().map(|root| root.join(&inside)).find(|it| it.exists())
    };
    let file = if module.builtin().is_some() { None } else { Some(in_collection()?) };
    let twin = Module { file, ..module.clone() };
    let source = std::fs::read_to_string(project.payloads.source_of(project, &twin).ok()?).ok()?;
    let documents = |name: &&str| source.lines().any(|line| line.trim().strip_suffix(':') == Some(name));
    lacking.iter().all(documents).then_some(twin)
}

pub(super) fn prepare(request: &Request, module: &Module, args: Args) -> Result<Work> {
    let project = request.project();
    if (module.file.is_some() || module.action.is_some()) && !project.lookups.run_commands {
        let reason = "the repository's code runs only once its revision is cleared";
        return Ok(Answer::unpredictable(Effect::Unreported).with("msg", reason).into());
    }
    match &module.action {
        Some(name) => plugin::prepare(request, name, args),
        None => {
            wrap(project, module, request.job("", args)?, Connection::python(request.target)?).map(Work::Call)
        }
    }
}

/// Makes a job with the module's own arguments into one that runs its code.
fn wrap(project: &Project, module: &Module, mut job: Job, interpreter: Option<String>) -> Result<Job> {
    let payload = project.payloads.of(project, module)?;
    job.call.module = Foreign::MODULE.into();
    let foreign = Foreign {
        name: module.name.trim_start_matches("ansible.legacy.").to_owned(),
        style: payload.style,
        entry: payload.entry.clone(),
        interpreter,
        args: std::mem::take(&mut job.call.args),
    };
    job.call.args = serde_json::json!(foreign).as_object_mut().map(std::mem::take).unwrap_or_default();
    for bundle in &payload.bundles {
        let kind = OfferKind::File { sha1: bundle.sha1.clone(), size: bundle.bytes.len() as u64 };
        job.call.offers.push(Offer { path: String::new(), kind, mode: 0o600 });
        job.contents.insert(bundle.sha1.clone(), Content::Bytes(bundle.bytes.clone()));
    }
    Ok(job)
}
