//! `find`: the files in some directories that meet all of some conditions.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use moorline_protocol::{Fields, Reply};
use moorline_pyregex::{Regex, Wildcard, wildcard};
use serde::Deserialize;
use serde_json::Value;

use crate::args::{Pattern, yes};
use crate::files::checksum::Algorithm;
use crate::files::{self, FileMode};
use crate::{Context, Encoding, Host, Listing, Module, Plan, Result, fail, register};

register!(Listing::of::<Find>("ansible.builtin.find", &[]));

const AGES: [(char, i64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
const SIZES: [(char, i64); 5] = [('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)];

#[derive(Deserialize)]
pub struct Find {
    #[serde(alias = "name", alias = "path")]
    paths: Vec<String>,
    #[serde(default, alias = "pattern")]
    patterns: Vec<String>,
    #[serde(default, alias = "exclude")]
    excludes: Vec<String>,
    #[serde(default)]
    use_regex: bool,
    #[serde(default)]
    hidden: bool,
    #[serde(default)]
    file_type: Kind,
    age: Option<String>,
    #[serde(default)]
    age_stamp: Stamp,
    size: Option<String>,
    mode: Option<FileMode>,
    #[serde(default = "yes")]
    exact_mode: bool,
    contains: Option<Pattern>,
    #[serde(default)]
    read_whole_file: bool,
    #[serde(default)]
    encoding: Encoding,
    #[serde(default)]
    recurse: bool,
    depth: Option<usize>,
    #[serde(default)]
    follow: bool,
    limit: Option<std::num::NonZeroU64>,
    #[serde(default)]
    get_checksum: bool,
    #[serde(default, alias = "checksum", alias = "checksum_algo")]
    checksum_algorithm: Algorithm,
}

#[derive(Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Any,
    Directory,
    #[default]
    File,
    Link,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stamp {
    Atime,
    Ctime,
    #[default]
    Mtime,
}

enum Name {
    Shell(Wildcard),
    Regex(Box<Regex>),
}

/// At least this much, or if it is negative at most.
#[derive(Clone, Copy)]
struct Bound(i64);

impl Bound {
    fn read(name: &str, text: Option<&str>, units: [(char, i64); 5]) -> Result<Option<Self>> {
        let Some(text) = text.map(str::to_ascii_lowercase) else { return Ok(None) };
        let unit = units.iter().find_map(|(letter, factor)| Some((text.strip_suffix(*letter)?, *factor)));
        let (number, factor) = unit.unwrap_or((&text, 1));
        let Ok(number) = number.parse::<i64>() else {
            fail!(
                "`{name}`: `{text}` is not a whole number with one of the units {}",
                String::from_iter(units.map(|it| it.0))
            )
        };
        Ok(Some(Self(number.saturating_mul(factor))))
    }

    fn admits(self, amount: f64) -> bool {
        if self.0 >= 0 { amount >= self.0 as f64 } else { amount <= -(self.0 as f64) }
    }
}

struct Search<'a> {
    asked: &'a Find,
    host: &'a Host,
    patterns: Vec<Name>,
    excludes: Vec<Name>,
    age: Option<Bound>,
    size: Option<Bound>,
    now: f64,
    /// As JSON, each followed by a comma.
    files: String,
    matched: u64,
    /// The directory being searched, and how the task wrote it.
    root: (PathBuf, PathBuf),
    examined: usize,
    skipped: Fields,
}

impl Module for Find {
    fn plan(self, host: &Host) -> Result<Plan> {
        let name = |source: &String| {
            Ok(if self.use_regex {
                Name::Regex(Regex::new(source)?.into())
            } else {
                Name::Shell(wildcard(source))
            })
        };
        let mut search = Search {
            asked: &self,
            host,
            patterns: self.patterns.iter().map(name).collect::<Result<_>>()?,
            excludes: self.excludes.iter().map(name).collect::<Result<_>>()?,
            age: Bound::read("age", self.age.as_deref(), AGES)?,
            size: Bound::read("size", self.size.as_deref(), SIZES)?,
            now: jiff::Timestamp::now().as_duration().as_secs_f64(),
            files: String::new(),
            matched: 0,
            root: Default::default(),
            examined: 0,
            skipped: Fields::new(),
        };
        for path in &self.paths {
            search.root = (host.path(path), host.expand(path).into());
            search.walk(&host.path(path), 1, &mut HashSet::new())?;
        }
        let message = match (search.is_full(), search.skipped.is_empty()) {
            (true, _) => "the limit was reached",
            (false, true) => "all paths were examined",
            (false, false) => "some paths were not examined; see skipped_paths",
        };
        let mut plan = Plan::new().with("matched", search.matched).with("examined", search.examined);
        plan.warnings
            .extend(search.skipped.iter().map(|(path, why)| format!("`find` left out {path}: {why}")));
        search.files.pop();
        search.files.insert(0, '[');
        Ok(plan
            .with(&format!("files{}", Reply::PACKED), search.files + "]")
            .with("skipped_paths", search.skipped)
            .with("msg", message))
    }
}

impl Search<'_> {
    fn is_full(&self) -> bool {
        self.asked.limit.is_some_and(|limit| self.matched >= limit.get())
    }

    /// `above` holds the directories that lead here, so that a cycle of links ends.
    fn walk(&mut self, directory: &Path, depth: usize, above: &mut HashSet<(u64, u64)>) -> Result<()> {
        let listing = || {
            let entry = |entry: io::Result<fs::DirEntry>| {
                let (path, kind) = entry.and_then(|entry| Ok((entry.path(), entry.file_type()?)))?;
                Ok((kind.is_dir() || kind.is_symlink() && path.is_dir(), path))
            };
            let entries =
                fs::read_dir(directory)?.map(entry).collect::<io::Result<Vec<(bool, PathBuf)>>>()?;
            fs::metadata(directory).map(|found| ((found.dev(), found.ino()), entries))
        };
        let (identity, mut entries) = match listing() {
            Ok(listing) => listing,
            Err(error) => {
                self.skipped.insert(files::text(directory), error.to_string().into());
                return Ok(());
            }
        };
        if self.is_full() || !above.insert(identity) {
            return Ok(());
        }
        self.examined += entries.len();
        if self.asked.depth.is_some_and(|most| most > 0 && depth > most) {
            entries.clear();
        }
        entries.sort_unstable();
        for (_, path) in &entries {
            self.examine(path)?;
        }
        for (_, path) in entries.iter().filter(|(is_directory, _)| *is_directory && self.asked.recurse) {
            if self.asked.follow || !path.is_symlink() {
                self.walk(path, depth + 1, above)?;
            }
        }
        above.remove(&identity);
        Ok(())
    }

    fn examine(&mut self, path: &Path) -> Result<()> {
        if self.is_full() || !self.is_named(&path.file_name().unwrap_or_default().to_string_lossy())? {
            return Ok(());
        }
        let Some(found) = self.host.lstat(path).ok().flatten().filter(|found| self.fits(found)) else {
            return Ok(());
        };
        if self.asked.file_type == Kind::File && !self.has_content(path)? {
            return Ok(());
        }
        let mut status = files::status(self.host, path, &found)?;
        for name in ["pw_name", "gr_name"] {
            status.entry(name).or_insert("".into());
        }
        if self.asked.get_checksum && found.is_file() {
            status.insert("checksum".to_owned(), self.asked.checksum_algorithm.of_file(path)?.into());
        }
        let below = path.strip_prefix(&self.root.0).unwrap_or(path);
        status.insert("path".to_owned(), files::text(&self.root.1.join(below)).into());
        self.files.extend([&Value::from(status).to_string(), ","]);
        self.matched += 1;
        Ok(())
    }

    fn is_named(&self, name: &str) -> Result<bool> {
        let any = |patterns: &[Name]| {
            patterns.iter().try_fold(false, |found, pattern| match pattern {
                Name::Shell(pattern) => Result::<_>::Ok(found || pattern.matches(name)),
                Name::Regex(regex) => Ok(found || regex.match_start(name)?.is_some()),
            })
        };
        let visible = self.asked.hidden || !name.starts_with('.');
        Ok(visible && (self.patterns.is_empty() || any(&self.patterns)?) && !any(&self.excludes)?)
    }

    fn fits(&self, found: &Metadata) -> bool {
        let kind = match self.asked.file_type {
            Kind::Any => true,
            Kind::Directory => found.is_dir(),
            Kind::File => found.is_file(),
            Kind::Link => found.is_symlink(),
        };
        let time = match self.asked.age_stamp {
            Stamp::Atime => files::seconds(found.atime(), found.atime_nsec()),
            Stamp::Ctime => files::seconds(found.ctime(), found.ctime_nsec()),
            Stamp::Mtime => files::seconds(found.mtime(), found.mtime_nsec()),
        };
        let mode = |mode: &FileMode| match (mode.applied_to(0, false), found.mode() & 0o7777) {
            (wanted, bits) if self.asked.exact_mode => bits == wanted,
            (wanted, bits) => bits & wanted != 0,
        };
        kind && self.age.is_none_or(|age| age.admits(self.now - time))
            && self.size.is_none_or(|size| !found.is_file() || size.admits(found.len() as f64))
            && self.asked.mode.as_ref().is_none_or(mode)
    }

    /// A file that can't be read, or is not text, contains nothing.
    fn has_content(&self, path: &Path) -> Result<bool> {
        let Some(pattern) = &self.asked.contains else { return Ok(true) };
        let Ok(file) = File::open(path) else { return Ok(false) };
        let encoding = self.asked.encoding;
        if self.asked.read_whole_file || encoding != Encoding::default() {
            let Some(text) = encoding.decode(&fs::read(path).cannot("read", path)?) else { return Ok(false) };
            let text = text.replace("\r\n", "\n");
            if self.asked.read_whole_file {
                return Ok(pattern.is_found_in(&text)?);
            }
            return any_line(pattern, text.as_bytes());
        }
        any_line(pattern, BufReader::new(file))
    }
}

fn any_line(pattern: &Regex, text: impl BufRead) -> Result<bool> {
    for line in text.lines().map_while(io::Result::ok) {
        if pattern.match_start(&(line + "\n"))?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
