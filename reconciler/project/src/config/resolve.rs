//! Gives each setting its value: from the environment, the file or its default.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use moorline_template::{Origin, Value};

use super::settings::{Kind, SETTINGS, Setting};
use crate::{
    Diagnostic, FileContent, Result,
    args::unquote,
    ini::{Dialect, Ini},
    search::normalize,
};

pub type Environment = BTreeMap<String, String>;

#[derive(Clone)]
pub struct Settings {
    values: BTreeMap<&'static str, Value>,
    /// For the sections whose names the user picks.
    pub file: Arc<Ini>,
}

/// The first configuration file that exists, with a warning if one was passed over.
pub fn find_file(base_dir: &Path, env: &Environment) -> (Option<PathBuf>, Option<Diagnostic>) {
    let named = env.get("ANSIBLE_CONFIG").map(|name| expand_path(name, base_dir, env));
    let named = named.map(|path| if path.is_dir() { path.join("ansible.cfg") } else { path });
    let local = base_dir.join("ansible.cfg");
    let is_unsafe = fs::metadata(base_dir).is_ok_and(|meta| meta.permissions().mode() & 0o002 != 0);
    let home = env.get("HOME").map(|home| Path::new(home).join(".ansible.cfg"));
    let candidates =
        [named.clone(), (!is_unsafe).then(|| local.clone()), home, Some("/etc/ansible/ansible.cfg".into())];
    let file = candidates.into_iter().flatten().find(|path| path.is_file());
    let warning = (is_unsafe && local.exists() && (file.is_none() || file != named)).then(|| {
        Diagnostic::new(format!("{} is not read, as anyone may write to its folder", local.display()))
            .hint("run `chmod o-w` on the folder, or name the file in ANSIBLE_CONFIG")
    });
    (file, warning)
}

pub fn expand_home(name: &str, env: &Environment) -> String {
    match (name.strip_prefix('~'), env.get("HOME")) {
        (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => format!("{home}{rest}"),
        _ => name.to_owned(),
    }
}

/// Replaces `$NAME` and `${NAME}`, where that variable is set.
fn expand_variables(text: &str, env: &Environment) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let bare = piece
            .split_at(piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len()));
        let (name, rest) = piece.strip_prefix('{').and_then(|inner| inner.split_once('}')).unwrap_or(bare);
        expanded.extend(env.get(name).map_or(["$", piece], |value| [value, rest]));
    }
    expanded
}

pub fn expand_path(name: &str, dir: &Path, env: &Environment) -> PathBuf {
    normalize(&dir.join(expand_home(&expand_variables(name, env), env)))
}

/// A setting as somebody wrote it.
struct Written<'a> {
    text: String,
    name: String,
    origin: Option<&'a Origin>,
    /// What relative paths start from.
    dir: &'a Path,
}

impl Settings {
    pub fn resolve(file: Option<&Path>, base_dir: &Path, env: &Environment) -> Result<Self> {
        let ini = Arc::new(file.map(read_ini).transpose()?.unwrap_or_default());
        let file_dir = file.and_then(Path::parent).unwrap_or(base_dir);
        let mut settings = Self { values: BTreeMap::new(), file: ini.clone() };
        for setting in SETTINGS {
            let written = from_env(setting, env, base_dir).or_else(|| from_file(setting, &ini, file_dir));
            let mut written = written.unwrap_or_else(|| {
                let home = settings.text("ANSIBLE_HOME").unwrap_or_default();
                let text = setting.default.replace("{{HOME}}", &home);
                Written { text, name: setting.name.to_owned(), origin: None, dir: base_dir }
            });
            written.text = written.text.replace("{{CWD}}", &base_dir.to_string_lossy());
            let value = convert(setting.kind, &written, env)
                .map_err(|error| Diagnostic { origin: written.origin.cloned(), ..error })?;
            settings.values.insert(setting.name, value);
        }
        Ok(settings)
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    pub fn flag(&self, name: &str) -> bool {
        matches!(self.values[name], Value::Bool(true))
    }

    /// `None` if it is not set, or too large.
    pub fn number<T: TryFrom<i64>>(&self, name: &str) -> Option<T> {
        let Value::Int(number) = self.values[name] else { return None };
        number.try_into().ok()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name)?.as_str().map(str::to_owned)
    }

    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.values[name].as_str().map(PathBuf::from)
    }

    pub fn list<T: for<'a> From<&'a str>>(&self, name: &str) -> Vec<T> {
        self.values[name]
            .as_list()
            .unwrap_or_default()
            .iter()
            .filter_map(Value::as_str)
            .map(T::from)
            .collect()
    }
}

