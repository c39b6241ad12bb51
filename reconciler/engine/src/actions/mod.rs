//! The controller's share of each module. An action turns a task's arguments into [`Work`]; a module
//! with no action of its own goes to the agent as it is.

mod answer;
mod argument_spec;
mod commands;
mod copy;
mod fetch;
mod foreign;
mod include_vars;
mod inventory;
mod messages;
mod offers;
mod pause;
mod reboot;
mod request;
mod set_fact;
mod template;
mod uploads;

use futures::future::BoxFuture;
use moorline_project::{
    Diagnostic,
    playbook::{FREE_FORM, Module, takes_free_form},
};
use moorline_protocol::{Call, Referral};
use moorline_template::Map;
use moorline_transport::Job;

pub(crate) use self::{
    answer::Answer,
    foreign::Payloads,
    offers::Hashes,
    request::{Args, Request},
};
use crate::{Project, fault::Result, task::Connection};

/// The fact by which Ansible knows that a host's facts have been gathered.
pub(crate) const GATHERED: &str = "_ansible_facts_gathered";

pub(crate) enum Work {
    /// It needs no host. With an `effect`, it stands for work on a host that check mode leaves out.
    Done(Answer),
    /// It needs no host, but it waits.
    Here(BoxFuture<'static, Result<Answer>>),
    /// One call. The engine may send it with others, or in the background.
    Call(Job),
    /// Anything else. It must obey [`Request::mode`].
    Steps(Steps),
}

pub(crate) type Steps = Box<dyn FnOnce(Connection) -> BoxFuture<'static, Result<Answer>> + Send>;

impl Work {
    pub fn steps<F>(steps: impl FnOnce(Connection) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Answer>> + Send + 'static,
    {
        Self::Steps(Box::new(|connection| Box::pin(steps(connection))))
    }
}

impl From<Answer> for Work {
    fn from(answer: Answer) -> Self {
        Self::Done(answer)
    }
}

type Action = fn(&Request) -> Result<Work>;

fn action(module: &Module) -> Option<Action> {
    Some(match module.builtin()? {
        "add_host" => inventory::add_host,
        "assemble" => uploads::assemble,
        "assert" => messages::assert,
        "command" | "shell" => commands::command,
        "copy" => copy::prepare,
        "debug" => messages::debug,
        "fail" => messages::fail,
        "fetch" => fetch::prepare,
        "gather_facts" => commands::gather_facts,
        "group_by" => inventory::group_by,
        "include_vars" => include_vars::prepare,
        "pause" => pause::prepare,
        "raw" => commands::raw,
        "reboot" => reboot::reboot,
        "script" => uploads::script,
        "set_fact" => set_fact::set_fact,
        "set_stats" => set_fact::set_stats,
        "template" => template::prepare,
        "unarchive" => uploads::unarchive,
        "uri" => uploads::uri,
        "validate_argument_spec" => argument_spec::prepare,
        "wait_for_connection" => reboot::wait_for_connection,
        _ => return None,
    })
}

pub(crate) fn prepare(request: &Request) -> Result<Work> {
    check_support(request.project(), &request.module)?;
    check_free_form(&request.module, &request.written)?;
    if let Some(action) = action(&request.module) {
        return action(request);
    }
    let (project, module, args) = (request.project(), &request.module, request.args()?);
    if !project.native.contains_key(&*module.name) {
        return foreign::prepare(request, module, args);
    }
    match foreign::twin_for(project, module, args.0.keys().filter_map(|name| name.as_str())) {
        Some(twin) => foreign::prepare(request, &twin, args),
        None => Ok(Work::Call(request.job(&module.name, args)?)),
    }
}

/// Hands a task on, once the agent has said that its native module can't do it on that host.
pub(crate) fn refer(request: &Request, referral: &Referral) -> Result<Option<Work>> {
    // A Python module would look on the host for the files that an action sends.
    if action(&request.module).is_some() {
        return Ok(None);
    }
    foreign::referred(request, referral)
}

pub(crate) fn check_support(project: &Project, module: &Module) -> moorline_project::Result<()> {
    if action(module).is_some() || project.native.contains_key(&*module.name) {
        return Ok(());
    }
    foreign::check_support(module)
}

/// Whether a parameter that the native module lacks may make a Python module run in its place.
pub(crate) fn falls_back_for(project: &Project, module: &Module, parameter: &str) -> bool {
    module.builtin() == Some("package")
        || (action(module).is_none() && foreign::twin_for(project, module, [parameter].into_iter()).is_some())
}

/// Whether it can't run without ansible-core or an interpreter. `given` names its arguments.
pub(crate) fn is_foreign<'a>(
    project: &Project,
    module: &Module,
    given: impl Iterator<Item = &'a str>,
) -> bool {
    action(module).is_none()
        && (!project.native.contains_key(&*module.name)
            || foreign::twin_for(project, module, given).is_some())
}

pub(crate) fn check_free_form(module: &Module, args: &Map) -> moorline_project::Result<()> {
    if !args.contains_key(FREE_FORM) || takes_free_form(&module.name) || module.action.is_some() {
        return Ok(());
    }
    Err(Diagnostic::new("this module takes only `key=value` arguments")
        .hint("quote a value that has spaces, or write the arguments as a mapping"))
}

/// Whether its action reads parameters that the agent's module does not have.
pub(crate) fn has_own_parameters(module: &Module) -> bool {
    action(module).is_some()
        && !matches!(module.builtin(), Some("command" | "shell" | "copy" | "assemble" | "unarchive" | "uri"))
}

/// Whether check mode can't tell what it would do, and a preview may be allowed to run it.
pub(crate) fn is_command(module: &Module) -> bool {
    matches!(module.builtin(), Some("command" | "shell" | "raw" | "script" | "uri" | "expect"))
}

/// Whether it is a command that check mode skips without a look at the host.
pub(crate) fn is_bare_command(call: &Call) -> bool {
    let is_command = ["command", "shell", "script"]
        .iter()
        .any(|name| call.module.strip_prefix("ansible.builtin.") == Some(name));
    is_command
        && call.mode == moorline_protocol::Mode::Check
        && !call.args.contains_key("creates")
        && !call.args.contains_key("removes")
}

pub(crate) fn is_gathering(module: &Module) -> bool {
    matches!(module.builtin(), Some("gather_facts" | "setup"))
}

/// Whether its work is to set variables or facts, under names that only its result tells.
pub(crate) fn sets_variables(module: &Module) -> bool {
    module.name.ends_with("_facts")
        || matches!(
            module.builtin(),
            Some("include_vars" | "set_fact" | "setup" | "getent" | "hostname" | "add_host")
        )
}
