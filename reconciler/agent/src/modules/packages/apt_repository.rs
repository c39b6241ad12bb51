//! `apt_repository`: a line in one of apt's `.list` files.

use std::path::{Path, PathBuf};

use moorline_protocol::Effect;
use serde::Deserialize;

use super::apt_get::{LOCK_TIMEOUT, RefreshOptions};
use super::{PASSWORD_SIGNS, SOURCES_FOLDER};
use crate::args::yes;
use crate::facts::Distribution;
use crate::files::edit::Presence;
use crate::files::lines::{join_lines, one_line, rewrite, rewrite_discreetly, text_to_edit};
use crate::files::{self, Attributes, FileMode};
use crate::modules::attempt::Attempt;
use crate::net::fetch;
use crate::{
    Change, Context, Depth, FileWrite, Host, Listing, Module, Plan, Reach, Result, Watched, fail, register,
};

register!(Listing::of::<AptRepository>("ansible.builtin.apt_repository", &[]).reaching(Reach::IfTold));

const MAIN_LIST: &str = "/etc/apt/sources.list";

#[derive(Deserialize)]
pub struct AptRepository {
    repo: String,
    #[serde(default)]
    state: Presence,
    filename: Option<String>,
    codename: Option<String>,
    mode: Option<FileMode>,
    #[serde(default = "yes", alias = "update-cache")]
    update_cache: bool,
    #[serde(rename = "..refresh")]
    refresh: RefreshOptions,
    #[serde(default = "yes")]
    validate_certs: bool,
    /// Python's apt library is never used.
    #[serde(rename = "install_python_apt")]
    _install_python_apt: Option<bool>,
}

/// A file's text before and after. `None` is no file.
struct Edit {
    path: PathBuf,
    old: Option<String>,
    new: Option<String>,
}

impl Module for AptRepository {
    fn plan(self, host: &Host) -> Result<Plan> {
        let source = self.source()?;
        let edits = self.edits(host, &source)?;
        let paths = |pick: fn(&Edit) -> bool| -> Vec<_> {
            edits.iter().filter(|edit| pick(edit)).map(|edit| files::text(&edit.path)).collect()
        };
        let mut plan = Plan::new()
            .with("repo", &*self.repo)
            .with("state", self.state.word())
            .with("sources_added", paths(|edit| edit.old.is_none()))
            .with("sources_removed", paths(|edit| edit.new.is_none()));
        if edits.is_empty() {
            return Ok(plan);
        }
        if let Some((owner, name)) = self.personal_archive().filter(|_| self.state == Presence::Present) {
            plan.ensure_file(host, self.signing_key(host, owner, name)?)?;
        }
        let mut undo = Vec::new();
        for Edit { path, old, new } in edits {
            let usual = old.is_none().then_some(FileMode::Bits(0o644));
            plan.make_directories(host, files::parent(&path), &Attributes::default())?;
            plan.push(put(host, &path, new, self.mode.clone().or(usual))?);
            undo.push(put(host, &path, old, None)?);
        }
        if !self.update_cache {
            return Ok(plan);
        }
        // A source that can't be read would fail every later run of apt.
        let refresh = Attempt::new(Change::run(RefreshOptions::program()).effect(Effect::Housekeeping));
        Ok(refresh
            .retrying(self.refresh.pauses(LOCK_TIMEOUT))
            .undoing(undo)
            .end(plan, |_, _| Ok(Plan::new())))
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Entries.of([MAIN_LIST, SOURCES_FOLDER])
    }
}

impl AptRepository {
    /// The owner and the name in `ppa:owner/name`.
    fn personal_archive(&self) -> Option<(&str, &str)> {
        let archive = self.repo.trim().strip_prefix("ppa:")?;
        Some(archive.split_once('/').unwrap_or((archive, "ppa")))
    }

    fn codename(&self) -> String {
        self.codename.clone().unwrap_or_else(|| Distribution::of_this_host().release)
    }

    fn source(&self) -> Result<String> {
        one_line("repo", self.repo.trim())?;
        if let Some((owner, name)) = self.personal_archive() {
            return Ok(format!(
                "deb https://ppa.launchpadcontent.net/{owner}/{name}/ubuntu {} main",
                self.codename()
            ));
        }
        match Line::parse(&self.repo) {
            Some(line) if line.enabled => Ok(line.source),
            _ => fail!("`repo` must be a line such as `deb URL SUITE COMPONENT`, or `ppa:OWNER/NAME`"),
        }
    }

