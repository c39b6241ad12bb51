//! Filters and tests that look at the controller: its files, accounts, environment and clock.

use std::{
    fs,
    io::Read,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::{numbers::to_float, paths::normal, patterns::compiled, web::rewritten};
use crate::{
    Marks, Result,
    args::Args,
    builtins::Table,
    error::{failed, failure},
    methods::time::instant,
    py::{Moment, Py},
};

pub const FILTERS: Table = &[
    ("expanduser", expand_user),
    ("expandvars", expand_variables),
    ("fileglob", file_glob),
    ("realpath", real_path),
    ("strftime", format_time),
    ("to_datetime", |text, args| {
        Ok(Moment::parse(text.str()?, args.bind(["format"])?[0].str_or("%F %T")?)?.into())
    }),
];

macro_rules! path_is {
    ($question:expr) => {
        |path, args| Ok($question(&outside(path, args)?).into())
    };
}

pub const TESTS: Table = &[
    ("abs", |path, _| Ok(path.str()?.starts_with('/').into())),
    ("directory", path_is!(Path::is_dir)),
    ("exists", path_is!(Path::exists)),
    ("file", path_is!(Path::is_file)),
    ("is_abs", |path, _| Ok(path.str()?.starts_with('/').into())),
    ("is_dir", path_is!(Path::is_dir)),
    ("is_file", path_is!(Path::is_file)),
    ("is_link", path_is!(Path::is_symlink)),
    ("is_mount", path_is!(is_mount)),
    ("is_same_file", is_same_file),
    ("link", path_is!(Path::is_symlink)),
    ("link_exists", path_is!(|path: &Path| path.symlink_metadata().is_ok())),
    ("mount", path_is!(is_mount)),
    ("same_file", is_same_file),
    ("vaulted_file", is_vaulted_file),
];

/// A path whose answer may change while the repository does not.
fn outside(path: &Py, args: &Args) -> Result<PathBuf> {
    args.renderer.mark(Marks::EXTERNAL);
    Ok(match path.str()? {
        "" => PathBuf::new(),
        name => args.renderer.templar().lookups().locate(Path::new(name)),
    })
}

/// The fields of the first account whose field number `field` is `wanted`.
pub fn account(field: usize, wanted: &str) -> Option<Vec<String>> {
    let accounts = fs::read_to_string("/etc/passwd").ok()?;
    let line = accounts.lines().find(|line| line.split(':').nth(field) == Some(wanted))?;
    Some(line.split(':').map(str::to_owned).collect())
}

fn expand_user(path: &Py, args: &Args) -> Result<Py> {
    let Some(rest) = path.str()?.strip_prefix('~') else { return Ok(path.clone()) };
    args.renderer.mark(Marks::EXTERNAL);
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match user {
        "" => args.renderer.templar().lookups().environment("HOME"),
        _ => account(0, user).and_then(|fields| fields.into_iter().nth(5)),
    };
    let expanded =
        |home: String| if rest.is_empty() { home } else { home.trim_end_matches('/').to_owned() + rest };
    Ok(home.map(expanded).map_or_else(|| path.clone(), Py::from))
}

fn expand_variables(text: &Py, args: &Args) -> Result<Py> {
    let lookups = args.renderer.templar().lookups();
    let marks = lookups.admit_environment()? | Marks::EXTERNAL | Marks::UNTRUSTED;
    let value = |reference: &str| {
        args.renderer.mark(marks);
        lookups.environment(reference.trim_matches(['$', '{', '}']))
    };
    Ok(rewritten(&*compiled(r"(?a)\$(?:\w+|\{[^}]*\})")?, text.str()?, value)?.into())
}

fn file_glob(pattern: &Py, args: &Args) -> Result<Py> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let here = outside(&".".into(), args)?;
    let start = format!("{}/", glob::Pattern::escape(&here.to_string_lossy()));
    let pattern = moorline_pyregex::wildcard(pattern.str()?).to_string();
    let is_relative = !pattern.starts_with('/');
    let found =
        glob::glob_with(&if is_relative { start + &pattern } else { pattern }, options).map_err(failure)?;
    let shown = |path: PathBuf| {
        let relative = path.strip_prefix(&here).ok().filter(|_| is_relative);
        relative.unwrap_or(&path).to_string_lossy().into_owned()
    };
    Ok(found.flatten().filter(|path| path.is_file()).map(shown).collect())
}

/// Follows links as far as the path exists.
fn real_path(path: &Py, args: &Args) -> Result<Py> {
    let absolute = std::path::absolute(outside(&".".into(), args)?.join(path.str()?)).map_err(failure)?;
    let step = |resolved: PathBuf, part| {
        let next = resolved.join(part);
        next.canonicalize().unwrap_or_else(|_| normal(&next.to_string_lossy()).into())
    };
    Ok((*absolute.components().fold(PathBuf::new(), step).to_string_lossy()).into())
}

fn is_mount(path: &Path) -> bool {
    let (Ok(own), Ok(parent)) = (path.symlink_metadata(), path.join("..").metadata()) else { return false };
    !own.is_symlink() && (own.dev() != parent.dev() || own.ino() == parent.ino())
}

fn is_same_file(path: &Py, args: &Args) -> Result<Py> {
    let identity = |path| {
        let path = outside(path, args)?;
        path.metadata()
            .map(|file| (file.dev(), file.ino()))
            .map_err(|error| failed!("{}: {error}", path.display()))
    };
    Ok((identity(path)? == identity(args.only("f2")?)?).into())
}

fn is_vaulted_file(path: &Py, args: &Args) -> Result<Py> {
    let (path, mut start) = (outside(path, args)?, Vec::new());
    let read = fs::File::open(&path).and_then(|file| file.take(64).read_to_end(&mut start));
    read.map_err(|error| failed!("{}: {error}", path.display()))?;
    Ok(moorline_vault::is_encrypted(&start).into())
}

fn format_time(format: &Py, args: &Args) -> Result<Py> {
    let [seconds, is_utc] = args.bind(["second", "utc"])?;
    let time = match seconds.given() {
        Some(seconds) => {
            instant(&to_float(seconds).ok_or_else(|| seconds.mismatch("a number of seconds"))?.into())?
        }
        None => Moment::clock(args.renderer),
    };
    let zone = Moment::zone(is_utc.flag_or(false)?);
    let mut moment = Moment::naive(time, &zone);
    moment.offset = is_utc.flag_or(false)?.then_some(jiff::tz::Offset::UTC);
    Ok(moment.format(format.str()?)?.into())
}
