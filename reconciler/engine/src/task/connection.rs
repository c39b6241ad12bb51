//! How a task reaches its host, and as whom it runs there.

use std::{cell::RefCell, sync::Arc, time::Duration};

use moorline_project::{
    Config, Diagnostic,
    playbook::{Context, Keyword},
};
use moorline_protocol::Reply;
use moorline_template::{Marks, Renderer, Text, Unknown, Value};
use moorline_transport::{Become, Endpoint, Job, Password, Pool, Route, SshTarget};

use super::{Keywords, flag, number, seconds, uncleared};
use crate::{
    Commands, Project,
    desired::Tap,
    fault::{Fault, Result},
    run::Run,
};

#[derive(Clone)]
pub(crate) struct Connection {
    pub pool: Arc<Pool>,
    pub endpoint: Endpoint,
    pub become_as: Option<Become>,
    /// For each piece of work that has no limit of its own. A wait for the host's lock does not count.
    pub time_limit: Option<Duration>,
    /// The settings that came from a vault, which an error must not quote.
    secrets: Vec<String>,
    /// The revision is not cleared to apply, so it has no say in which programs a module starts.
    is_uncleared: bool,
    project: Arc<Project>,
    pub(super) tap: Option<Tap>,
}

impl PartialEq for Connection {
    fn eq(&self, other: &Self) -> bool {
        (&self.endpoint, &self.become_as) == (&other.endpoint, &other.become_as)
    }
}

impl Connection {
    /// `keywords` has the task's own variables, and `host` those of the host that it runs on.
    pub fn resolve(run: &Run, name: &Text, keywords: Keywords, host: &Renderer) -> Result<Self> {
        let settings = Settings {
            run,
            context: keywords.context,
            task: keywords.renderer,
            host,
            secrets: RefCell::default(),
        };
        let kind = settings
            .text(&["connection"], Some(Keyword::Connection))?
            .unwrap_or_else(|| run.project.config.transport.clone());
        let route = match route_kind(&kind)? {
            RouteKind::Local => Route::Local,
            RouteKind::Ssh => Route::Ssh(settings.ssh(name)?),
        };
        let (endpoint, become_as) = (Endpoint { name: name.to_string(), route }, settings.become_as()?);
        Ok(Self {
            pool: run.pool.clone(),
            endpoint,
            become_as,
            time_limit: None,
            secrets: settings.secrets.into_inner(),
            is_uncleared: run.preview().is_some_and(|preview| preview.commands == Commands::None),
            project: run.project.clone(),
            tap: None,
        })
    }

    /// The host's `ansible_python_interpreter`, unless it is to be looked for.
    pub fn python(host: &Renderer) -> Result<Option<String>> {
        let given =
            host.scope().get("ansible_python_interpreter").map(|value| host.render(&value)).transpose()?;
        Ok(given.filter(Value::is_truthy).map(|it| it.to_string()).filter(|it| !it.starts_with("auto")))
    }

    /// As the controller's own user.
    pub fn on_controller(&self) -> Self {
        Self {
            endpoint: Endpoint { name: "localhost".into(), route: Route::Local },
            become_as: None,
            ..self.clone()
        }
    }

    pub fn is_local(&self) -> bool {
        self.endpoint.route == Route::Local
    }

