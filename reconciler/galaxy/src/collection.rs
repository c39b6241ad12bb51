//! One collection's folder: what it says of itself, and whether its files are as they were built.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use moorline_project::{Diagnostic, Result, search::normalize};
use moorline_template::Value;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    Doing, archive,
    requirements::{field, read_yaml},
    tree::{self, sha256},
};

pub const MANIFEST: &str = "MANIFEST.json";
const SOURCE_MANIFEST: &str = "galaxy.yml";

pub struct Info {
    pub name: String,
    /// Empty if a source tree names none.
    pub version: String,
    pub dependencies: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Manifest {
    file_manifest_file: Entry,
}

#[derive(Deserialize)]
struct Listing {
    files: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: PathBuf,
    ftype: String,
    chksum_sha256: Option<String>,
}

pub fn is_name(name: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    name.split_once('.').is_some_and(|(namespace, name)| is_word(namespace) && is_word(name))
}

pub fn relative_path(name: &str) -> PathBuf {
    Path::new("ansible_collections").join(name.replace('.', "/"))
}

pub fn is_at(dir: &Path) -> bool {
    [MANIFEST, SOURCE_MANIFEST].iter().any(|name| dir.join(name).is_file())
}

pub fn info(dir: &Path) -> Result<Info> {
    let root = read_yaml(&dir.join(if dir.join(MANIFEST).exists() { MANIFEST } else { SOURCE_MANIFEST }))?;
    let info = root.get("collection_info").unwrap_or(&root);
    let text = |key| field(info, key).map(Option::unwrap_or_default);
    let name = format!("{}.{}", text("namespace")?, text("name")?);
    if !is_name(&name) {
        return Err(Diagnostic::new(format!(
            "a manifest calls its collection `{name}`, which is not a valid name"
        )));
    }
    let listed = info.get("dependencies").map(|node| node.to_value()).unwrap_or_default();
    let range = |value: &Value| if matches!(value, Value::Null) { "*".to_owned() } else { value.to_string() };
    let dependencies =
        listed.as_map().into_iter().flatten().map(|(name, value)| (name.to_string(), range(value))).collect();
    Ok(Info { name, version: text("version")?, dependencies })
}

pub fn requires_ansible(dir: &Path) -> Result<Option<String>> {
    let file = dir.join("meta/runtime.yml");
    if file.is_file() { field(&*read_yaml(&file)?, "requires_ansible") } else { Ok(None) }
}

/// Checks that a built collection holds just the files that it lists, with their checksums.
pub fn verify(dir: &Path) -> std::result::Result<(), String> {
    let Manifest { file_manifest_file: list } = parse(dir, Path::new(MANIFEST))?;
    check(dir, &list)?;
    let Listing { files } = parse(dir, &list.name)?;
    files.iter().filter(|entry| entry.ftype == "file").try_for_each(|entry| check(dir, entry))?;
    let listed = files.iter().filter(|entry| entry.ftype == "file" || dir.join(&entry.name).is_symlink());
    let listed: HashSet<_> =
        listed.chain([&list]).map(|entry| normalize(&entry.name)).chain([MANIFEST.into()]).collect();
    for found in tree::walk(dir) {
        let (entry, name) = found.map_err(|error| error.to_string())?;
        if !entry.file_type().is_dir() && !listed.contains(&*name) {
            return Err(format!("{} is not listed in {}", name.display(), list.name.display()));
        }
    }
    Ok(())
}

fn read(dir: &Path, name: &Path) -> std::result::Result<Vec<u8>, String> {
    archive::inside(dir, name)
        .and_then(fs::read)
        .doing(format!("read {}", name.display()))
        .map_err(|error| error.message)
}

fn parse<T: DeserializeOwned>(dir: &Path, name: &Path) -> std::result::Result<T, String> {
    serde_json::from_slice(&read(dir, name)?).map_err(|error| format!("in {}: {error}", name.display()))
}

fn check(dir: &Path, entry: &Entry) -> std::result::Result<(), String> {
    if entry.chksum_sha256 == Some(sha256(read(dir, &entry.name)?)) {
        return Ok(());
    }
    Err(format!("{} does not match its checksum", entry.name.display()))
}
