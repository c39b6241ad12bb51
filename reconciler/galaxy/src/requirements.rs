//! What a requirements file asks for.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use moorline_project::{Config, Diagnostic, Files, Node, NodeKind, Result, http::public_url, yaml::list};
use moorline_template::{Origin, Value};

use crate::{collection, range::Range};

const MAX_INCLUDE_DEPTH: usize = 10;
const ARCHIVE_ENDINGS: [&str; 3] = [".tar.gz", ".tgz", ".tar"];

#[derive(Clone, Debug)]
pub enum Source {
    /// A name that a Galaxy server knows.
    Galaxy(String),
    /// `subdir` holds one collection, or several.
    Git {
        url: String,
        subdir: String,
    },
    Url(String),
    /// An archive or a folder.
    Path(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Requirement {
    pub source: Source,
    /// A range for a collection from a server; otherwise a tag, a branch or a commit.
    pub version: Option<String>,
    /// The folder of a role.
    pub name: String,
    /// The name or URL of the one server to ask.
    pub server: Option<String>,
    pub origin: Origin,
}

#[derive(Debug, Default)]
pub struct Requirements {
    pub roles: Vec<Requirement>,
    pub collections: Vec<Requirement>,
}

/// The requirements files in these folders, and in their `collections` and `roles`.
pub fn find(dirs: &[PathBuf]) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for dir in dirs.iter().flat_map(|dir| [dir.clone(), dir.join("collections"), dir.join("roles")]) {
        let file = ["requirements.yml", "requirements.yaml"]
            .map(|name| dir.join(name))
            .into_iter()
            .find(|file| file.is_file());
        found.extend(file.filter(|file| !found.contains(file)));
    }
    found
}

pub fn read_yaml(file: &Path) -> Result<Arc<Node>> {
    Files::new(Arc::default()).yaml(file)
}

/// A scalar as it was typed, so that the version 1.10 does not become 1.1.
pub fn written(node: &Node) -> Result<Option<String>> {
    let typed = || {
        let text = fs::read_to_string(&node.origin.file).ok()?;
        let line = text.lines().nth(node.origin.line as usize - 1)?;
        let word = line.chars().skip(node.origin.column as usize - 1);
        let word: String = word.take_while(|c| c.is_ascii_alphanumeric() || "._-".contains(*c)).collect();
        (!word.is_empty()).then_some(word)
    };
    match &node.kind {
        NodeKind::Scalar(Value::Null) => Ok(None),
        NodeKind::Scalar(number @ (Value::Int(_) | Value::Float(_))) => {
            Ok(typed().or_else(|| Some(number.to_string())))
        }
        NodeKind::Scalar(value) => {
            Ok(Some(value.to_string().trim().to_owned()).filter(|text| !text.is_empty()))
        }
        _ => Err(Diagnostic::at(&node.origin, "expected text here")),
    }
}

pub fn field(node: &Node, key: &str) -> Result<Option<String>> {
    node.get(key).map_or(Ok(None), written)
}

impl Requirements {
    pub fn read(files: &[PathBuf], config: &Config) -> Result<Self> {
        let mut all = Self::default();
        files.iter().try_for_each(|file| all.read_file(file, config, 0))?;
        Ok(all)
    }

    pub fn is_empty(&self) -> bool {
        self.roles.is_empty() && self.collections.is_empty()
    }

    fn read_file(&mut self, file: &Path, config: &Config, depth: usize) -> Result<()> {
        let root = read_yaml(file)?;
        let mut roles = Some(&*root);
        if let NodeKind::Map(sections) = &root.kind {
            roles = root.get("roles");
            if let Some((key, _)) =
                sections.iter().find(|(key, _)| !matches!(key.text(), Some("roles" | "collections")))
            {
                let error =
                    Diagnostic::at(&key.origin, "a requirements file has only `roles` and `collections`");
                return Err(error.suggest(key.text().unwrap_or_default(), ["roles", "collections"]));
            }
        }
        for entry in list(roles, "`roles`")? {
            match field(entry, "include")? {
                Some(_) if depth >= MAX_INCLUDE_DEPTH => {
                    return Err(Diagnostic::at(
                        &entry.origin,
                        format!("includes are nested more than {MAX_INCLUDE_DEPTH} deep"),
                    ));
                }
                Some(name) => self.read_file(&local_path(&name, &entry.origin, config), config, depth + 1)?,
                None => self
                    .roles
                    .push(Requirement::role(entry, config).map_err(|error| error.or_at(&entry.origin))?),
            }
        }
        for entry in list(root.get("collections"), "`collections`")? {
            self.collections
                .push(Requirement::collection(entry, config).map_err(|error| error.or_at(&entry.origin))?);
        }
        Ok(())
    }
}

impl Requirement {
    /// Reads `source[,version[,name]]`, or a mapping.
    pub fn role(entry: &Node, config: &Config) -> Result<Self> {
        let named = field(entry, "name")?;
        let spec = field(entry, "src")?
            .or(field(entry, "role")?)
            .or(named.clone())
            .or(entry.text().map(str::to_owned));
        let spec = spec.ok_or_else(|| Diagnostic::new("a role needs a `src` or a `name`"))?;
        let mut parts =
            spec.split(',').map(|part| Some(part.trim().to_owned()).filter(|part| !part.is_empty()));
        let (location, version, name) =
            (parts.next().flatten().unwrap_or_default(), parts.next().flatten(), parts.next().flatten());
        let path = local_path(location.trim_start_matches("file://"), &entry.origin, config);
        let is_archive = ARCHIVE_ENDINGS.iter().any(|end| location.ends_with(end));
        let scm = field(entry, "scm")?.or(location.starts_with("hg+").then(|| "hg".to_owned()));
        let source = match scm.as_deref() {
            Some("git") => git(&location, config),
            Some(other) => {
                return Err(Diagnostic::new(format!(
                    "`scm: {other}` is not supported: use Git, or an archive"
                )));
            }
            None if is_git(&location) || location.ends_with(".git") => git(&location, config),
            None if location.contains("://github.com/") && !is_archive => git(&location, config),
            None if is_web(&location) => Source::Url(location.clone()),
            None if is_archive || location.contains('/') => Source::Path(path),
            None => Source::Galaxy(location.clone()),
        };
        let name = named.filter(|named| *named != spec).or(name).unwrap_or_else(|| {
            let url = public_url(&location);
            let last = url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
            ARCHIVE_ENDINGS
                .iter()
                .chain(&[".git"])
                .find_map(|end| last.strip_suffix(end))
                .unwrap_or(last)
                .to_owned()
        });
        if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err(Diagnostic::new(format!("`{name}` cannot be the name of a role")));
        }
        Ok(Self {
            source,
            version: field(entry, "version")?.or(version),
            name,
            server: None,
            origin: entry.origin.clone(),
        })
    }

