//! Plugins in Python, from a repository or a collection.
//!
//! They run in one helper process (see python/), on the user's own ansible-core. It starts when something
//! first needs it, and again if it has ended or more plugins have come to light.

mod action;
mod places;
mod process;
mod variables;
mod vars;
mod wire;

use std::{
    cell::RefCell,
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

pub use action::{Action, ActionCall, Need, Step};
pub use moorline_project::python::{INSTALL_HINT, interpreter};
use moorline_project::{Config, Files, playbook::Modules};
use moorline_template::{ErrorKind, Map, Marks, PluginKind, Plugins, RenderError, Renderer, Value};
use parking_lot::{ReentrantMutex, RwLock, RwLockReadGuard};
use places::Survey;
use process::Process;
use serde::Serialize;
use variables::Reader;
pub use vars::VarsPlugins;
use wire::{Message, Request};

type Result<T> = std::result::Result<T, RenderError>;

/// The Python plugins of one revision. Clones share one helper.
#[derive(Clone)]
pub struct PythonPlugins {
    shared: Arc<Shared>,
    may_run: bool,
}

struct Shared {
    config: Arc<Config>,
    files: Arc<Files>,
    modules: Arc<Modules>,
    survey: RwLock<Survey>,
    /// Re-entrant, as a lookup may read a variable that needs another plugin.
    helper: ReentrantMutex<RefCell<Helper>>,
    has_run: AtomicBool,
}

#[derive(Default)]
struct Helper {
    process: Option<Process>,
    /// How many requests wait for their replies.
    depth: usize,
    /// What this process has said of each name. An error is why a plugin could not be loaded.
    found: HashMap<(PluginKind, String), Result<bool>>,
}

impl PythonPlugins {
    /// No Python runs until [`Self::allowed`] says so; until then a plugin's result is unknown.
    pub fn new(config: Arc<Config>, files: Arc<Files>, modules: Arc<Modules>) -> Self {
        let shared = Shared {
            config,
            files,
            modules,
            survey: RwLock::default(),
            helper: ReentrantMutex::default(),
            has_run: false.into(),
        };
        Self { shared: Arc::new(shared), may_run: false }
    }

    pub fn allowed(&self, may_run: bool) -> Self {
        Self { shared: self.shared.clone(), may_run }
    }

    fn survey(&self) -> RwLockReadGuard<'_, Survey> {
        let Shared { config, modules, survey, .. } = &*self.shared;
        if survey.read().growth != Some(modules.growth()) {
            *survey.write() = Survey::of(config, modules);
        }
        survey.read()
    }

    /// Whether Python has been asked anything for this revision.
    pub fn has_run(&self) -> bool {
        self.shared.has_run.load(Ordering::Relaxed)
    }

    /// Has a helper running that knows of every plugin, unless one is in the middle of a request.
    fn prepare(&self, helper: &mut Helper) -> std::result::Result<(), String> {
        self.shared.has_run.store(true, Ordering::Relaxed);
        let places = self.survey().places.clone();
        let is_current = |process: &mut Process| process.places == places && process.is_alive();
        if helper.depth == 0 && !helper.process.as_mut().is_some_and(is_current) {
            *helper = Helper::default();
            helper.process = Some(Process::start(&self.shared.config, self.shared.files.vault(), places)?);
        }
        Ok(())
    }

    /// Sends one message. After a fault the helper is ended, as it may answer late.
    fn exchange(helper: &RefCell<Helper>, message: &impl Serialize) -> Result<Message> {
        let process = &mut helper.borrow_mut().process;
        let reply =
            process.as_mut().map_or(Err("Python has ended".to_owned()), |process| process.exchange(message));
        reply.inspect_err(|_| *process = None).map_err(RenderError::failed)
    }

    fn converse(helper: &RefCell<Helper>, request: &Request, renderer: Option<&Renderer>) -> Result<Value> {
        let (mut message, mut reader) = (Self::exchange(helper, request)?, Reader::new(renderer.cloned()));
        loop {
            helper.borrow_mut().depth += 1;
            let answer = reader.answer(&message);
            helper.borrow_mut().depth -= 1;
            let Some(answer) = answer else { break };
            message = Self::exchange(helper, &answer).or_else(|error| reader.check().and(Err(error)))?;
        }
        // It still waits for an answer, and would take the next request for one.
        if !matches!(message, Message::Value(_) | Message::Undefined(_) | Message::Failed(_)) {
            helper.borrow_mut().process = None;
        }
        reader.conclude(message)
    }

    fn request(
        &self,
        kind: &str,
        name: &str,
        request: &Request,
        renderer: Option<&Renderer>,
    ) -> Result<Value> {
        let helper = self.shared.helper.lock();
        self.prepare(&mut helper.borrow_mut()).map_err(|reason| needs_python(kind, name, &reason))?;
        Self::converse(&helper, request, renderer)
    }
}

fn needs_python(kind: impl std::fmt::Display, name: &str, reason: &str) -> RenderError {
    RenderError::failed(format!(
        "the {kind} `{name}` is not native, and Python cannot run it ({reason}): {INSTALL_HINT}"
    ))
}

impl Plugins for PythonPlugins {
    fn has(&self, kind: PluginKind, name: &str) -> Result<bool> {
        // The name goes into an expression, and `map` may have been given it by a host.
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_name =
            name.replace('-', if kind == PluginKind::Lookup { "_" } else { "-" }).split('.').all(is_word);
        let is_plausible = is_name && self.survey().may_have(kind, name);
        if !is_name || !self.may_run {
            return Ok(is_plausible);
        }
        let (helper, key) = (self.shared.helper.lock(), (kind, name.to_owned()));
        if let Err(reason) = self.prepare(&mut helper.borrow_mut()) {
            return if is_plausible { Err(needs_python(kind, name, &reason)) } else { Ok(false) };
        }
        if let Some(known) = helper.borrow().found.get(&key) {
            return known.clone();
        }
        let found = match Self::converse(&helper, &Request::Find { kind: kind.to_string(), name }, None)? {
            Value::Text(warnings) if !warnings.is_empty() => Err(RenderError::failed(format!(
                "there is no {kind} named `{name}`, and Ansible says: {warnings}"
            ))),
            found => Ok(found.is_truthy()),
        };
        helper.borrow_mut().found.insert(key, found.clone());
        found
    }

    fn replaces(&self, kind: PluginKind, name: &str) -> bool {
        self.survey().defines(kind, name)
    }

    fn call(
        &self,
        kind: PluginKind,
        name: &str,
        arguments: &[Value],
        options: &Map,
        renderer: &Renderer,
    ) -> Result<Value> {
        if !self.may_run {
            let reason =
                format!("the {kind} `{name}` is Python, which does not run before its revision is cleared");
            return Err(RenderError::new(ErrorKind::Unknown, reason));
        }
        let encode = |value: &Value| wire::encode_given(value, renderer.marks());
        let (arguments, options) = (arguments.iter().map(encode).collect(), encode(&options.clone().into()));
        renderer.mark(Marks::UNTRUSTED);
        if kind == PluginKind::Lookup {
            renderer.mark(Marks::EXTERNAL);
        }
        let request = Request::Call { kind: kind.to_string(), name, arguments, options };
        let result = self.request(&kind.to_string(), name, &request, Some(renderer))?;
        if kind == PluginKind::Lookup {
            // Most exist to fetch credentials, and none says whether it did.
            renderer.mark(Marks::SECRET);
        }
        Ok(result)
    }
}