    fn signing_key(&self, host: &Host, owner: &str, name: &str) -> Result<FileWrite> {
        let url = format!(
            "https://api.launchpad.net/devel/~{owner}/+archive/ubuntu/{name}?ws.op=getSigningKeyData"
        );
        let key = serde_json::from_slice(&fetch(host, &url, self.validate_certs)?);
        let key = key.context(|| format!("Launchpad gave no signing key for {}", self.repo))?;
        let path = format!("/etc/apt/trusted.gpg.d/{}.asc", file_stem(&self.repo));
        Ok(FileWrite { attributes: Attributes::default().with_mode(0o644), ..rewrite(path.as_ref(), key) })
    }

    fn edits(&self, host: &Host, source: &str) -> Result<Vec<Edit>> {
        let mut paths = host.list(SOURCES_FOLDER)?;
        paths.retain(|path| path.extension().is_some_and(|it| it == "list") && path.is_file());
        paths.insert(0, MAIN_LIST.into());
        let lists = paths
            .into_iter()
            .map(|path| Ok((text_to_edit(host, &path)?, path)))
            .collect::<Result<Vec<_>>>()?;
        let find =
            |line: &str, enabled| Line::parse(line).filter(|it| it.source == source && it.enabled == enabled);
        let holding = |enabled| {
            lists.iter().filter(move |(text, _)| text.lines().any(|it| find(it, enabled).is_some()))
        };
        if self.state == Presence::Absent {
            let without = |(text, path): &(String, PathBuf)| {
                let rest = join_lines(text.lines().filter(|line| find(line, true).is_none()));
                Edit {
                    path: path.clone(),
                    old: Some(text.clone()),
                    new: Some(rest).filter(|it| !it.is_empty()),
                }
            };
            return Ok(holding(true).map(without).collect());
        }
        if holding(true).next().is_some() {
            return Ok(Vec::new());
        }
        if let Some((text, path)) = holding(false).next() {
            let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
            if let Some((found, line)) = lines.iter_mut().find_map(|line| Some((find(line, false)?, line))) {
                *line = found.comment.map_or(source.to_owned(), |comment| format!("{source} # {comment}"));
            }
            return Ok(vec![Edit {
                path: path.clone(),
                old: Some(text.clone()),
                new: Some(join_lines(lines)),
            }]);
        }
        let stem = self.filename.clone().unwrap_or_else(|| match self.personal_archive() {
            Some(_) => file_stem(&format!("{}_{}", self.repo.trim(), self.codename())),
            None => file_stem(source),
        });
        let path = Path::new(SOURCES_FOLDER).join(format!("{stem}.list"));
        let old = host.stat(&path)?.map(|_| text_to_edit(host, &path)).transpose()?;
        let new = Some(join_lines(old.iter().flat_map(|text| text.lines()).chain([source])));
        Ok(vec![Edit { path, old, new }])
    }
}

fn put(host: &Host, path: &Path, text: Option<String>, mode: Option<FileMode>) -> Result<Change> {
    let Some(text) = text else { return Ok(Change::remove(path).property("sources", files::text(path), ())) };
    let write = rewrite_discreetly(host, path, text, PASSWORD_SIGNS)?;
    Ok(Change::write(FileWrite { attributes: Attributes { mode, ..Attributes::default() }, ..write }))
}

struct Line {
    enabled: bool,
    /// With single spaces.
    source: String,
    comment: Option<String>,
}

impl Line {
    fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        let rest = line.strip_prefix('#').unwrap_or(line);
        let (source, comment) =
            rest.split_once('#').map_or((rest, None), |(it, comment)| (it, Some(comment.trim().into())));
        let words: Vec<_> = source.split_whitespace().collect();
        let valid = words.len() > 2 && matches!(words[0], "deb" | "deb-src");
        valid.then(|| Self { enabled: rest == line, source: words.join(" "), comment })
    }
}

/// The letters and digits of a source's address, without its options, scheme and credentials.
fn file_stem(source: &str) -> String {
    let rest = source.split_once(']').map_or(source, |(_, rest)| rest);
    let address =
        rest.split_whitespace().find(|word| !matches!(*word, "deb" | "deb-src")).unwrap_or_default();
    let address = address.split_once("://").map_or(address, |(_, rest)| rest);
    let address = address.split_once('@').map_or(address, |(_, rest)| rest);
    address
        .split(|it: char| !it.is_ascii_alphanumeric())
        .filter(|it| !it.is_empty())
        .collect::<Vec<_>>()
        .join("_")
}