    fn collection(entry: &Node, config: &Config) -> Result<Self> {
        if !list(entry.get("signatures"), "`signatures`")?.is_empty() {
            return Err(Diagnostic::new("the signatures of a collection cannot be verified")
                .hint("install it with ansible-galaxy into `collections_path`, and remove `signatures`"));
        }
        let (kind, given) = (field(entry, "type")?, field(entry, "source")?);
        let name = field(entry, "name")?.or(entry.text().map(str::to_owned));
        // Unless the collection is from a server, `source` is where it is.
        let is_located = kind.as_deref().is_some_and(|kind| kind != "galaxy")
            && name.as_deref().is_none_or(collection::is_name);
        let (location, server) =
            if is_located || name.is_none() { (given.or(name), None) } else { (name, given) };
        let location = location.ok_or_else(|| Diagnostic::new("a collection needs a `name`"))?;
        let version = field(entry, "version")?;
        Ok(Self {
            server,
            ..Self::collection_at(&location, kind.as_deref(), version, &entry.origin, config)?
        })
    }

    pub fn collection_at(
        location: &str,
        kind: Option<&str>,
        version: Option<String>,
        origin: &Origin,
        config: &Config,
    ) -> Result<Self> {
        let split = |at| {
            location
                .split_once(at)
                .map_or((location, None), |(before, after)| (before, Some(after.to_owned())))
        };
        let path = local_path(location.trim_start_matches("file://"), origin, config);
        let (source, inline) = match kind {
            Some("git") => (git(split(',').0, config), split(',').1),
            None if is_git(location) => (git(split(',').0, config), split(',').1),
            Some("url") | None if is_web(location) => (Source::Url(location.to_owned()), None),
            Some("galaxy") | None if collection::is_name(split(':').0) => {
                (Source::Galaxy(split(':').0.to_owned()), split(':').1)
            }
            Some("file" | "dir" | "subdirs" | "url") | None if path.exists() => (Source::Path(path), None),
            Some("galaxy" | "file" | "dir" | "subdirs" | "url") | None => {
                return Err(Diagnostic::new(format!(
                    "`{}` is not a collection's name, a URL or a path that exists",
                    public_url(location)
                ))
                .hint("a name is written as `namespace.collection`"));
            }
            Some(other) => {
                return Err(Diagnostic::new(format!("`{other}` is not a type of source"))
                    .hint("the types are galaxy, git, url, file, dir and subdirs"));
            }
        };
        let version = version.filter(|version| version != "*").or(inline);
        let requirement = Self { source, version, name: String::new(), server: None, origin: origin.clone() };
        requirement.range().map(|_| requirement)
    }

    /// The versions that a collection may have.
    pub fn range(&self) -> Result<Range> {
        Range::parse(
            self.version
                .as_deref()
                .filter(|_| !matches!(self.source, Source::Git { .. }))
                .unwrap_or_default(),
        )
    }

    /// What it asks for, wherever it is written. While this stays the same, so does what meets it.
    pub fn identity(&self) -> String {
        let source = match &self.source {
            Source::Galaxy(name) => format!("galaxy {name}"),
            Source::Git { url, subdir } => format!("git {url} {subdir}"),
            Source::Url(url) => format!("url {url}"),
            // Its content is read each time, and a checkout's path changes with each revision.
            Source::Path(_) => "path".to_owned(),
        };
        let optional = |text: &Option<String>| text.clone().unwrap_or_default();
        [source, optional(&self.version), self.name.clone(), optional(&self.server)].join("\t")
    }
}

fn is_git(location: &str) -> bool {
    ["git+", "git@", "git://", "ssh://"].iter().any(|start| location.starts_with(start))
}

fn is_web(location: &str) -> bool {
    location.starts_with("https://") || location.starts_with("http://")
}

fn git(location: &str, config: &Config) -> Source {
    let location = location.strip_prefix("git+").unwrap_or(location);
    let (url, subdir) = location.split_once('#').unwrap_or((location, ""));
    let url =
        if url.contains(':') { url.to_owned() } else { config.resolve(url).to_string_lossy().into_owned() };
    Source::Git { url, subdir: subdir.trim_matches('/').to_owned() }
}

/// Ansible starts from the working directory. A repository may count on that being the file's own folder.
fn local_path(name: &str, origin: &Origin, config: &Config) -> PathBuf {
    let (path, beside) = (config.resolve(name), origin.file.with_file_name(name));
    if path.exists() || !beside.exists() { path } else { beside }
}
