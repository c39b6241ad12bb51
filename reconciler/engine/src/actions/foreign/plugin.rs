//! An action plugin in Python, and the work that it asks for on its host.

use std::{fs, path::Path, sync::Arc};

use moorline_plugins::{ActionCall, Need, Step};
use moorline_project::{Diagnostic, playbook::Keyword};
use moorline_protocol::{Call, Effect, Mode, Offer, OfferKind, Reply, Status};
use moorline_template::{Map, Marks, Renderer, Text, Value};
use moorline_transport::{Content, Job, Route};
use serde_json::{Value as Json, json};

use super::{super::offers::hash_file, Answer, Args, Request, Work};
use crate::{
    Project,
    fault::{Fault, Result},
    task::{Connection, Keywords},
};

struct Servant {
    project: Arc<Project>,
    /// With the task's mode and environment.
    blank: Call,
    python: Option<String>,
    collections: Vec<Text>,
    playbook_dir: Arc<Path>,
    is_preview: bool,
}

pub(super) fn prepare(request: &Request, name: &str, Args(args): Args) -> Result<Work> {
    let errand = request.errand;
    let context = &errand.task.context;
    let keywords = Keywords { context, renderer: request.renderer };
    let task = json!({
        "name": errand.info.title,
        "action": request.module.name,
        "check_mode": request.mode == Mode::Check,
        "diff": request.diff,
        "no_log": keywords.flag(Keyword::NoLog)?.unwrap_or(false),
        "delegate_to": keywords.text(Keyword::DelegateTo)?,
        "async_val": 0,
    });
    if keywords.number(Keyword::Async)?.is_some_and(|limit| limit > 0.0) {
        return Err(Fault::failed(format!("`async` can't be used with the action plugin `{name}`")));
    }
    let servant = Servant {
        project: errand.run.project.clone(),
        blank: request.job("", Default::default())?.call,
        python: Connection::python(request.target)?,
        collections: context.place.collections.to_vec(),
        playbook_dir: context.place.playbook_dir.clone(),
        is_preview: request.is_preview(),
    };
    let (name, search_path, renderer) = (name.to_owned(), request.search_path(), request.renderer.clone());
    Ok(Work::steps(|connection| async move {
        let call = ActionCall { name, args, task, login: login(&connection), search_path };
        connection.in_time(servant.serve(call, renderer, &connection)).await?
    }))
}

fn login(connection: &Connection) -> Json {
    let mut login = match &connection.endpoint.route {
        Route::Local => json!({"connection": "local", "remote_addr": connection.endpoint.name}),
        Route::Ssh(target) => json!({
            "connection": "ssh",
            "remote_addr": target.host,
            "port": target.port,
            "remote_user": target.user,
            "private_key_file": target.key_file,
            "password": target.password.as_ref().map(|password| &password.0),
            "ssh_common_args": target.args.join(" "),
            "host_key_checking": target.host_key_checking,
        }),
    };
    login["become"] = connection.become_as.is_some().into();
    if let Some(user) = &connection.become_as {
        (login["become_user"], login["become_method"]) = (json!(user.user), json!(user.method));
    }
    login
}

impl Servant {
    async fn serve(&self, call: ActionCall, renderer: Renderer, connection: &Connection) -> Result<Answer> {
        let plugins = self.project.plugins.allowed(true);
        let reader = renderer.clone();
        let started = tokio::task::spawn_blocking(move || plugins.start_action(&call, &reader)).await;
        let mut action = started.map_err(|error| Fault::failed(error.to_string()))??;
        loop {
            let need = match action.next().await? {
                Step::Need(need) => need,
                Step::Done(result) => {
                    if result.get("_ansible_no_log").is_some_and(Value::is_truthy) {
                        renderer.mark(Marks::SECRET);
                    }
                    let Json::Object(fields) = result.to_json() else {
                        return Err(Fault::failed("the action plugin gave no mapping"));
                    };
                    return Ok(Reply::from_result(fields).into());
                }
            };
            // A plugin may pass over a step that gave no result, and then report that all is well.
            match self.meet(need, connection).await {
                Ok(Some(result)) => action.answer(Ok(result)).await?,
                Ok(None) => return Ok(Answer::unpredictable(Effect::Unreported)),
                Err(Fault::Failed(error)) => action.answer(Err(error.to_string())).await?,
                Err(fault) => return Err(fault),
            }
        }
    }

