//! Meeting the requirements for collections, with all that they depend on.

mod catalog;
mod solve;

use std::{
    collections::{HashSet, VecDeque},
    fs,
    path::{Path, PathBuf},
};

use catalog::{Place, Sources};
use moorline_project::{ANSIBLE_VERSION, Diagnostic, Result};
use solve::{Need, Offer};

use crate::{
    Doing, Kind, Package, archive, collection,
    fetch::{Fetched, Fetcher, Found},
    range::{self, Range},
    requirements::{Requirement, Source},
    tree,
};

const MAX_SOURCES: usize = 300;

pub fn meet(fetcher: &Fetcher, requirements: &[Requirement]) -> Result<Vec<Found>> {
    let mut waiting: VecDeque<_> =
        requirements.iter().map(|requirement| (requirement.clone(), None)).collect();
    let (mut needs, mut fixed, mut seen) = (Vec::new(), Vec::<Offer<Place>>::new(), HashSet::new());
    while let Some((requirement, wanted_by)) = waiting.pop_front() {
        let (range, origin) = (requirement.range()?, &requirement.origin);
        let need = |name: &str| Need {
            name: name.to_owned(),
            range: range.clone(),
            wanted_by: wanted_by.clone(),
            origin: origin.clone(),
        };
        if let Source::Galaxy(name) = &requirement.source {
            needs.push(need(name));
            continue;
        }
        if !seen.insert(requirement.identity()) && !matches!(requirement.source, Source::Path(_)) {
            continue;
        } else if seen.len() > MAX_SOURCES {
            return Err(Diagnostic::at(origin, format!("this takes more than {MAX_SOURCES} collections")));
        }
        for found in from_source(fetcher, &requirement).map_err(|error| error.or_at(origin))? {
            let name = found.package.name.clone();
            needs.push(need(&name));
            // What the repository names itself comes first, and wins.
            if fixed.iter().all(|offer| offer.name != name) {
                let dependencies =
                    dependencies(fetcher, &found, &requirement).map_err(|error| error.or_at(origin))?;
                waiting.extend(dependencies.into_iter().map(|dependency| (dependency, Some(name.clone()))));
                fixed.push(Offer {
                    name,
                    version: range::version(&found.package.version),
                    place: Place::Here(found),
                });
            }
        }
    }
    let mut sources = Sources::new(fetcher, requirements);
    let chosen = solve::solve(&mut sources, needs, fixed)?;
    chosen.into_iter().map(|offer| check_ansible(fetcher, sources.obtain(offer)?)).collect()
}

/// Those of a collection that did not come from a server, which may name other sources in turn.
fn dependencies(fetcher: &Fetcher, found: &Found, parent: &Requirement) -> Result<Vec<Requirement>> {
    let parse = |(location, version): (String, String)| {
        let dependency =
            Requirement::collection_at(&location, None, Some(version), &parent.origin, fetcher.config)?;
        if matches!(dependency.source, Source::Path(_)) {
            return Err(Diagnostic::new(format!(
                "the {} depends on `{location}`, a path on this machine",
                found.package
            )));
        }
        Ok(dependency)
    };
    collection::info(&found.dir)?.dependencies.into_iter().map(parse).collect()
}

/// The collections in an archive, a folder or a Git repository.
fn from_source(fetcher: &Fetcher, requirement: &Requirement) -> Result<Vec<Found>> {
    let request = Some(requirement.identity()).filter(|_| !matches!(requirement.source, Source::Path(_)));
    let pinned =
        request.iter().flat_map(|request| fetcher.pinned(Kind::Collection, request)).collect::<Vec<_>>();
    if !pinned.is_empty() {
        return Ok(pinned);
    }
    let fetched = fetcher.fetch(&requirement.source, requirement.version.as_deref())?;
    let subdir = if let Source::Git { subdir, .. } = &requirement.source { subdir.as_str() } else { "" };
    let dirs = match fetched.digest {
        Some(_) => vec![fetched.root.clone()],
        None => {
            collections_in(&fetched.root, subdir).doing(format!("read `{subdir}` in {}", fetched.source))?
        }
    };
    if dirs.is_empty() {
        return Err(Diagnostic::new(format!("{} holds no collection: it has no galaxy.yml", fetched.source)));
    }
    dirs.iter().map(|dir| keep(fetcher, &fetched, dir, request.clone())).collect()
}

/// The folder, or else those directly in it.
fn collections_in(root: &Path, subdir: &str) -> std::io::Result<Vec<PathBuf>> {
    let dir = archive::inside(root, Path::new(subdir))?.canonicalize()?;
    if !dir.starts_with(root.canonicalize()?) {
        return Err(std::io::Error::other("it leads out of the repository"));
    } else if collection::is_at(&dir) {
        return Ok(vec![dir]);
    }
    let mut dirs = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    dirs.retain(|dir| !dir.is_symlink() && collection::is_at(dir));
    dirs.sort();
    Ok(dirs)
}

/// Checks a collection that was just fetched, and moves it into the cache.
fn keep(fetcher: &Fetcher, fetched: &Fetched, dir: &Path, request: Option<String>) -> Result<Found> {
    let refused = |reason: String| Diagnostic::new(format!("{} is refused: {reason}", fetched.source));
    // Before anything is read through a link.
    tree::check_links(dir).map_err(|error| refused(error.to_string()))?;
    if fetched.digest.is_some() {
        collection::verify(dir).map_err(refused)?;
    }
    let collection::Info { name, version, .. } =
        collection::info(dir).map_err(|error| refused(error.message))?;
    let (digest, dir) = fetcher.keep(fetched, dir)?;
    let package = Package { kind: Kind::Collection, name, version, digest, source: fetched.source.clone() };
    Ok(Found { package, dir, is_cached: true, request })
}

/// A `requires_ansible` that can't be read rules nothing out.
fn supports_us(requires_ansible: &str) -> bool {
    let ours = range::version(ANSIBLE_VERSION);
    Range::parse(requires_ansible).ok().zip(ours).is_none_or(|(range, ours)| range.contains(&ours))
}

fn mismatch_setting<'a>(fetcher: &'a Fetcher) -> Option<&'a str> {
    fetcher.config.setting("COLLECTIONS_ON_ANSIBLE_VERSION_MISMATCH")?.as_str()
}

/// What is installed already gets a warning by default, as it does from Ansible. What we would install is refused.
fn check_ansible(fetcher: &Fetcher, found: Found) -> Result<Found> {
    let Some(range) = collection::requires_ansible(&found.dir)?.filter(|range| !supports_us(range)) else {
        return Ok(found);
    };
    let mismatch = Diagnostic::new(format!(
        "the {} needs ansible-core {range}, and Moorline acts as {ANSIBLE_VERSION}",
        found.package
    ))
    .hint("pick another version, or set `collections_on_ansible_version_mismatch = ignore`");
    match mismatch_setting(fetcher) {
        Some("ignore") => {}
        Some("warning") if !found.is_cached => fetcher.warnings.borrow_mut().push(mismatch),
        _ => return Err(mismatch),
    }
    Ok(found)
}
