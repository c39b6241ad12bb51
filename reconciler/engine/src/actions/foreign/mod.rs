//! Modules that are not native: ansible-core's other ones, a collection's, and the repository's own.

mod payload;
mod plugin;

use std::path::Path;

use moorline_project::{Diagnostic, playbook::Module};
use moorline_protocol::{Effect, Foreign, Offer, OfferKind, Referral};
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
    let twin = (!lacking.is_empty()).then(|| twin_of(project, module))??;
    let source = std::fs::read_to_string(project.payloads.source_of(project, &twin).ok()?).ok()?;
    let documents = |name: &&str| source.lines().any(|line| line.trim().strip_suffix(':') == Some(name));
    lacking.iter().all(documents).then_some(twin)
}

fn twin_of(project: &Project, module: &Module) -> Option<Module> {
    if let Some(name) = module.builtin() {
        return (!ONLY_NATIVE.contains(&name)).then(|| module.clone());
    }
    let (collection, name) = module.name.rsplit_once('.')?;
    let inside = Path::new(&collection.replace('.', "/")).join(format!("plugins/modules/{name}.py"));
    let roots = project.loader.modules.collection_roots();
    let file = roots.iter().map(|root| root.join(&inside)).find(|path| path.exists())?;
    Some(Module { file: Some(file), ..module.clone() })
}

/// The task for the module that the agent referred it to. `None` if there is none that it may go to.
pub(super) fn referred(request: &Request, referral: &Referral) -> Result<Option<Work>> {
    let (project, mut args) = (request.project(), request.args()?);
    let module = match (referral, request.module.builtin()) {
        (Referral::Twin, _) => twin_of(project, &request.module),
        (Referral::PackageManager(found), Some("package" | "dnf")) => {
            args.take("use_backend");
            let named = args.take_text("use").filter(|name| name != "auto");
            package_module(project, found, named)?
        }
        (Referral::PackageManager(_), _) => None,
    };
    module.map(|module| prepare(request, &module, args)).transpose()
}

/// The task may name any module. A host gets to choose only among the package managers.
fn package_module(project: &Project, found: &str, named: Option<String>) -> Result<Option<Module>> {
    let name = match (found, named) {
        ("dnf" | "dnf5", _) => return Ok(Some(Module::named(format!("ansible.builtin.{found}")))),
        (_, Some(name)) => name,
        ("apk" | "pacman" | "portage" | "xbps" | "zypper", None) => format!("community.general.{found}"),
        _ => return Ok(None),
    };
    let module = project.loader.modules.resolve(&name, &[])?;
    check_support(&module)?;
    Ok(Some(module))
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
