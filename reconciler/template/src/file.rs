//! Template files: their options, and the variables that only they have.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    Marks, Origin, Renderer, Result, Scope, SourceKind, Syntax, Template, Text, Value, budget,
    error::failed,
    filters::controller::account,
    py::{Moment, Py},
    syntax::Dialect,
    vm::Place,
};

#[derive(Clone, Debug, Default)]
pub struct FileOptions {
    /// The defaults that a `#jinja2:` header overrides.
    pub syntax: Syntax,
    /// Where `include`, `import` and `extends` look: in each folder's `templates`, then in the folder.
    /// The file's own folder comes last.
    pub search_path: Vec<PathBuf>,
    /// The value of `template_destpath`.
    pub destination: Option<Text>,
    /// The setting that gives `ansible_managed`, unless that is a variable. By default, "Ansible managed".
    pub ansible_managed: Option<String>,
    /// What the task called the file.
    pub name: String,
}

impl Renderer {
    /// Renders `source`, the text of the file at `path`. A file with one lone output keeps that
    /// output's type, as the `template` lookup needs; `to_string` gives what a host is sent.
    pub fn render_file(&self, path: &Path, source: &str, options: &FileOptions) -> Result<Value> {
        if !Template::has_syntax(source) && options.syntax == Syntax::default() {
            return Ok(source.into());
        }
        let file: Arc<Path> = path.into();
        let origin = Origin { file: file.clone(), line: 1, column: 1 };
        let dialect = Dialect { syntax: Some(options.syntax.clone()), ..Dialect::bare(SourceKind::File) };
        let program = self.templar().program(source, &dialect).map_err(|mut error| {
            error.origin.get_or_insert(origin.clone()).file = file.clone();
            error
        })?;
        let scope = FileScope { file: file.clone(), options: options.clone(), outer: self.clone() };
        let search_path =
            options.search_path.iter().cloned().chain(path.parent().map(Path::to_owned)).collect();
        let place = Place { file, search_path };
        budget::nested(|| program.run(&self.with_scope(Arc::new(scope)), Some(place))?.export())
            .map_err(|error| error.at(Some(&origin)))
    }
}

#[derive(Debug)]
struct FileScope {
    file: Arc<Path>,
    options: FileOptions,
    outer: Renderer,
}

impl FileScope {
    fn about_file(&self, name: &str) -> Option<Value> {
        let path_text = |path: &Path| Value::from(&*path.to_string_lossy());
        let date = |instant| Py::from(Moment::naive(instant, &Moment::zone(false))).export().ok();
        let external = |value: Value| value.with_marks(Marks::EXTERNAL);
        match name.strip_prefix("template_")? {
            "path" => Some(path_text(&self.file)),
            "fullpath" => Some(path_text(&std::path::absolute(&self.file).ok()?)),
            "destpath" => Some(self.options.destination.clone().map_or(Value::Null, Value::Text)),
            "host" => Some(external(fs::read_to_string("/proc/sys/kernel/hostname").ok()?.trim().into())),
            "uid" => Some(external(user_name(fs::metadata(&self.file).ok()?.uid()))),
            "run_date" => date(Moment::clock(&self.outer)),
            // A checkout sets this time, so it differs between two that hold the same text.
            "mtime" => {
                self.outer.mark(Marks::VOLATILE);
                date(fs::metadata(&self.file).ok()?.modified().ok()?.try_into().ok()?)
            }
            _ => None,
        }
    }

    /// The setting is a format for the file's name, owner, host and time, and then a template.
    fn managed(&self) -> Result<Value> {
        let Some(format) = &self.options.ansible_managed else { return Ok("Ansible managed".into()) };
        let about = |name| self.outer.render(&self.about_file(name).unwrap_or_default());
        let (mut text, mut rest) = (String::new(), format.as_str());
        while let Some(first) = rest.chars().next() {
            let field = ["{{", "}}", "{file}", "{uid}", "{host}"].into_iter().find(|it| rest.starts_with(it));
            let piece;
            (piece, rest) = rest.split_at(field.map_or(first.len_utf8(), str::len));
            text += &match piece {
                "{{" | "}}" => piece[1..].to_owned(),
                "{file}" if Template::has_syntax(&self.options.name) => {
                    "(a name that holds a template)".to_owned()
                }
                "{file}" => self.options.name.replace('%', "%%"),
                "{uid}" => about("template_uid")?.to_string(),
                "{host}" => about("template_host")?.to_string(),
                other => other.to_owned(),
            };
        }
        if format.contains('%') {
            let time = about("template_mtime")?.to_string().replace(' ', "T");
            text = Moment::from_iso(&time).ok_or_else(|| failed!("the file has no time"))?.format(&text)?;
        }
        Ok(Value::trusted(&text, None))
    }
}

fn user_name(uid: u32) -> Value {
    let name = account(2, &uid.to_string()).and_then(|fields| fields.into_iter().next());
    name.map_or(i64::from(uid).into(), Value::from)
}

impl Scope for FileScope {
    fn get(&self, name: &str) -> Option<Value> {
        // Reading the variable says what is wrong.
        let broken =
            |_| Value::trusted("{{ undef('the setting `ansible_managed` is not a valid format') }}", None);
        let managed = || self.managed().unwrap_or_else(broken);
        let variable = self.about_file(name).or_else(|| self.outer.scope().get(name));
        variable.or_else(|| (name == "ansible_managed").then(managed))
    }

    fn names(&self) -> Vec<Text> {
        self.outer.scope().names()
    }
}