    /// One round trip for all of `jobs`.
    pub async fn run_all(&self, mut jobs: Vec<Job>) -> Result<Vec<Reply>> {
        for Job { call, .. } in &mut jobs {
            call.time_limit = call.time_limit.or(self.time_limit.map(|limit| limit.as_secs().max(1)));
        }
        if self.is_uncleared && jobs.iter().any(|job| uncleared::reaches_out(&job.call, &self.project)) {
            let unasked = Reply { status: moorline_protocol::Status::Skipped, ..Reply::default() };
            return Ok(vec![unasked; jobs.len()]);
        }
        for job in jobs.iter_mut().filter(|_| self.is_uncleared) {
            job.call.environment.retain(|name, _| uncleared::is_harmless(name));
            if let Some(fence) = self.project.files.fence.get().filter(|_| self.is_local()) {
                uncleared::admit_paths(&job.call, fence)?;
            }
            // On this machine the folder could be in the checkout, and its scripts the revision's own.
            if self.is_local() && job.call.args.contains_key("fact_path") {
                let task = "gathering facts from `fact_path`".into();
                return Err(Fault::Unknown(Arc::new(Unknown {
                    host: self.endpoint.name.as_str().into(),
                    task,
                })));
            }
        }
        let replies = match &self.tap {
            Some(tap) => tap.run(&self.pool, (self.endpoint.clone(), self.become_as.clone()), jobs).await,
            None => self.pool.run(&self.endpoint, self.become_as.as_ref(), jobs).await,
        };
        replies.map_err(|error| self.fault(error))
    }

    pub async fn run(&self, job: Job) -> Result<Reply> {
        sole(self.run_all(vec![job]).await?)
    }

    /// For work that is not a call, and so has no agent to keep the time. Dropping it stops it.
    pub async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let limit = self.time_limit.unwrap_or(Duration::MAX);
        let late = |_| Fault::failed(format!("the task was stopped at its time limit of {limit:?}"));
        tokio::time::timeout(limit, work).await.map_err(late)
    }

    pub fn fault(&self, error: moorline_transport::Error) -> Fault {
        let hide = |message: String| {
            self.secrets.iter().fold(message, |text, secret| text.replace(secret, "********"))
        };
        match error {
            moorline_transport::Error::Unreachable(message) => Fault::Unreachable(hide(message)),
            moorline_transport::Error::Failed(message) => Fault::failed(hide(message)),
        }
    }
}

pub(super) fn sole(mut replies: Vec<Reply>) -> Result<Reply> {
    replies.pop().ok_or_else(|| Fault::failed("the agent gave no reply"))
}

pub(crate) enum RouteKind {
    Local,
    Ssh,
}

pub(crate) fn route_kind(plugin: &str) -> moorline_project::Result<RouteKind> {
    match plugin.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.") {
        "local" => Ok(RouteKind::Local),
        "ssh" | "smart" | "paramiko" | "paramiko_ssh" | "mitogen_ssh" => Ok(RouteKind::Ssh),
        other => Err(Diagnostic::new(format!("Moorline has the connections ssh and local, not `{other}`"))),
    }
}

struct Settings<'a> {
    run: &'a Run,
    context: &'a Context,
    task: &'a Renderer,
    host: &'a Renderer,
    secrets: RefCell<Vec<String>>,
}

