//! What a templar gets from outside this crate.

use std::path::{Path, PathBuf};

use crate::{Map, RenderError, Renderer, Value};

/// The native lookups, and the repository's way to read YAML and to see the controller.
pub trait Lookups: Send + Sync {
    /// `name` is as written: short or fully qualified.
    fn has(&self, name: &str) -> bool;

    /// The list that `query(name, ...)` gives; called only if `has(name)`. Terms and options are
    /// rendered, and `wantlist` and `errors` are dealt with. The results are read as variables are, so
    /// they may be marked or hold templates. Other marks go through [`Renderer::mark`].
    fn lookup(
        &self,
        name: &str,
        terms: &[Value],
        options: &Map,
        renderer: &Renderer,
    ) -> Result<Vec<Value>, RenderError>;

    /// One YAML document, for `from_yaml`. Templates in the result count as plain text.
    fn parse_yaml(&self, text: &str) -> Result<Value, String>;

    /// Where a path that a template names really is. The default is this process's view, here and below.
    fn locate(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    /// A variable of the environment.
    fn environment(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }

    /// Comes before a template looks for a file to include.
    fn note(&self, _path: &Path) {}

    /// Comes before that file is read. An error if it may not be, and else the marks that its content takes.
    fn admit(&self, _path: &Path) -> crate::Result<crate::Marks> {
        Ok(crate::Marks::empty())
    }

    /// The same for the environment, which is as private as the file that shows it.
    fn admit_environment(&self) -> crate::Result<crate::Marks> {
        self.admit(Path::new("/proc/self/environ"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PluginKind {
    Filter,
    Test,
    Lookup,
}

impl std::fmt::Display for PluginKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Filter => "filter",
            Self::Test => "test",
            Self::Lookup => "lookup",
        })
    }
}

/// Serves the filters, tests and lookups that are not native.
pub trait Plugins: Send + Sync {
    /// An error says why it can't tell, or why the plugin can't be used.
    fn has(&self, kind: PluginKind, name: &str) -> Result<bool, RenderError>;

    /// Whether it has its own plugin in place of a native one. This is asked at every call.
    fn replaces(&self, kind: PluginKind, name: &str) -> bool;

    /// Arguments are rendered, and the input of a filter or test comes first. A lookup returns a list.
    fn call(
        &self,
        kind: PluginKind,
        name: &str,
        arguments: &[Value],
        options: &Map,
        renderer: &Renderer,
    ) -> Result<Value, RenderError>;
}
