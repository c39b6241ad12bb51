//! The files of one revision: read, decrypted and parsed once.

use std::{
    collections::{HashMap, HashSet},
    fs,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use moorline_template::{Map, Marks, Origin};
use parking_lot::Mutex;

use crate::{
    Config, Consulted, Diagnostic, Fence, HashBehaviour, Result, Stamp, Vault,
    config::{Severity, VARS_EXTENSIONS},
    merge_vars,
    vault::is_encrypted,
    yaml::{self, Node},
};

/// Deep enough for any real tree; a loop of links ends here.
const MAX_FOLDER_DEPTH: usize = 32;

pub struct FileContent {
    pub bytes: Vec<u8>,
    pub was_encrypted: bool,
}

impl FileContent {
    pub fn marks(&self) -> Marks {
        if self.was_encrypted { Marks::SECRET } else { Marks::empty() }
    }

    /// The content as text. `path` is for the error.
    pub fn text(&self, path: &Path) -> Result<&str> {
        str::from_utf8(&self.bytes).map_err(|error| {
            let lines = self.bytes[..error.valid_up_to()].iter().filter(|&&byte| byte == b'\n').count();
            let origin = Origin { file: path.into(), line: lines as u32 + 1, column: 1 };
            Diagnostic::at(&origin, "this file is not UTF-8 text").hint("save it as UTF-8")
        })
    }
}

#[derive(Clone)]
struct Parsed {
    root: Arc<Node>,
    vars: Arc<OnceLock<Result<Arc<Map>>>>,
    /// A play may rewrite a file before it includes the file again. These tell whether it has.
    stamp: Option<Stamp>,
    text_hash: u64,
}

/// Values by path. The lock is not held while one is made, so two threads may both make it.
struct Cache<T>(Mutex<HashMap<PathBuf, T>>);

impl<T: Clone> Cache<T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get_or_try(&self, path: &Path, make: impl FnOnce() -> Result<T>) -> Result<T> {
        if let Some(known) = self.0.lock().get(path) {
            return Ok(known.clone());
        }
        let made = make()?;
        Ok(self.0.lock().entry(path.to_owned()).or_insert(made).clone())
    }
}

pub struct Files {
    pub consulted: Consulted,
    /// Set for a revision that is not cleared to apply.
    pub fence: OnceLock<Arc<Fence>>,
    vault: Arc<Vault>,
    hash_behaviour: HashBehaviour,
    duplicate_keys: Severity,
    extensions: Vec<String>,
    parsed: Mutex<HashMap<PathBuf, Parsed>>,
    named: Cache<Option<Arc<Map>>>,
    listings: Cache<Arc<HashSet<String>>>,
    /// By ciphertext, as deriving a key is slow by design.
    decrypted: Mutex<HashMap<Vec<u8>, Vec<u8>>>,
    warnings: Mutex<Vec<Diagnostic>>,
}

impl std::fmt::Debug for Files {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Files").finish_non_exhaustive()
    }
}

impl Files {
    /// Reads files by Ansible's default settings.
    pub fn new(vault: Arc<Vault>) -> Arc<Self> {
        Arc::new(Self::with_defaults(vault))
    }

    /// Reads files as `config` says.
    pub fn configured(vault: Arc<Vault>, config: &Config) -> Arc<Self> {
        Arc::new(Self {
            hash_behaviour: config.hash_behaviour,
            duplicate_keys: config.duplicate_keys,
            extensions: config.vars_extensions.clone(),
            ..Self::with_defaults(vault)
        })
    }

    fn with_defaults(vault: Arc<Vault>) -> Self {
        Self {
            warnings: Mutex::new(vault.warnings.clone()),
            vault,
            hash_behaviour: HashBehaviour::Replace,
            duplicate_keys: Severity::Warning,
            extensions: VARS_EXTENSIONS.split(',').map(str::to_owned).collect(),
            consulted: Consulted::default(),
            fence: OnceLock::new(),
            parsed: Mutex::default(),
            named: Cache::new(),
            listings: Cache::new(),
            decrypted: Mutex::default(),
        }
    }

