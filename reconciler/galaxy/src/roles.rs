//! Meeting the requirements for roles, with the roles that they depend on.

use std::{
    collections::VecDeque,
    path::{Path, PathBuf},
};

use moorline_project::{Diagnostic, Result, yaml::list};

use crate::{
    Doing, Kind, Package,
    fetch::{Fetched, Fetcher, Found},
    range,
    requirements::{Requirement, Source, field, read_yaml},
    server::Server,
    tree,
};

/// Where ansible-galaxy notes the version of a role that it installed.
pub const INSTALL_INFO: &str = "meta/.galaxy_install_info";
const MAX_ROLES: usize = 1000;
const ROLE_PARTS: [&str; 5] = ["meta", "tasks", "defaults", "vars", "handlers"];

/// Of two requirements for one name, the first counts, as a role has no ranges to combine.
pub fn meet(fetcher: &Fetcher, requirements: &[Requirement]) -> Result<Vec<Found>> {
    let (mut waiting, mut all) = (VecDeque::from(requirements.to_vec()), Vec::<Found>::new());
    while let Some(requirement) = waiting.pop_front() {
        let Requirement { name, version, origin, .. } = &requirement;
        if let Some(Found { package, .. }) = all.iter().find(|found| found.package.name == *name) {
            if let Some(version) = version.as_ref().filter(|version| **version != package.version) {
                let message =
                    format!("version {version} of {name} is asked for too, and the {package} is used");
                fetcher.warnings.borrow_mut().push(Diagnostic::at(origin, message));
            }
            continue;
        } else if all.len() >= MAX_ROLES {
            return Err(Diagnostic::at(origin, format!("this takes more than {MAX_ROLES} roles")));
        }
        let found = find(fetcher, &requirement).map_err(|error| error.or_at(origin))?;
        waiting.extend(dependencies(fetcher, &found)?);
        all.push(found);
    }
    Ok(all)
}

fn find(fetcher: &Fetcher, requirement: &Requirement) -> Result<Found> {
    let Requirement { name, source, version, .. } = requirement;
    let installed = |dir: PathBuf| {
        let info = Some(dir.join(INSTALL_INFO)).filter(|file| file.is_file());
        let version = info.map(|file| field(&*read_yaml(&file)?, "version")).transpose()?.flatten();
        fetcher.installed(Kind::Role, name, version.unwrap_or_default(), dir)
    };
    if let Some(dir) = fetcher.roles.own(Path::new(name)) {
        return installed(dir);
    }
    let request = Some(requirement.identity()).filter(|_| !matches!(source, Source::Path(_)));
    if let Some(request) = &request {
        let shared = fetcher.roles.shared(Path::new(name)).map(installed).transpose()?;
        let shared =
            shared.filter(|found| version.as_ref().is_none_or(|version| *version == found.package.version));
        if let Some(found) = fetcher.pinned(Kind::Role, request).pop().or(shared) {
            return Ok(found);
        }
    }
    let (fetched, version) = match source {
        Source::Galaxy(listed) => from_server(fetcher, listed, version.as_deref())?,
        _ => (fetcher.fetch(source, version.as_deref())?, version.clone().unwrap_or_default()),
    };
    let (digest, dir) = fetcher.keep(&fetched, &top_folder(&fetched)?)?;
    let package = Package { kind: Kind::Role, name: name.clone(), version, digest, source: fetched.source };
    Ok(Found { package, dir, is_cached: true, request })
}

/// An archive often has the role in a folder of its own.
fn top_folder(fetched: &Fetched) -> Result<PathBuf> {
    let entries = tree::walk(&fetched.root)
        .collect::<std::io::Result<Vec<_>>>()
        .doing(format!("read {}", fetched.source))?;
    let parts = entries.iter().map(|(entry, _)| entry);
    let parts = parts.filter(|entry| {
        entry.file_type().is_dir() && ROLE_PARTS.iter().any(|name| entry.file_name() == *name)
    });
    let top = parts.min_by_key(|entry| entry.depth()).and_then(|entry| entry.path().parent());
    top.map(Path::to_owned)
        .ok_or_else(|| Diagnostic::new(format!("{} holds no role: it has no meta or tasks", fetched.source)))
}

fn from_server(fetcher: &Fetcher, listed: &str, wanted: Option<&str>) -> Result<(Fetched, String)> {
    let is_plain =
        |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let (owner, name) = listed.rsplit_once('.').filter(|_| is_plain(listed)).ok_or_else(|| {
        Diagnostic::new(format!("`{listed}` is not a role's name on a server"))
            .hint("write it as `owner.role`, or give a `src`")
    })?;
    fetcher.check_online(listed)?;
    for settings in fetcher.servers_for(None)? {
        let server = Server::new(settings)?;
        let Some((role, versions)) = server.role(owner, name)? else { continue };
        let branch = role.github_branch.as_deref().unwrap_or("master");
        let newest =
            versions.iter().max_by_key(|version| range::version(&version.name)).map(|version| &*version.name);
        let version = wanted.or(newest).unwrap_or(branch);
        let release = versions.iter().find(|release| release.name == version);
        if release.is_none() && !versions.is_empty() && version != branch {
            return Err(Diagnostic::new(format!("the role {listed} has no version {version}"))
                .hint(format!("the newest is {}", newest.unwrap_or_default())));
        }
        let on_github = || {
            Some(format!(
                "https://github.com/{}/{}/archive/{version}.tar.gz",
                role.github_user.as_ref()?,
                role.github_repo.as_ref()?
            ))
        };
        let url = release
            .and_then(|release| release.download_url.clone().or(release.source.clone()))
            .or_else(on_github);
        let url =
            url.ok_or_else(|| Diagnostic::new(format!("{} does not say where {listed} is", server.name())))?;
        return Ok((fetcher.download(&server, &url)?, version.to_owned()));
    }
    Err(Diagnostic::new(format!("no server has the role {listed}")))
}

/// Those that name a source. A bare name is another role of the repository, and `a.b.c` is in a collection.
fn dependencies(fetcher: &Fetcher, found: &Found) -> Result<Vec<Requirement>> {
    let mut all = Vec::new();
    for name in ["main.yml", "main.yaml", "requirements.yml", "requirements.yaml"] {
        let file = found.dir.join("meta").join(name);
        if !file.is_file() {
            continue;
        }
        let root = read_yaml(&file)?;
        let listed = if name.starts_with("main") { root.get("dependencies") } else { Some(&*root) };
        for entry in list(listed, "a role's dependencies")? {
            let is_templated = ["role", "name"]
                .iter()
                .filter_map(|key| entry.get(key))
                .chain([entry])
                .any(|node| node.text().is_some_and(|text| text.contains("{{")));
            if is_templated {
                continue;
            }
            let dependency =
                Requirement::role(entry, fetcher.config).map_err(|error| error.or_at(&entry.origin))?;
            match &dependency.source {
                Source::Path(_) => {}
                Source::Galaxy(name) if name.matches('.').count() != 1 => {}
                _ => all.push(dependency),
            }
        }
    }
    Ok(all)
}
