//! Getting the files of a source, and remembering what met each requirement.

use std::{
    cell::RefCell,
    fs,
    path::{Path, PathBuf},
};

use moorline_project::{Config, Diagnostic, GalaxyServer, Result, http::public_url};
use tempfile::TempDir;

use crate::{
    Doing, Git, Kind, Package, archive, collections, place,
    requirements::{Requirement, Requirements, Source},
    roles,
    server::Server,
    store::{DRAFT, Pin, Store},
    tree::{self, sha256},
};

/// The key of the pins that were used last. Those of changed requirements start from them.
const LATEST: &str = "latest";

/// A package, and where its files are.
#[derive(Clone, Debug)]
pub struct Found {
    pub package: Package,
    pub dir: PathBuf,
    /// False for one that was in a search path already.
    pub is_cached: bool,
    /// The identity of the requirement, if the package is to be pinned to it.
    pub request: Option<String>,
}

/// The search path of one kind of package.
#[derive(Default)]
pub struct Folders {
    /// Those in the repository.
    pub own: Vec<PathBuf>,
    pub shared: Vec<PathBuf>,
    /// The one that is being installed into, where our earlier copies do not count as installed.
    pub managed: Option<PathBuf>,
}

pub struct Fetcher<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    /// The name or URL of the one server to ask, where a requirement names none.
    pub server: Option<String>,
    pub roles: Folders,
    pub collections: Folders,
    pub is_offline: bool,
    pub is_cleared: bool,
    pub warnings: RefCell<Vec<Diagnostic>>,
    git: &'a dyn Git,
    pins: Vec<Pin>,
}

/// The files of a source, in a folder that goes when this does.
pub struct Fetched {
    pub root: PathBuf,
    /// That of the archive, if there was one.
    pub digest: Option<String>,
    pub source: String,
    _scratch: TempDir,
}

impl Folders {
    pub fn own(&self, relative: &Path) -> Option<PathBuf> {
        self.first(&self.own, relative)
    }

    pub fn shared(&self, relative: &Path) -> Option<PathBuf> {
        self.first(&self.shared, relative)
    }

    fn first(&self, dirs: &[PathBuf], relative: &Path) -> Option<PathBuf> {
        let is_ours = |path: &Path| {
            self.managed.as_ref().is_some_and(|dir| path.starts_with(dir)) && place::is_marked(path)
        };
        let is_filled = |path: &Path| fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_some());
        dirs.iter().map(|dir| dir.join(relative)).find(|path| is_filled(path)).filter(|path| !is_ours(path))
    }
}

impl<'a> Fetcher<'a> {
    pub fn new(config: &'a Config, store: &'a Store, git: &'a dyn Git) -> Self {
        let (roles, collections, warnings, pins) = Default::default();
        Self {
            config,
            store,
            server: None,
            roles,
            collections,
            is_offline: false,
            is_cleared: true,
            warnings,
            git,
            pins,
        }
    }

    /// With `upgrade`, what met the requirements before does not count.
    pub fn meet(&mut self, requirements: &Requirements, upgrade: bool) -> Result<Vec<Found>> {
        let identities =
            |list: &[Requirement]| list.iter().map(|entry| entry.identity() + "\n").collect::<String>();
        let key = identities(&requirements.roles) + "\n" + &identities(&requirements.collections);
        // What a revision got before it was cleared is what it gets afterwards, if the servers are the same.
        let servers = self.config.galaxy_servers().unwrap_or_default();
        let draft = format!("{DRAFT}{}{key}", servers.iter().map(destination).collect::<String>());
        if !upgrade {
            let known = [&key, &draft, LATEST].into_iter().find_map(|key| self.store.pins(key).transpose());
            self.pins = known.transpose()?.unwrap_or_default();
        }
        let mut found = collections::meet(self, &requirements.collections)?;
        found.extend(roles::meet(self, &requirements.roles)?);
        let pin = |found: &Found| {
            Some(Pin { request: sha256(found.request.as_ref()?), package: found.package.clone() })
        };
        let pins: Vec<_> = found.iter().filter_map(pin).collect();
        let was_replaced = |old: &&Pin| {
            let same_request = |new: &Pin| new.request == old.request && new.package.name == old.package.name;
            pins.iter().any(same_request) && !self.store.package(&old.package.digest).exists()
        };
        if let Some(Pin { package, .. }) = self.pins.iter().find(was_replaced) {
            return Err(Diagnostic::new(format!(
                "the {package} is gone from the cache, and its source now gives another"
            ))
            .hint("name the version that you want in the requirements file"));
        }
        let keys = if self.is_cleared { vec![&key, LATEST] } else { vec![draft.as_str()] };
        keys.into_iter().try_for_each(|key| self.store.save_pins(key, &pins))?;
        // No request is pinned to these, but they too must be named, or the cache lets them go.
        for Found { package, .. } in found.iter().filter(|found| found.is_cached && found.request.is_none()) {
            let key = format!("{}files {}", if self.is_cleared { "" } else { DRAFT }, package.digest);
            self.store.save_pins(&key, &[Pin { request: String::new(), package: package.clone() }])?;
        }
        for server in servers.iter().filter(|server| self.is_cleared && server.has_lent_login) {
            self.store.save_pins(&destination(server), &[])?;
        }
        Ok(found)
    }

