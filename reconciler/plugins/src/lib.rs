//! Filter, test and lookup plugins in Python, from a repository or a collection.
//!
//! They run in one helper process (helper.py), on the user's own ansible-core. It starts when a
//! template first needs it, and again if it has ended or more plugins have come to light.

mod places;
mod process;
mod variables;
mod wire;

use std::{cell::RefCell, collections::HashMap, sync::Arc};

pub use moorline_project::python::{INSTALL_HINT, interpreter};
use moorline_project::{Config, playbook::Modules};
use moorline_template::{ErrorKind, Map, Marks, PluginKind, Plugins, RenderError, Renderer, Value};
use parking_lot::{ReentrantMutex, RwLock, RwLockReadGuard};
use places::Survey;
use process::Process;
use serde::Serialize;
use wire::{Answer, Message, Request};

type Result<T> = std::result::Result<T, RenderError>;

/// The Python plugins of one revision. Clones share one helper.
#[derive(Clone)]
pub struct PythonPlugins {
    shared: Arc<Shared>,
    may_run: bool,
}

struct Shared {
    config: Arc<Config>,
    modules: Arc<Modules>,
    survey: RwLock<Survey>,
    /// Re-entrant, as a lookup may read a variable that needs another plugin.
    helper: ReentrantMutex<RefCell<Helper>>,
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
    pub fn new(config: Arc<Config>, modules: Arc<Modules>) -> Self {
        let shared = Shared { config, modules, survey: RwLock::default(), helper: ReentrantMutex::default() };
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

    /// Has a helper running that knows of every plugin, unless one is in the middle of a request.
    fn prepare(&self, helper: &mut Helper) -> std::result::Result<(), String> {
        let places = self.survey().places.clone();
        let is_current = |process: &mut Process| process.places == places && process.is_alive();
        if helper.depth == 0 && !helper.process.as_mut().is_some_and(is_current) {
            *helper = Helper::default();
            helper.process = Some(Process::start(&self.shared.config, places)?);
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
        let mut message = Self::exchange(helper, request)?;
        // A plugin may catch the error of a variable that it read, and go on to a wrong result.
        let mut unread = None;
        let reply = loop {
            helper.borrow_mut().depth += 1;
            let answer = match (&message, renderer) {
                (Message::Read(path), Some(renderer)) => Some(variables::read(renderer, path)),
                (Message::Names(path), Some(renderer)) => Some(Ok(variables::names(renderer, path))),
                _ => None,
            };
            helper.borrow_mut().depth -= 1;
            let Some(answer) = answer else { break message };
            let answer =
                answer.map_err(|error| _ = unread.get_or_insert(error)).unwrap_or(Answer::Missing(()));
            message = Self::exchange(helper, &answer).map_err(|error| unread.take().unwrap_or(error))?;
        };
        match (unread, reply) {
            (Some(error), _) => Err(error),
            (_, Message::Value(json)) => wire::decode(&json)
                .ok_or_else(|| RenderError::failed("its result has a key that is no scalar")),
            (_, Message::Undefined(reason)) => Err(RenderError::undefined(reason)),
            (_, Message::Failed(reason)) => Err(RenderError::failed(reason)),
            _ => {
                helper.borrow_mut().process = None;
                Err(RenderError::failed("a plugin read variables outside a call"))
            }
        }
    }
}

fn needs_python(kind: PluginKind, name: &str, reason: &str) -> RenderError {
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
        renderer.mark(Marks::UNTRUSTED);
        if kind == PluginKind::Lookup {
            renderer.mark(Marks::EXTERNAL);
        }
        let helper = self.shared.helper.lock();
        self.prepare(&mut helper.borrow_mut()).map_err(|reason| needs_python(kind, name, &reason))?;
        let (arguments, options) =
            (arguments.iter().map(wire::encode).collect(), wire::encode(&options.clone().into()));
        let request = Request::Call { kind: kind.to_string(), name, arguments, options };
        let result = Self::converse(&helper, &request, Some(renderer))?;
        if kind == PluginKind::Lookup {
            // Most exist to fetch credentials, and none says whether it did.
            renderer.mark(Marks::SECRET);
        }
        Ok(result)
    }
}
