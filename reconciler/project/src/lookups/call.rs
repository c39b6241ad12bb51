//! One call of a lookup: its terms and options, and the way to the controller's files.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
};

use moorline_template::{ErrorKind, Lookups, Map, Marks, Renderer, Value};

use super::{NativeLookups, Outcome, failed, from_diagnostic, unknown};
use crate::{FileContent, args, search};

pub struct Call<'a> {
    pub lookups: &'a NativeLookups,
    pub terms: &'a [Value],
    pub options: Options,
    pub renderer: &'a Renderer,
}

impl Deref for Call<'_> {
    type Target = NativeLookups;

    fn deref(&self) -> &NativeLookups {
        self.lookups
    }
}

impl Call<'_> {
    pub fn texts(&self) -> Outcome<Vec<&str>> {
        let wrong = |term: &Value| failed(format!("it takes text, not a value of type {}", term.type_name()));
        self.terms.iter().map(|term| term.as_str().ok_or_else(|| wrong(term))).collect()
    }

    pub fn some_terms(&self) -> Outcome<&[Value]> {
        if self.terms.is_empty() { Err(failed("it needs at least one term")) } else { Ok(self.terms) }
    }

    /// Leaves to the template engine what it does already.
    pub fn evaluate<const N: usize>(&self, expression: &str, vars: [(&str, Value); N]) -> Outcome<Value> {
        let vars = vars.into_iter().map(|(name, value)| (name.into(), value)).collect();
        self.renderer.with_vars(vars).evaluate(expression)
    }

    /// `None` if it is undefined.
    pub fn variable(&self, name: &str) -> Outcome<Option<Value>> {
        match self.renderer.variable(name) {
            Err(error) if error.kind == ErrorKind::Undefined => Ok(None),
            rendered => rendered.map(Some),
        }
    }

    pub fn playbook_dir(&self) -> Outcome<PathBuf> {
        let dir = self.variable("playbook_dir")?;
        Ok(dir.map_or_else(|| self.config.base_dir.clone(), |dir| dir.to_string().into()))
    }

    pub fn search_path(&self) -> Outcome<Vec<PathBuf>> {
        let listed = self.variable("ansible_search_path")?.unwrap_or_default();
        let mut dirs: Vec<PathBuf> =
            listed.as_list().unwrap_or_default().iter().map(|dir| dir.to_string().into()).collect();
        dirs.extend(Some(self.playbook_dir()?).filter(|last| !dirs.contains(last)));
        Ok(dirs)
    }

    fn candidates(&self, subdir: &str, name: &str) -> Outcome<Vec<PathBuf>> {
        Ok(search::candidates(&self.search_path()?, subdir, &self.config.expand_home(name)))
    }

    pub fn find(&self, subdir: &str, name: &str) -> Outcome<Option<PathBuf>> {
        let candidates = self.candidates(subdir, name)?;
        let paths = candidates.iter().map(|path| self.policy.path_to_read(path));
        // That a file is absent can change without a commit, too.
        Ok(paths.inspect(|path| self.note_place(path)).find(|path| path.exists()))
    }

    pub fn require(&self, subdir: &str, name: &str) -> Outcome<PathBuf> {
        if let Some(path) = self.find(subdir, name)? {
            return Ok(path);
        }
        let tried: Vec<_> =
            self.candidates(subdir, name)?.iter().map(|path| path.display().to_string()).collect();
        Err(failed(format!("there is no file `{name}`; looked for: {}", tried.join(", "))))
    }

    /// Marks the render if it depends on a path that a commit does not fix.
    pub fn note_place(&self, path: &Path) {
        self.files.consulted.note(path);
        let checkout = self.policy.kept.as_ref().map_or(&self.config.base_dir, |kept| &kept.checkout);
        if !path.starts_with(checkout) {
            self.renderer.mark(Marks::EXTERNAL);
        }
    }

    pub fn read(&self, path: &Path) -> Outcome<FileContent> {
        // What a run has kept may be a password.
        if self.policy.kept.as_ref().is_some_and(|kept| path.starts_with(&kept.store)) {
            self.renderer.mark(Marks::SECRET);
        }
        self.renderer.mark(self.admit(path)?);
        let content = self.files.read_limited(path).map_err(from_diagnostic)?;
        self.renderer.mark(content.marks() | Marks::UNTRUSTED);
        Ok(content)
    }

    pub fn read_text(&self, path: &Path) -> Outcome<String> {
        self.read(path)?.text(path).map(str::to_owned).map_err(from_diagnostic)
    }

    /// Comes before each command and request.
    pub fn reach_outside(&self) -> Outcome<()> {
        self.renderer.mark(Marks::EXTERNAL | Marks::UNTRUSTED);
        if self.policy.run_commands {
            return Ok(());
        }
        Err(unknown(
            "it needs a command or a request that is made only once the revision is cleared to apply",
        ))
    }
}

/// An option that is null counts as not given.
#[derive(Clone)]
pub struct Options(pub Map);

impl Options {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name).filter(|value| !matches!(value, Value::Null))
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(Value::to_string)
    }

    pub fn flag(&self, name: &str, default: bool) -> Outcome<bool> {
        let flag = self.get(name).map_or(Some(default), Value::to_bool);
        flag.ok_or_else(|| failed(format!("`{name}` must be true or false")))
    }

    pub fn number(&self, name: &str) -> Outcome<Option<i64>> {
        let parse = |text: String| text.trim().trim_end_matches(".0").parse();
        self.text(name).map(parse).transpose().map_err(|_| failed(format!("`{name}` must be a whole number")))
    }

    /// Takes the `name=value` words out of a term, and returns its other words.
    pub fn take_from(&mut self, term: &str, names: &[&str]) -> Outcome<String> {
        let args::Arguments { named, free_form } =
            args::parse(term, false).map_err(|error| failed(error.message))?;
        for (name, value) in named {
            if !names.contains(&name.as_str()) {
                return Err(failed(format!("it has no option `{name}`; it has {}", names.join(", "))));
            }
            self.0.insert(name.into(), value.into());
        }
        Ok(free_form.unwrap_or_default().trim().to_owned())
    }
}