impl Settings<'_> {
    fn config(&self) -> &Config {
        &self.run.project.config
    }

    /// The first that is set of the variables `ansible_NAME`, or else the keyword.
    fn value(&self, names: &[&str], keyword: Option<Keyword>) -> Result<Option<Value>> {
        let variables = names
            .iter()
            .filter_map(|name| Some((self.host.scope().get(&format!("ansible_{name}"))?, self.host)));
        let keywords = keyword
            .into_iter()
            .flat_map(|keyword| self.context.values(keyword))
            .map(|value| (value.clone(), self.task));
        for (written, renderer) in variables.chain(keywords) {
            // A secret here stays in the connection, so it does not make the task's result secret.
            let own = renderer.unmarked();
            let rendered = own.render(&written);
            self.task.mark(own.marks() - if rendered.is_ok() { Marks::SECRET } else { Marks::empty() });
            match rendered? {
                Value::Omit | Value::Null => {}
                value => {
                    let secret = own.marks().contains(Marks::SECRET).then(|| value.to_string());
                    self.secrets.borrow_mut().extend(secret.filter(|secret| !secret.is_empty()));
                    return Ok(Some(value));
                }
            }
        }
        Ok(None)
    }

    fn text(&self, names: &[&str], keyword: Option<Keyword>) -> Result<Option<String>> {
        Ok(self.value(names, keyword)?.map(|value| value.to_string()))
    }

    fn number(&self, names: &[&str], keyword: Option<Keyword>) -> Result<Option<f64>> {
        self.value(names, keyword)?.map(|value| number(&format!("ansible_{}", names[0]), &value)).transpose()
    }

    fn flag(&self, names: &[&str], keyword: Option<Keyword>) -> Result<Option<bool>> {
        self.value(names, keyword)?.map(|value| flag(&format!("ansible_{}", names[0]), &value)).transpose()
    }

    fn ssh(&self, name: &Text) -> Result<SshTarget> {
        let config = self.config();
        let mut args = Vec::new();
        let configured = [&config.ssh_args, &config.ssh_common_args, &config.ssh_extra_args];
        for (name, configured) in
            ["ssh_args", "ssh_common_args", "ssh_extra_args"].into_iter().zip(configured)
        {
            args.extend(self.text(&[name], None)?.or_else(|| configured.clone()));
        }
        let port = |port: f64| {
            u16::try_from(port as i64).map_err(|_| Fault::failed(format!("{port} is not a port")))
        };
        let key_file =
            self.text(&["ssh_private_key_file", "private_key_file"], None)?.filter(|file| !file.is_empty());
        let password =
            self.text(&["ssh_password", "ssh_pass", "password"], None)?.filter(|text| !text.is_empty());
        let host = self.text(&["ssh_host"], None)?.unwrap_or_else(|| name.to_string());
        let is_host_secret = self.secrets.borrow().contains(&host);
        Ok(SshTarget {
            is_host_secret,
            host,
            port: self
                .number(&["ssh_port"], Some(Keyword::Port))?
                .map(port)
                .transpose()?
                .or(config.remote_port),
            user: self
                .text(&["ssh_user"], Some(Keyword::RemoteUser))?
                .or_else(|| config.remote_user.clone())
                .filter(|it| !it.is_empty()),
            key_file: key_file.map(|file| config.resolve(&file)).or_else(|| config.private_key_file.clone()),
            password: password.map(Password).or_else(|| self.run.options.login_password.clone()),
            args,
            host_key_checking: self
                .flag(&["ssh_host_key_checking", "host_key_checking"], None)?
                .unwrap_or(config.host_key_checking),
            timeout: self
                .number(&["ssh_timeout", "timeout"], None)?
                .map_or(Duration::from_secs(config.timeout), seconds),
            retries: self.number(&["ssh_retries"], None)?.map_or(config.ssh_retries, |count| count as u32),
            base_dir: config.base_dir.clone(),
        })
    }

    fn become_as(&self) -> Result<Option<Become>> {
        let config = self.config();
        if !self.flag(&["become"], Some(Keyword::Become))?.unwrap_or(config.escalate) {
            return Ok(None);
        }
        let method = self
            .text(&["become_method"], Some(Keyword::BecomeMethod))?
            .unwrap_or_else(|| config.become_method.clone());
        let method = method.rsplit('.').next().unwrap_or(&method).to_owned();
        let setting = |name: &str, keyword| {
            self.text(&[&format!("{method}_{name}"), &format!("become_{name}")], keyword)
        };
        let password = setting("pass", None)?.or(setting("password", None)?).filter(|text| !text.is_empty());
        Ok(Some(Become {
            user: setting("user", Some(Keyword::BecomeUser))?.unwrap_or_else(|| config.become_user.clone()),
            password: password.map(Password).or_else(|| self.run.options.become_password.clone()),
            exe: setting("exe", Some(Keyword::BecomeExe))?.or_else(|| config.become_exe.clone()),
            flags: setting("flags", Some(Keyword::BecomeFlags))?.or_else(|| config.become_flags.clone()),
            method,
        }))
    }
}
