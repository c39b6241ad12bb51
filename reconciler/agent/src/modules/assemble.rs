//! `assemble`: one file from the fragments in a directory, or from those that the call offers.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::args::{Pattern, yes};
use crate::files::checksum::md5sum;
use crate::files::{self, FileOptions, edit};
use crate::{
    Content, Context, Depth, FileWrite, Host, HostPath, Listing, Module, Plan, Result, Watched, fail,
    register,
};

register!(Listing::of::<Assemble>("ansible.builtin.assemble", &[]));

#[derive(Deserialize)]
pub struct Assemble {
    src: HostPath,
    dest: HostPath,
    #[serde(default)]
    delimiter: String,
    regexp: Option<Pattern>,
    #[serde(default)]
    ignore_hidden: bool,
    #[serde(default = "yes")]
    remote_src: bool,
    #[serde(default)]
    backup: bool,
    validate: Option<String>,
    /// The controller has seen to it.
    #[serde(rename = "decrypt")]
    _decrypt: Option<bool>,
    #[serde(rename = "..")]
    file: FileOptions,
}

impl Module for Assemble {
    fn plan(self, host: &Host) -> Result<Plan> {
        if !self.remote_src {
            return Ok(Plan::reading_offers(|host| {
                let staged: Result<_> = host.offers().iter().map(|offer| host.staged(offer)).collect();
                self.assemble(host, staged?)
            }));
        }
        match host.stat(&self.src)? {
            Some(found) if found.is_dir() => {
                host.list(&self.src).and_then(|paths| self.assemble(host, paths))
            }
            Some(_) => fail!("{} is not a directory", self.src),
            None => fail!("the directory {} does not exist", self.src),
        }
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of([&self.dest])
    }
}

impl Assemble {
    fn assemble(self, host: &Host, mut fragments: Vec<PathBuf>) -> Result<Plan> {
        fragments.sort_unstable();
        let content = self.joined(fragments)?;
        let mut plan = Plan::new().with("src", &self.src).with("dest", &self.dest).with("msg", "OK");
        plan.set("checksum", content.sha1()?);
        let write = FileWrite {
            attributes: self.file.resolve(host)?,
            validate: self.validate,
            backup: self.backup,
            unsafe_writes: self.file.unsafe_writes,
            ..FileWrite::new(&*self.dest, content)
        };
        // A link that leads to the right content is left in place.
        if !self.dest.is_symlink() || !files::holds(host, &files::resolve(&self.dest), &write.content)? {
            plan.ensure_file(host, write)?;
        }
        Ok(plan.then(move |_, _| Ok(Plan::new().with("md5sum", md5sum(&self.dest)))))
    }

    fn joined(&self, fragments: Vec<PathBuf>) -> Result<Content> {
        let delimiter = unescaped(&self.delimiter);
        let delimiter = if delimiter.is_empty() { delimiter } else { edit::ended(&delimiter) };
        let mut parts = Vec::new();
        for path in fragments {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let named = self.regexp.as_ref().map_or(Ok(true), |regexp| regexp.is_found_in(&name))?;
            if !named || !path.is_file() || self.ignore_hidden && name.starts_with('.') {
                continue;
            }
            if let Some(Content::File(last)) = parts.last() {
                let ending = if ends_its_line(last).cannot("read", last)? { "" } else { "\n" };
                parts.push(Content::Bytes(format!("{ending}{delimiter}").into()));
            }
            parts.push(Content::File(path));
        }
        Ok(Content::Joined(parts))
    }
}

fn ends_its_line(path: &Path) -> std::io::Result<bool> {
    let (file, mut last) = (File::open(path)?, [0]);
    file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
    Ok(&last == b"\n")
}

fn unescaped(text: &str) -> String {
    let piece = |piece: &str| piece.replace(r"\n", "\n").replace(r"\t", "\t").replace(r"\r", "\r");
    text.split(r"\\").map(piece).collect::<Vec<_>>().join(r"\")
}