    /// `None` if a preview can't.
    async fn meet(&self, need: Need, connection: &Connection) -> Result<Option<Json>> {
        Ok(Some(match need {
            Need::Module { name, args, is_local } => {
                let reply = self.run_module(&name, args, is_local, connection).await?;
                if self.is_preview && reply.status == Status::Skipped {
                    return Ok(None);
                }
                reply.into_result().into()
            }
            Need::Command { is_harmless: false, .. } | Need::Put { .. } | Need::Fetch { .. }
                if self.is_preview =>
            {
                return Ok(None);
            }
            Need::Command { line, input, .. } => {
                let args = json!({
                    "argv": ["/bin/sh", "-c", line],
                    "stdin": input,
                    "stdin_add_newline": false,
                    "strip_empty_ends": false,
                    "expand_argument_vars": false,
                });
                let reply = connection.run(self.direct("command", args, connection)).await?;
                if reply.fields.contains_key("stdout") { reply.fields.into() } else { succeeded(reply)? }
            }
            Need::Put { source, target } => {
                let mut job = self.direct("copy", json!({"dest": target}), connection);
                let unreadable = |error| Diagnostic::unreadable(&source, &error);
                let (sha1, size) = (
                    hash_file(&source).map_err(unreadable)?.0,
                    fs::metadata(&source).map_err(unreadable)?.len(),
                );
                job.call.offers.push(Offer {
                    path: "file".into(),
                    kind: OfferKind::File { sha1: sha1.clone(), size },
                    mode: 0o600,
                });
                job.contents.insert(sha1, Content::File(source));
                succeeded(connection.run(job).await?)?
            }
            Need::Fetch { source, target } => {
                let unwritable = |error| Fault::failed(format!("can't write {}: {error}", target.display()));
                let mut file = tokio::fs::File::create(&target).await.map_err(unwritable)?;
                let Connection { pool, endpoint, become_as, .. } = connection;
                let fetched = pool.download(endpoint, become_as.as_ref(), &source, &mut file).await;
                fetched.map_err(|error| connection.fault(error))?;
                file.sync_all().await.map_err(unwritable)?;
                Json::Null
            }
        }))
    }

    /// A native call that is made in check mode too, as Ansible's connections know of no such mode.
    fn direct(&self, module: &str, args: Json, connection: &Connection) -> Job {
        let args = args.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        let call = Call {
            module: format!("ansible.builtin.{module}"),
            args: args.map(|(name, value)| (name.clone(), value.clone())).collect(),
            mode: Mode::Apply,
            work_dir: self.work_dir(connection),
            ..Call::default()
        };
        Job { call, contents: Default::default() }
    }

    fn work_dir(&self, connection: &Connection) -> Option<String> {
        connection.is_local().then(|| self.playbook_dir.to_string_lossy().into_owned())
    }

    async fn run_module(&self, name: &str, args: Map, is_local: bool, host: &Connection) -> Result<Reply> {
        let (mut connection, mut python) = (host.clone(), self.python.clone());
        if is_local && !host.is_local() {
            // `synchronize` has rsync take any host key, so the host is checked and locked here first.
            host.run(Job {
                call: Call { module: "ansible.builtin.ping".into(), ..self.blank.clone() },
                contents: Default::default(),
            })
            .await?;
            connection = host.on_controller();
            python = Some(moorline_plugins::interpreter(&self.project.config).to_string_lossy().into_owned());
        }
        let module = self.project.loader.modules.resolve(name, &self.collections)?;
        let call = Call {
            module: module.name.to_string(),
            args: Value::from(args).to_json().as_object_mut().map(std::mem::take).unwrap_or_default(),
            work_dir: self.work_dir(&connection),
            ..self.blank.clone()
        };
        // A module with an action of its own takes other arguments from that action than from a task.
        let native =
            self.project.native.get(&*module.name).filter(|_| super::super::action(&module).is_none());
        let job = Job { call, contents: Default::default() };
        if native
            .is_some_and(|info| job.call.args.keys().all(|name| info.parameters.contains(&name.as_str())))
        {
            return connection.run(job).await;
        }
        connection.run(super::wrap(&self.project, &module, job, python)?).await
    }
}

fn succeeded(reply: Reply) -> Result<Json> {
    match (reply.status, reply.fields.get("msg").and_then(Json::as_str)) {
        (Status::Failed, message) => Err(Fault::failed(message.unwrap_or_default())),
        _ => Ok(Json::Null),
    }
}
