//! Values and Jinja, as Ansible evaluates them.
//!
//! A [`Templar`] compiles each source once, and makes a [`Renderer`] for each set of variables.
//! Inside, `syntax` rewrites a source so that minijinja runs its statements (`vm`), while every
//! operation on data follows Python (`py`, `methods`, `filters`, `predicates`).

mod args;
mod budget;
mod builtins;
mod display;
mod encoding;
mod error;
mod file;
mod filters;
mod functions;
mod json;
mod map;
mod marks;
mod methods;
mod origin;
mod plugins;
mod predicates;
mod py;
mod random;
mod renderer;
mod source;
mod syntax;
mod templar;
mod url;
mod value;
mod vm;

pub use builtins::short_name;
pub use error::{ErrorKind, RenderError};
pub use file::FileOptions;
pub use map::{Key, Map};
pub use marks::{Marked, Marks, Unknown};
pub use origin::Origin;
pub use plugins::{Lookups, PluginKind, Plugins};
pub use random::Random;
pub use renderer::Renderer;
pub use source::Template;
pub use syntax::{SourceKind, Syntax, Uses};
pub use templar::Templar;
pub use value::{Scope, Sealed, Text, Value};

type Result<T, E = RenderError> = std::result::Result<T, E>;
