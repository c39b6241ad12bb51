//! Where a collection that is asked for by name can be had.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    rc::Rc,
};

use moorline_project::{Diagnostic, Result};

use super::{
    keep, mismatch_setting,
    solve::{Catalog, Offer},
    supports_us,
};
use crate::{
    Kind, collection,
    fetch::{Fetcher, Found},
    range::{self, Range},
    requirements::{Requirement, Source},
    server::{Listed, Release, Server},
};

const SHOWN_VERSIONS: usize = 5;

#[derive(Clone)]
pub enum Place {
    Here(Found),
    Server(Rc<Server>, Listed),
}

pub struct Sources<'a> {
    fetcher: &'a Fetcher<'a>,
    requirements: &'a [Requirement],
    servers: HashMap<String, Rc<Server>>,
    /// By collection, newest first, with those that need another Ansible.
    listed: HashMap<String, Vec<Offer<Place>>>,
    /// By collection and version.
    releases: HashMap<(String, String), Release>,
}

impl<'a> Sources<'a> {
    pub fn new(fetcher: &'a Fetcher, requirements: &'a [Requirement]) -> Self {
        Self {
            fetcher,
            requirements,
            servers: HashMap::new(),
            listed: HashMap::new(),
            releases: HashMap::new(),
        }
    }

    /// The repository's own lines for a collection.
    fn lines<'n>(&self, name: &'n str) -> impl Iterator<Item = &'a Requirement> + use<'a, 'n> {
        self.requirements
            .iter()
            .filter(move |line| matches!(&line.source, Source::Galaxy(named) if named == name))
    }

    /// A collection keeps its version until its own lines change, or another collection needs it to move.
    fn request(&self, name: &str) -> String {
        self.lines(name).fold(name.to_owned(), |request, line| request + "\n" + &line.identity())
    }

    fn own(&self, name: &str) -> Option<PathBuf> {
        self.fetcher.collections.own(&collection::relative_path(name))
    }

    fn installed(&self, name: &str, dir: PathBuf) -> Result<Found> {
        let version = if collection::is_at(&dir) { collection::info(&dir)?.version } else { String::new() };
        self.fetcher.installed(Kind::Collection, name, version, dir)
    }

    /// Of two servers with one version, the first counts.
    fn list(&mut self, name: &str) -> Result<Vec<Offer<Place>>> {
        self.fetcher.check_online(&format!("a version of {name} that fits"))?;
        let mut offers = BTreeMap::new();
        for settings in self.fetcher.servers_for(self.lines(name).find_map(|line| line.server.as_deref()))? {
            let server = Rc::new(Server::new(settings.clone())?);
            let server = self.servers.entry(settings.name).or_insert(server);
            for listed in server.versions(name)? {
                if let Some(version) = range::version(&listed.version) {
                    offers.entry(version).or_insert_with(|| Place::Server(server.clone(), listed));
                }
            }
        }
        let offer = |(version, place)| Offer { name: name.to_owned(), version: Some(version), place };
        Ok(offers.into_iter().rev().map(offer).collect())
    }

    /// The `requires_ansible` that rules it out, if one does.
    fn obstacle<'o>(&self, offer: &'o Offer<Place>) -> Option<&'o str> {
        let Place::Server(_, listed) = &offer.place else { return None };
        let range = listed.requires_ansible.as_deref()?;
        (!supports_us(range) && mismatch_setting(self.fetcher) != Some("ignore")).then_some(range)
    }

    fn release(&mut self, name: &str, server: &Server, version: &str) -> Result<Release> {
        let key = (name.to_owned(), version.to_owned());
        let release = self.releases.get(&key).cloned().map_or_else(|| server.release(name, version), Ok)?;
        Ok(self.releases.entry(key).or_insert(release).clone())
    }

    pub fn obtain(&mut self, Offer { name, place, version }: Offer<Place>) -> Result<Found> {
        let (server, listed) = match place {
            Place::Here(found) => return Ok(found),
            Place::Server(server, listed) => (server, listed),
        };
        let release = self.release(&name, &server, &listed.version)?;
        let url = release.download_url.ok_or_else(|| {
            Diagnostic::new(format!("{} has no archive of {name} {}", server.name(), listed.version))
                .hint("require it from its Git repository")
        })?;
        let fetched = self.fetcher.download(&server, &url)?;
        let refused = |reason: String| Diagnostic::new(format!("{} is refused: {reason}", fetched.source));
        let promised = release.artifact.and_then(|artifact| artifact.sha256);
        if promised.is_some_and(|promised| Some(promised.to_lowercase()) != fetched.digest) {
            return Err(refused(format!("it does not match the checksum that {} gives", server.name())));
        }
        let found = keep(self.fetcher, &fetched, &fetched.root, Some(self.request(&name)))?;
        if found.package.name != name || range::version(&found.package.version) != version {
            return Err(refused(format!("it is the {}, not {name} {}", found.package, listed.version)));
        }
        Ok(found)
    }
}

impl Catalog for Sources<'_> {
    type Place = Place;

    fn near(&mut self, name: &str) -> Result<Vec<Offer<Place>>> {
        let found = match self.own(name) {
            Some(dir) => vec![self.installed(name, dir)?],
            None => {
                let shared = self.fetcher.collections.shared(&collection::relative_path(name));
                let shared = shared.map(|dir| self.installed(name, dir)).transpose()?;
                self.fetcher.pinned(Kind::Collection, &self.request(name)).into_iter().chain(shared).collect()
            }
        };
        let offer = |found: Found| Offer {
            name: name.to_owned(),
            version: range::version(&found.package.version),
            place: Place::Here(found),
        };
        Ok(found.into_iter().map(offer).collect())
    }

    fn far(&mut self, name: &str) -> Result<Vec<Offer<Place>>> {
        // The repository's own copy would hide any other.
        if self.own(name).is_some() {
            return Ok(Vec::new());
        }
        if !self.listed.contains_key(name) {
            let offers = self.list(name)?;
            self.listed.insert(name.to_owned(), offers);
        }
        Ok(self.listed[name].iter().filter(|offer| self.obstacle(offer).is_none()).cloned().collect())
    }

    fn dependencies(&mut self, offer: &Offer<Place>) -> Result<Vec<(String, Range)>> {
        let listed = match &offer.place {
            Place::Here(found) if !collection::is_at(&found.dir) => BTreeMap::new(),
            Place::Here(found) => collection::info(&found.dir)?.dependencies,
            Place::Server(server, listed) => {
                self.release(&offer.name, server, &listed.version)?.metadata.dependencies.unwrap_or_default()
            }
        };
        let parse = |(name, range): (String, String)| {
            if !collection::is_name(&name) {
                return Err(Diagnostic::new(format!(
                    "{} depends on `{name}`, which is no collection's name",
                    offer.name
                )));
            }
            Ok((name, Range::parse(&range)?))
        };
        listed.into_iter().map(parse).collect()
    }

    fn hint(&self, name: &str) -> String {
        let describe = |offer: &Offer<Place>| {
            let needs = self.obstacle(offer).map(|range| format!(" (needs ansible-core {range})"));
            Some(format!("{}{}", offer.version.as_ref()?, needs.unwrap_or_default()))
        };
        let offers = self.listed.get(name).into_iter().flatten().take(SHOWN_VERSIONS);
        match (self.own(name), offers.filter_map(describe).collect::<Vec<_>>()) {
            (Some(dir), _) => format!("the repository holds another version, in {}", dir.display()),
            (None, newest) if newest.is_empty() => "no server has this collection".to_owned(),
            (None, newest) => format!("the newest are {}", newest.join(", ")),
        }
    }
}
