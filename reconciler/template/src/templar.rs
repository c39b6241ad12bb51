//! The compiled templates of one revision.

use std::{
    collections::HashMap,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
};

use parking_lot::RwLock;

use crate::{
    Lookups, Marks, PluginKind, Plugins, RenderError, Renderer, Scope, SourceKind, Text, Uses, builtins,
    syntax::Dialect, vm::Program,
};

type Programs = HashMap<Dialect, HashMap<Text, Arc<Program>>>;

/// Compiles each source once. Clones share that work, on any thread.
#[derive(Clone)]
pub struct Templar(Arc<Shared>);

#[derive(Clone)]
struct Shared {
    lookups: Arc<dyn Lookups>,
    plugins: Option<Arc<dyn Plugins>>,
    programs: Arc<RwLock<Programs>>,
    allows_broken_conditionals: bool,
    marks: Arc<AtomicU16>,
}

impl fmt::Debug for Templar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Templar").finish_non_exhaustive()
    }
}

impl Templar {
    pub fn new(lookups: Arc<dyn Lookups>) -> Self {
        Self(Arc::new(Shared {
            lookups,
            plugins: None,
            programs: Arc::default(),
            allows_broken_conditionals: false,
            marks: Arc::default(),
        }))
    }

    /// A templar that asks `plugins` for what is not native.
    pub fn with_plugins(&self, plugins: Arc<dyn Plugins>) -> Self {
        Self(Arc::new(Shared { plugins: Some(plugins), ..Shared::clone(&self.0) }))
    }

    /// A templar with other lookups, which shares what this one has compiled.
    pub fn with_lookups(&self, lookups: Arc<dyn Lookups>) -> Self {
        Self(Arc::new(Shared { lookups, ..Shared::clone(&self.0) }))
    }

    /// Ansible's `allow_broken_conditionals`: a condition may have any result, and an empty one holds.
    pub fn with_broken_conditionals(&self, allows_broken_conditionals: bool) -> Self {
        Self(Arc::new(Shared { allows_broken_conditionals, ..Shared::clone(&self.0) }))
    }

    pub(crate) fn allows_broken_conditionals(&self) -> bool {
        self.0.allows_broken_conditionals
    }

    /// The marks of all that any render has read so far.
    pub fn marks(&self) -> Marks {
        Marks::from_bits_retain(self.0.marks.load(Ordering::Relaxed))
    }

    pub(crate) fn note(&self, marks: Marks) {
        // All threads share it, so it is written only when there is news.
        if !self.marks().contains(marks) {
            self.0.marks.fetch_or(marks.bits(), Ordering::Relaxed);
        }
    }

    /// A renderer with no marks yet. It costs one small allocation.
    pub fn renderer(&self, scope: Arc<dyn Scope>) -> Renderer {
        Renderer::new(self.clone(), scope)
    }

    /// What `source` names, or its syntax error. Files that it includes are not read.
    pub fn inspect(&self, source: &str, kind: SourceKind) -> Uses {
        match self.program(source, &Dialect::of(kind, source)) {
            Ok(program) => program.uses.clone(),
            Err(error) => Uses { error: Some(error), ..Uses::default() },
        }
    }

    pub fn has_filter(&self, name: &str) -> bool {
        self.has(PluginKind::Filter, name)
    }

    pub fn has_test(&self, name: &str) -> bool {
        self.has(PluginKind::Test, name)
    }

    pub fn has(&self, kind: PluginKind, name: &str) -> bool {
        self.require(kind, name).is_ok()
    }

    /// Says why the plugin can't be used, if it can't.
    pub fn require(&self, kind: PluginKind, name: &str) -> Result<(), RenderError> {
        if self.is_native(kind, name) { Ok(()) } else { self.plugin(kind, name).map(drop) }
    }

    /// Whether the name means a plugin that is built in.
    pub fn is_native(&self, kind: PluginKind, name: &str) -> bool {
        let exists = match kind {
            PluginKind::Lookup => self.0.lookups.has(name),
            _ => builtins::position(kind, name).is_some(),
        };
        exists && !self.is_replaced(kind, name)
    }

    pub(crate) fn is_replaced(&self, kind: PluginKind, name: &str) -> bool {
        self.0.plugins.as_ref().is_some_and(|plugins| plugins.replaces(kind, name))
    }

    pub(crate) fn lookups(&self) -> &dyn Lookups {
        &*self.0.lookups
    }

    pub(crate) fn plugin(&self, kind: PluginKind, name: &str) -> Result<&dyn Plugins, RenderError> {
        match self.0.plugins.as_deref() {
            Some(plugins) if plugins.has(kind, name)? => Ok(plugins),
            _ => Err(builtins::missing(kind, name)),
        }
    }

    pub(crate) fn program(&self, source: &str, dialect: &Dialect) -> Result<Arc<Program>, RenderError> {
        if let Some(program) = self.0.programs.read().get(dialect).and_then(|known| known.get(source)) {
            return Ok(program.clone());
        }
        let program = Arc::new(Program::compile(source, dialect)?);
        self.0.programs.write().entry(dialect.clone()).or_default().insert(source.into(), program.clone());
        Ok(program)
    }
}
