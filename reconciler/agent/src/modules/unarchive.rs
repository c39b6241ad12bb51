//! `unarchive`: the content of a tar or zip file, in a directory.

use std::path::PathBuf;

use moorline_protocol::Diff;
use serde::Deserialize;

use crate::archive::{Archive, Rules, Unpacking};
use crate::args::{any_path_matches, yes};
use crate::files::FileOptions;
use crate::{
    Change, Depth, Host, HostPath, Listing, Module, Operation, Plan, Reach, Result, Watched, fail, net,
    register,
};

register!(Listing::of::<Unarchive>("ansible.builtin.unarchive", &[]).reaching(Reach::IfTold));

const MOST_SHOWN: usize = 20;

#[derive(Deserialize)]
pub struct Unarchive {
    src: String,
    dest: HostPath,
    remote_src: Option<bool>,
    copy: Option<bool>,
    creates: Option<HostPath>,
    #[serde(default)]
    include: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default)]
    extra_opts: Vec<String>,
    #[serde(default)]
    keep_newer: bool,
    #[serde(default)]
    list_files: bool,
    #[serde(default = "yes")]
    validate_certs: bool,
    /// It only tunes Ansible's reading.
    #[serde(rename = "io_buffer_size")]
    _io_buffer_size: Option<u64>,
    /// The controller has seen to it.
    #[serde(rename = "decrypt")]
    _decrypt: Option<bool>,
    #[serde(rename = "..")]
    file: FileOptions,
}

impl Module for Unarchive {
    fn plan(self, host: &Host) -> Result<Plan> {
        if self.remote_src.is_some() && self.copy.is_some() {
            fail!("give `remote_src` or `copy`, not both");
        }
        if !self.include.is_empty() && !self.exclude.is_empty() {
            fail!("give `include` or `exclude`, not both");
        }
        if let Some(path) =
            self.creates.as_ref().filter(|path| !path.as_os_str().is_empty() && any_path_matches(path))
        {
            return Ok(Plan::needless(format!("{path} exists")));
        }
        let blocked = |reason: String| {
            let mut plan = Plan::new();
            plan.push(Change::blocked(reason));
            Ok(plan)
        };
        if !self.dest.is_dir() {
            return blocked(format!("`dest` must be a directory that exists, and {} is not", self.dest));
        }
        if let Some(offer) = host.offers().first().cloned() {
            return Ok(Plan::reading_offers(move |host| self.compare(host, host.staged(&offer)?)));
        }
        let path = match self.src.contains("://") {
            true => net::download(host, &self.src, self.validate_certs)?,
            false => host.path(&self.src),
        };
        if path.exists() {
            self.compare(host, path)
        } else {
            blocked(format!("{} does not exist", path.display()))
        }
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Attributes.of(&self.creates)
    }
}

impl Unarchive {
    fn compare(self, host: &Host, path: PathBuf) -> Result<Plan> {
        let mut plan = Plan::new().with("dest", &self.dest).with("src", &*self.src);
        let archive = Archive::open(path)?;
        let mut rules = Rules::new(archive.is_zip(), &self.include, &self.exclude, &self.extra_opts)?;
        rules.keep_newer |= self.keep_newer;
        plan.set("handler", archive.handler());
        let mut unpacking = Unpacking::new(archive, rules, self.dest.0, self.file.resolve(host)?);
        let survey = unpacking.survey(host, self.list_files)?;
        if self.list_files {
            plan.set("files", survey.names);
        }
        if survey.differences.is_empty() && unpacking.attributes.obstacle.is_none() {
            return Ok(plan);
        }
        let shown = survey.differences.iter().take(MOST_SHOWN);
        let mut lines: Vec<_> = shown.map(|(path, how)| format!("{}: {how}", path.display())).collect();
        let more = survey.differences.len() - lines.len();
        lines.extend((more > 0).then(|| format!("and {more} more")));
        plan.push(Change::from(Operation::Unpack(unpacking.into())).diff(Diff::Note(lines.join("\n"))));
        Ok(plan)
    }
}
