//! Filters that work on the text of a path. `std::path` drops the slashes and dots that they must keep.

use crate::{
    Result,
    args::Args,
    builtins::Table,
    error::{failed, failure},
    py::Py,
};

pub const FILTERS: Table = &[
    ("basename", |path, _| Ok(split(path.str()?, POSIX).1.into())),
    ("commonpath", common),
    ("dirname", |path, _| Ok(split(path.str()?, POSIX).0.into())),
    ("normpath", |path, _| Ok(normal(path.str()?).into())),
    ("path_join", join),
    ("relpath", relative),
    ("splitext", |path, _| Ok(pair(split_extension(path.str()?)))),
    ("win_basename", |path, _| Ok(split(split_drive(path.str()?).1, WINDOWS).1.into())),
    ("win_dirname", windows_folder),
    ("win_splitdrive", |path, _| Ok(pair(split_drive(path.str()?)))),
];

const POSIX: &[char] = &['/'];
const WINDOWS: &[char] = &['/', '\\'];

fn pair((first, second): (&str, &str)) -> Py {
    Py::tuple([first.into(), second.into()])
}

fn split<'a>(path: &'a str, separators: &[char]) -> (&'a str, &'a str) {
    let (folder, name) = path.split_at(path.rfind(separators).map_or(0, |at| at + 1));
    (Some(folder.trim_end_matches(separators)).filter(|trimmed| !trimmed.is_empty()).unwrap_or(folder), name)
}

fn split_extension(path: &str) -> (&str, &str) {
    let name = split(path, POSIX).1.trim_start_matches('.');
    path.split_at(path.len() - name.rfind('.').map_or(0, |at| name.len() - at))
}

fn split_drive(path: &str) -> (&str, &str) {
    path.split_at(match path.as_bytes() {
        [b'/' | b'\\', b'/' | b'\\', ..] => {
            path.match_indices(WINDOWS).nth(3).map_or(path.len(), |(at, _)| at)
        }
        [_, b':', ..] => 2,
        _ => 0,
    })
}

fn windows_folder(path: &Py, _: &Args) -> Result<Py> {
    let (drive, rest) = split_drive(path.str()?);
    Ok([drive, split(rest, WINDOWS).0].concat().into())
}

fn parts(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !matches!(*part, "" | ".")).collect()
}

pub fn normal(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut kept = Vec::new();
    for part in parts(path) {
        if part != ".." || kept.pop_if(|last| *last != "..").is_none() && root.is_empty() {
            kept.push(part);
        }
    }
    if root.is_empty() && kept.is_empty() { ".".to_owned() } else { root.to_owned() + &kept.join("/") }
}

fn join(paths: &Py, _: &Args) -> Result<Py> {
    if let Py::Str(_) = paths {
        return Ok(paths.clone());
    }
    let paths = paths.list()?.items()?;
    Ok((*paths.iter().map(Py::str).collect::<Result<std::path::PathBuf>>()?.to_string_lossy()).into())
}

fn shared(a: &[&str], b: &[&str]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

fn relative(path: &Py, args: &Args) -> Result<Py> {
    let here = args.renderer.templar().lookups().locate(".".as_ref());
    let absolute = |path| {
        std::path::absolute(here.join(path)).map(|path| normal(&path.to_string_lossy())).map_err(failure)
    };
    let (path, start) = (absolute(path.str()?)?, absolute(args.bind(["start"])?[0].str_or(".")?)?);
    let (path, start) = (parts(&path), parts(&start));
    let shared = shared(&path, &start);
    Ok(normal(&("../".repeat(start.len() - shared) + &path[shared..].join("/"))).into())
}

fn common(paths: &Py, _: &Args) -> Result<Py> {
    let paths = paths.list()?.items()?;
    let paths = paths.iter().map(Py::str).collect::<Result<Vec<_>>>()?;
    let first = paths.first().ok_or_else(|| failed!("the list is empty"))?;
    if paths.iter().any(|path| path.starts_with('/') != first.starts_with('/')) {
        return Err(failed!("some paths are absolute and some are relative"));
    }
    let mut common = parts(first);
    paths.iter().for_each(|path| common.truncate(shared(&common, &parts(path))));
    Ok([if first.starts_with('/') { "/" } else { "" }, &common.join("/")].concat().into())
}