    pub fn vault(&self) -> &Arc<Vault> {
        &self.vault
    }

    /// An error if the file may not be read, and else the marks that its content takes.
    pub fn admit(&self, path: &Path) -> Result<Marks> {
        self.fence.get().map_or(Ok(Marks::empty()), |fence| fence.admit(path))
    }

    pub fn read(&self, path: &Path) -> Result<FileContent> {
        self.consulted.note(path);
        self.decrypted(fs::read(path), path)
    }

    /// Reads a file that is to be parsed, unless it is too large for that.
    pub(crate) fn read_limited(&self, path: &Path) -> Result<FileContent> {
        self.consulted.note(path);
        self.decrypted(fs::File::open(path).and_then(read_limited), path)
    }

    fn decrypted(&self, bytes: io::Result<Vec<u8>>, path: &Path) -> Result<FileContent> {
        self.admit(path)?;
        let bytes = bytes.map_err(|error| Diagnostic::unreadable(path, &error))?;
        if !is_encrypted(&bytes) {
            return Ok(FileContent { bytes, was_encrypted: false });
        }
        if let Some(plain) = self.decrypted.lock().get(&bytes) {
            return Ok(FileContent { bytes: plain.clone(), was_encrypted: true });
        }
        let plain = self.vault.decrypt(&bytes).map_err(|error| Diagnostic {
            message: format!("cannot decrypt {}: {}", path.display(), error.message),
            ..error
        })?;
        self.decrypted.lock().insert(bytes, plain.clone());
        Ok(FileContent { bytes: plain, was_encrypted: true })
    }

    pub fn yaml(&self, path: &Path) -> Result<Arc<Node>> {
        Ok(self.parse(path)?.root)
    }

    /// The mapping in a file. What an encrypted file holds is marked secret.
    pub fn vars(&self, path: &Path) -> Result<Arc<Map>> {
        let Parsed { root, vars, .. } = self.parse(path)?;
        let read = || {
            root.to_variables().or_else(|| root.is_blank().then(Arc::default)).ok_or_else(|| {
                Diagnostic::at(&root.origin, "a file of variables must hold a mapping")
                    .hint("write each variable as `name: value`")
            })
        };
        vars.get_or_init(read).clone()
    }

    /// The variables in the file or folder `name` in `dir`, as for `group_vars` and a role's defaults.
    pub fn vars_named(&self, dir: &Path, name: &str) -> Result<Option<Arc<Map>>> {
        // One listing answers for the thousands of hosts that have no file.
        let listing = self.listings.get_or_try(dir, || {
            self.consulted.note(dir);
            Ok(Arc::new(if dir.is_dir() { names_in(dir)?.into_iter().collect() } else { HashSet::new() }))
        })?;
        if listing.is_empty() {
            return Ok(None);
        }
        self.named.get_or_try(&dir.join(name), || {
            let endings = std::iter::once("").chain(self.extensions.iter().map(String::as_str));
            let names = endings.map(|end| format!("{name}{end}"));
            let listed = names.filter(|file| name.contains('/') || listing.contains(file));
            let Some(path) = listed.map(|file| dir.join(file)).find(|path| path.exists()) else {
                return Ok(None);
            };
            if !path.is_dir() {
                return self.vars(&path).map(Some);
            }
            let mut vars = Map::new();
            self.merge_folder(&path, 0, &mut vars)?;
            Ok(Some(Arc::new(vars)))
        })
    }

    fn merge_folder(&self, dir: &Path, depth: usize, vars: &mut Map) -> Result<()> {
        check_folder_depth(dir, depth)?;
        self.consulted.note(dir);
        for name in names_in(dir)?.iter().filter(|name| !name.starts_with('.') && !name.ends_with('~')) {
            let path = dir.join(name);
            let extension = name.rfind('.').map(|dot| &name[dot..]);
            if path.is_dir() && extension.is_none() {
                self.merge_folder(&path, depth + 1, vars)?;
            } else if path.is_file()
                && extension.is_none_or(|end| self.extensions.iter().any(|known| known == end))
            {
                merge_vars(vars, &*self.vars(&path)?, self.hash_behaviour);
            }
        }
        Ok(())
    }

