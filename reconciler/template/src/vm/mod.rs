//! Runs rewritten source on minijinja.

mod bridge;
mod calls;
mod includes;
mod operations;
mod output;

use std::{
    cell::RefCell,
    collections::HashMap,
    error::Error as _,
    fmt,
    path::{Path, PathBuf},
    rc::Rc,
    sync::{Arc, LazyLock},
};

pub use bridge::vm_attribute;
use minijinja::{Environment, value::Object};
use output::Output;
use parking_lot::Mutex;

use crate::{
    Origin, RenderError, Renderer, Result, SourceKind, Syntax, Uses, budget,
    error::failed,
    py::Py,
    syntax::{self, Dialect, Rewritten},
};

/// The name of a program's own code in its environment.
const MAIN: &str = "";

static BASE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::empty();
    environment.set_debug(false);
    environment.set_loader(|name| Ok(includes::code_in(name).map(str::to_owned)));
    environment.set_formatter(|_, _, value| {
        budget::with_stack(|| Run::current()?.output.write(value)).map_err(bridge::wrap)
    });
    operations::register(&mut environment);
    environment
});

pub struct Program {
    environment: Environment<'static>,
    syntax: Arc<Syntax>,
    final_newlines: usize,
    /// What they are put back as. A `#jinja2:` header has no say in that.
    newline: String,
    /// The stack that compiling it takes.
    stack: usize,
    pub uses: Uses,
}

/// Where a template file is, and where it finds others.
pub struct Place {
    pub file: Arc<Path>,
    pub search_path: Vec<PathBuf>,
}

/// One run of a program.
struct Run {
    renderer: Renderer,
    syntax: Arc<Syntax>,
    place: Option<Place>,
    output: Output,
}

thread_local! {
    /// minijinja gives filters no way to borrow from the caller, so they find their run here.
    static CURRENT: RefCell<Option<Rc<Run>>> = const { RefCell::new(None) };
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").finish_non_exhaustive()
    }
}

impl Program {
    pub fn compile(source: &str, dialect: &Dialect) -> Result<Self> {
        let compiled =
            syntax::rewrite(source, dialect, |Rewritten { code, uses, syntax, final_newlines, stack }| {
                let mut environment = BASE.clone();
                environment.add_template_owned(MAIN, code).map_err(syntax::parse_error)?;
                let newline =
                    dialect.syntax.as_ref().map_or("\n", |given| &given.newline_sequence).to_owned();
                Ok(Self { environment, syntax: Arc::new(syntax), final_newlines, newline, stack, uses })
            });
        // A line within a YAML string is not a line of its file.
        compiled.map_err(|error| match dialect.kind {
            SourceKind::File => error,
            _ => RenderError { origin: None, ..error },
        })
    }

    /// A lone output keeps its type; several are joined as text; none gives `None`.
    pub fn run(&self, renderer: &Renderer, place: Option<Place>) -> Result<Py> {
        struct Outer(Option<Rc<Run>>);
        impl Drop for Outer {
            fn drop(&mut self) {
                CURRENT.set(self.0.take());
            }
        }
        let syntax = self.syntax.clone();
        let run = Rc::new(Run { renderer: renderer.clone(), syntax, place, output: Output::default() });
        let _outer = Outer(CURRENT.replace(Some(run.clone())));
        let variables = Variables { renderer: renderer.clone(), read: Mutex::default() };
        budget::nested(|| {
            let template = self.environment.get_template(MAIN);
            let ran = template.and_then(|template| template.render(minijinja::Value::from_object(variables)));
            ran.map_err(|error| run.explain(&error))
        })?;
        Ok(match run.output.finish() {
            Py::Str(text) if syntax::final_newlines(&text) < self.final_newlines => {
                let missing = self.final_newlines - syntax::final_newlines(&text);
                format!("{text}{}", self.newline.repeat(missing)).into()
            }
            other => other,
        })
    }
}

impl Run {
    fn current() -> Result<Rc<Self>> {
        CURRENT.with_borrow(Clone::clone).ok_or_else(|| failed!("no template is running"))
    }

    /// Our own error from inside minijinja's, at the innermost place.
    fn explain(&self, mut error: &minijinja::Error) -> RenderError {
        while let Some(inner) = error.source().and_then(|source| source.downcast_ref()) {
            error = inner;
        }
        let file = match error.name().and_then(includes::path_in) {
            Some(path) => Some(Path::new(path).into()),
            None => self.place.as_ref().map(|place| place.file.clone()),
        };
        let line = error.line().and_then(|line| line.try_into().ok()).unwrap_or(1);
        let own = error.source().and_then(|source| source.downcast_ref::<RenderError>()).cloned();
        own.unwrap_or_else(|| match error.detail() {
            Some(detail) if detail.starts_with("cycle in") => failed!("a template extends itself"),
            Some(detail) => failed!("{detail}"),
            None => failed!("{}", error.kind()),
        })
        .at(file.map(|file| Origin { file, line, column: 1 }).as_ref())
    }
}

/// A run reads each variable once, so that a change to a list or a dict lasts until the run ends.
#[derive(Debug)]
struct Variables {
    renderer: Renderer,
    read: Mutex<HashMap<Box<str>, minijinja::Value, foldhash::fast::RandomState>>,
}

impl Object for Variables {
    fn get_value(self: &Arc<Self>, name: &minijinja::Value) -> Option<minijinja::Value> {
        self.get_value_by_str(name.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<minijinja::Value> {
        let mut read = self.read.lock();
        read.get(name).cloned().or_else(|| {
            let value = minijinja::Value::from(budget::with_stack(|| self.renderer.read(name)));
            read.insert(name.into(), value.clone());
            Some(value)
        })
    }
}