    /// What met this request before, and is still in the cache.
    pub fn pinned(&self, kind: Kind, request: &str) -> Vec<Found> {
        let hash = sha256(request);
        let found = |Pin { package, .. }: &Pin| {
            let dir = self.store.package(&package.digest);
            dir.exists().then(|| Found {
                package: package.clone(),
                dir,
                is_cached: true,
                request: Some(request.to_owned()),
            })
        };
        self.pins
            .iter()
            .filter(|pin| pin.package.kind == kind && pin.request == hash)
            .filter_map(found)
            .collect()
    }

    pub fn check_online(&self, what: &str) -> Result<()> {
        if self.is_offline {
            return Err(Diagnostic::new(format!("{what} is not in the cache, and --offline is given")));
        }
        Ok(())
    }

    /// The servers to ask for a requirement, in order.
    pub fn servers_for(&self, chosen: Option<&str>) -> Result<Vec<GalaxyServer>> {
        let servers = self.config.galaxy_servers()?;
        let is_own_file =
            self.config.file.as_ref().is_some_and(|file| file.starts_with(&self.config.base_dir));
        for server in servers.iter().filter(|server| !self.is_cleared && is_own_file && server.has_lent_login)
        {
            if self.store.pins(&destination(server))?.is_none() {
                return Err(Diagnostic::new(format!(
                    "the login for the Galaxy server `{}` is not sent to {} until this revision is approved",
                    server.name,
                    public_url(server.login.get("auth_url").unwrap_or(&server.url))
                )));
            }
        }
        let Some(chosen) = chosen.or(self.server.as_deref()) else { return Ok(servers) };
        let is_chosen = |server: &GalaxyServer| {
            server.name == chosen || server.url.trim_end_matches('/') == chosen.trim_end_matches('/')
        };
        Ok(vec![servers.into_iter().find(is_chosen).unwrap_or_else(|| self.config.galaxy_server_at(chosen))])
    }

    pub fn fetch(&self, source: &Source, reference: Option<&str>) -> Result<Fetched> {
        let scratch = self.store.scratch()?;
        let root = scratch.path().join("files");
        let shown =
            |path: &Path| path.strip_prefix(&self.config.base_dir).unwrap_or(path).display().to_string();
        let source = match source {
            Source::Galaxy(name) => {
                return Err(Diagnostic::new(format!("`{name}` must be asked of a server")));
            }
            Source::Url(url) => {
                self.check_online(&public_url(url))?;
                return self.download(&Server::new(self.config.galaxy_server_at(url))?, url);
            }
            Source::Path(path) if !path.is_dir() => return unpacked(path, shown(path), scratch),
            Source::Path(path) => {
                tree::copy(path, &root).doing(format!("read {}", path.display()))?;
                shown(path)
            }
            Source::Git { url, .. } => {
                self.check_online(&public_url(url))?;
                let export = fs::create_dir(&root).map_err(|error| error.to_string());
                let commit = export.and_then(|()| self.git.export(url, reference, &root));
                format!("{}@{}", public_url(url), commit.doing(format!("fetch {}", public_url(url)))?)
            }
        };
        Ok(Fetched { root, digest: None, source, _scratch: scratch })
    }

    pub fn download(&self, server: &Server, url: &str) -> Result<Fetched> {
        let scratch = self.store.scratch()?;
        let file = scratch.path().join("archive");
        server.download(url, &file)?;
        unpacked(&file, public_url(url), scratch)
    }

    /// Moves a folder of `fetched` into the cache, and returns its digest and its new place.
    pub fn keep(&self, fetched: &Fetched, dir: &Path) -> Result<(String, PathBuf)> {
        let digest = fetched.digest.clone().map_or_else(|| tree::digest(dir), Ok);
        let digest = tree::check_links(dir).and(digest).doing(format!("use {}", fetched.source))?;
        let dir = self.store.add(dir, &digest)?;
        Ok((digest, dir))
    }

    /// A package that is in a search path already.
    pub fn installed(&self, kind: Kind, name: &str, version: String, dir: PathBuf) -> Result<Found> {
        let digest = tree::digest(&dir).doing(format!("read {}", dir.display()))?;
        let source = dir.strip_prefix(&self.config.base_dir).unwrap_or(&dir).display().to_string();
        let package = Package { kind, name: name.to_owned(), version, digest, source };
        Ok(Found { package, dir, is_cached: false, request: None })
    }
}

/// Where a server's login goes. Pins of this key, though empty, say that a cleared revision sent it there.
fn destination(server: &GalaxyServer) -> String {
    let GalaxyServer { name, url, validate_certs, login, .. } = server;
    format!("server {name} {url} {validate_certs} {}\n", login.get("auth_url").map_or("", String::as_str))
}

fn unpacked(file: &Path, source: String, scratch: TempDir) -> Result<Fetched> {
    let root = scratch.path().join("files");
    let bytes =
        fs::create_dir(&root).and_then(|()| archive::unpack(file, &root)).and_then(|()| fs::read(file));
    let digest = sha256(bytes.doing(format!("unpack {source}"))?);
    Ok(Fetched { root, digest: Some(digest), source, _scratch: scratch })
}