    fn parse(&self, path: &Path) -> Result<Parsed> {
        self.consulted.note(path);
        let metadata = fs::metadata(path).map_err(|error| Diagnostic::unreadable(path, &error))?;
        let (stamp, known) = (Stamp::of(&metadata), self.parsed.lock().get(path).cloned());
        // A pipe can be read only once.
        let is_current = |known: &&Parsed| !metadata.is_file() || stamp.is_some() && known.stamp == stamp;
        if let Some(known) = known.as_ref().filter(is_current) {
            return Ok(known.clone());
        }
        let content = self.read_limited(path)?;
        let text_hash =
            BuildHasherDefault::<DefaultHasher>::default().hash_one((&content.bytes, content.was_encrypted));
        let parsed = match known.filter(|known| known.text_hash == text_hash) {
            Some(known) => Parsed { stamp, ..known },
            None => {
                let root = Arc::new(self.parse_text(content.text(path)?, path, content.marks())?);
                Parsed { root, vars: Arc::default(), stamp, text_hash }
            }
        };
        self.parsed.lock().insert(path.to_owned(), parsed.clone());
        Ok(parsed)
    }

    pub(crate) fn parse_text(&self, text: &str, path: &Path, marks: Marks) -> Result<Node> {
        let false_key = yaml::false_key(text, path);
        let document =
            yaml::parse_document(text, path.into(), &self.vault, marks).map_err(
                |error| match &false_key {
                    // The parser notices on the same line or on the next.
                    Some(cause)
                        if cause
                            .origin
                            .as_ref()
                            .zip(error.origin.as_ref())
                            .is_some_and(|(cause, seen)| seen.line.abs_diff(cause.line) <= 1) =>
                    {
                        cause.clone()
                    }
                    _ => error,
                },
            )?;
        false_key.into_iter().for_each(|warning| self.warn(warning));
        for duplicate in document.duplicates {
            match self.duplicate_keys {
                Severity::Error => return Err(duplicate.hint("`duplicate_dict_key` is set to `error`")),
                Severity::Warning => self.warn(duplicate),
                Severity::Ignore => {}
            }
        }
        Ok(document.root)
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.warnings.lock().push(warning);
    }

    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings.lock())
    }
}

/// All of a stream, which may be a pipe or a device that never ends.
pub(crate) fn read_limited(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if stream.take(yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > yaml::MAX_BYTES {
        return Err(io::Error::other(format!("it is past the limit of {} MiB", yaml::MAX_BYTES >> 20)));
    }
    Ok(bytes)
}

/// The names in a folder, sorted.
pub(crate) fn names_in(dir: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(dir).and_then(|entries| {
        entries
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<io::Result<Vec<_>>>()
    });
    let mut names = entries.map_err(|error| Diagnostic::unreadable(dir, &error))?;
    names.sort_unstable();
    Ok(names)
}

pub(crate) fn check_folder_depth(dir: &Path, depth: usize) -> Result<()> {
    if depth > MAX_FOLDER_DEPTH {
        return Err(Diagnostic::new(format!(
            "{} is more than {MAX_FOLDER_DEPTH} folders deep",
            dir.display()
        ))
        .hint("look for a link to a folder above it"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_again_though_its_size_and_mtime_stay() {
        let (files, file) = (Files::new(Arc::default()), tempfile::NamedTempFile::new().unwrap());
        for number in [1, 2, 2, 3] {
            fs::write(&file, format!("a: {number}")).unwrap();
            file.as_file().set_modified(std::time::UNIX_EPOCH).unwrap();
            assert_eq!(files.vars(file.path()).unwrap()["a"], i64::into(number));
        }
    }
}