fn read_ini(file: &Path) -> Result<Ini> {
    let bytes = fs::read(file).map_err(|error| Diagnostic::unreadable(file, &error))?;
    let content = FileContent { bytes, was_encrypted: false };
    Ini::parse(content.text(file)?, file, Dialect { inline_comments: true, ..Dialect::default() })
}

fn from_env<'a>(setting: &Setting, env: &Environment, dir: &'a Path) -> Option<Written<'a>> {
    setting.variables.split_whitespace().rev().find_map(|suffix| {
        let name = format!("ANSIBLE_{suffix}");
        Some(Written { text: env.get(&name)?.clone(), name, origin: None, dir })
    })
}

fn from_file<'a>(setting: &Setting, ini: &'a Ini, dir: &'a Path) -> Option<Written<'a>> {
    setting.keys.split_whitespace().rev().find_map(|name| {
        let (section, key) = name.split_once('.').unwrap_or(("defaults", name));
        let entry = ini.get(section, key)?;
        let text = entry.value.as_deref().unwrap_or_default().trim();
        let text = if matches!(setting.kind, Kind::List) { text } else { unquote(text) };
        Some(Written { text: text.to_owned(), name: key.to_owned(), origin: Some(&entry.origin), dir })
    })
}

fn convert(kind: Kind, Written { text, name, dir, .. }: &Written, env: &Environment) -> Result<Value> {
    let path = |name: &str| Value::from(&*expand_path(name, dir, env).to_string_lossy());
    let words =
        |separator| text.split(separator).map(|word| unquote(word.trim())).filter(|word| !word.is_empty());
    let wrong = |expected: String| {
        let error = Diagnostic::new(format!("`{name}` must be {expected}"));
        if text.contains('#') { error.hint("after a value, only ` ;` starts a comment") } else { error }
    };
    Ok(match kind {
        // Ansible takes any other word for false. One that may mean true is better refused.
        Kind::Flag => match text.split([' ', '\t', '#']).next().unwrap_or_default().to_lowercase().as_str() {
            "" | "n" | "no" | "off" | "0" | "false" | "f" | "none" => false.into(),
            "y" | "yes" | "on" | "1" | "true" | "t" if !text.contains([' ', '\t', '#']) => true.into(),
            _ => return Err(wrong("true or false".to_owned())),
        },
        Kind::List => words(',').collect(),
        Kind::Paths(separator) => words(separator).map(path).collect(),
        Kind::Text | Kind::Path if text.is_empty() => Value::Null,
        Kind::Text => text.as_str().into(),
        Kind::Path => path(text),
        Kind::Number if text.is_empty() && name == "DEFAULT_REMOTE_PORT" => Value::Null,
        Kind::Number => {
            let number: u32 = text
                .strip_suffix(".0")
                .unwrap_or(text)
                .parse()
                .map_err(|_| wrong("a whole number".to_owned()))?;
            i64::from(number).into()
        }
        Kind::OneOf(choices) if choices.contains(&text.as_str()) => text.as_str().into(),
        Kind::OneOf(choices) => return Err(wrong(format!("one of {}", choices.join(", ")))),
        Kind::Only(supported) => {
            let value = words(',').map(crate::short_name).collect::<Vec<_>>().join(",");
            if !supported.contains(&value.as_str()) {
                let hint = format!("remove it, or set it to `{}`", supported.last().unwrap_or(&""));
                return Err(Diagnostic::new(format!("`{name} = {text}` is not supported")).hint(hint));
            }
            value.into()
        }
    })
}
