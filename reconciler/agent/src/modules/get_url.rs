//! `get_url`: a file from a server.

use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::Instant;

use moorline_protocol::Effect;
use serde::Deserialize;

use crate::files::checksum::{self, Algorithm};
use crate::files::{self, FileOptions};
use crate::net::{Request, Url, WebOptions};
use crate::{
    Change, Content, Context, Depth, Failure, FileWrite, Host, HostPath, Listing, Module, Plan, Reach,
    Result, Watched, args, fail, register,
};

register!(Listing::of::<GetUrl>("ansible.builtin.get_url", &[]).reaching(Reach::Always));

#[derive(Deserialize)]
pub struct GetUrl {
    url: String,
    dest: HostPath,
    #[serde(default)]
    checksum: String,
    #[serde(default)]
    backup: bool,
    tmp_dest: Option<HostPath>,
    #[serde(rename = "..web")]
    web: WebOptions,
    #[serde(rename = "..")]
    file: FileOptions,
}

struct Checksum {
    algorithm: Algorithm,
    digest: String,
}

impl Module for GetUrl {
    fn plan(mut self, host: &Host) -> Result<Plan> {
        let url = Url::parse(&self.url)?;
        let named = |failure: Failure, url: &str| failure.with("url", url).with("elapsed", 0);
        let shown = url.to_string();
        let wanted = self.wanted_checksum(host, &url).map_err(|failure| named(failure, &shown))?;
        let found = host.stat(&self.dest)?;
        let mut plan = Plan::new().with("url", &*shown).with("dest", &self.dest).with("elapsed", 0);
        plan = plan.with("checksum_src", ()).with("checksum_dest", ());
        let outdated = match (&found, &wanted) {
            (None, _) => true,
            (Some(found), Some(wanted)) if found.is_file() => {
                let outdated = wanted.algorithm.of_file(&self.dest)? != wanted.digest;
                if !outdated && !self.web.force {
                    plan.ensure_attributes(host, &self.dest, &self.file.resolve(host)?)?;
                    return Ok(plan.with("msg", "file already exists"));
                }
                outdated
            }
            _ => false,
        };
        if !outdated {
            return self.download(host, plan, url, found, wanted).map_err(|failure| named(failure, &shown));
        }
        // A preview need not download a file to know that it differs.
        if self.dest.has_trailing_slash() || host.stat(files::parent(&self.dest))?.is_none() {
            plan.push(Change::blocked(format!("the directory for {} does not exist", self.dest)));
        }
        self.web.force |= found.is_some();
        let download = move |host: &Host, _| self.download(host, Plan::new(), url, found, wanted);
        Ok(plan.foretelling(Some(Effect::Difference)).then(download))
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of([&self.dest])
    }
}

impl GetUrl {
    fn wanted_checksum(&self, host: &Host, url: &Url) -> Result<Option<Checksum>> {
        if self.checksum.is_empty() {
            return Ok(None);
        }
        let Some((name, given)) = self.checksum.split_once(':') else {
            fail!("`checksum` must be an algorithm, a colon, and a digest or a URL")
        };
        let algorithm: Algorithm = args::coerce("checksum", &name.to_lowercase().into(), host)?;
        let mut digest = given.to_owned();
        if given.contains("://") {
            let list =
                Request::get(Url::parse(given)?, self.web.clone()).send(host)?.successful()?.bytes()?;
            let name = url.file_name();
            let Some(listed) = listed_digest(&String::from_utf8_lossy(&list), name) else {
                fail!("the list of checksums has none for {name}")
            };
            digest = listed;
        }
        digest.retain(|character| character.is_alphanumeric());
        if digest.is_empty() || !digest.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            fail!("the digest in `checksum` is not hexadecimal");
        }
        Ok(Some(Checksum { algorithm, digest: digest.to_lowercase() }))
    }

    fn download(
        self,
        host: &Host,
        mut plan: Plan,
        url: Url,
        found: Option<Metadata>,
        wanted: Option<Checksum>,
    ) -> Result<Plan> {
        let (start, attributes) = (Instant::now(), self.file.resolve(host)?);
        let mut request = Request::get(url, self.web.clone());
        request.unless_older_than(found.as_ref().filter(|found| found.is_file()));
        let response = request.send(host).map_err(|failure| failure.with("status_code", -1))?;
        plan.set("status_code", (response.url.scheme != "file").then_some(response.status));
        plan.set("msg", response.summary());
        if response.status == 304 && found.is_some() {
            return plan.ensure_attributes(host, &self.dest, &attributes).map(|_| plan);
        }
        let mut response = response.successful()?;
        let path: PathBuf =
            if self.dest.is_dir() { self.dest.join(response.file_name()) } else { self.dest.to_path_buf() };
        let directory: &Path = self.tmp_dest.as_deref().map_or_else(|| host.scratch(), Ok)?;
        let (mut file, draft) =
            tempfile::NamedTempFile::new_in(directory).cannot("write in", directory)?.into_parts();
        // Opening it again would truncate it, and ext4 sends such a file to the disk when it is closed.
        response.save_in(&mut file)?;
        drop(file);
        if let Some(Checksum { algorithm, digest }) = wanted {
            let actual = algorithm.of_file(&draft)?;
            if actual != digest {
                fail!(
                    "the download has the checksum {actual}, not {digest}; {} is left as it was",
                    path.display()
                );
            }
        }
        let (new, old) =
            (checksum::sha1(&draft)?, path.is_file().then(|| checksum::sha1(&path)).transpose()?);
        if Some(&new) == old.as_ref() {
            plan.ensure_attributes(host, &path, &attributes)?;
        } else {
            let write = FileWrite::new(&path, Content::File(draft.to_path_buf()));
            let (backup, unsafe_writes) = (self.backup, self.file.unsafe_writes);
            // A download may be a secret that the playbook never names.
            let write = FileWrite { attributes, backup, unsafe_writes, conceal: true, ..write };
            plan.push(Change::write(write).property("checksum", old.clone(), &*new));
        }
        plan = plan.with("dest", files::text(&path));
        plan = plan
            .with("checksum_src", new)
            .with("checksum_dest", old)
            .with("elapsed", start.elapsed().as_secs());
        Ok(plan.then(move |_, _| {
            Ok(Plan::new().with("md5sum", checksum::md5sum(&draft)).with("src", files::text(&draft)))
        }))
    }
}

/// Reads what `sha256sum` prints, with or without `--tag`, or a lone digest.
fn listed_digest(list: &str, name: &str) -> Option<String> {
    if let [lone] = list.split_whitespace().collect::<Vec<_>>()[..] {
        return Some(lone.to_owned());
    }
    list.lines().find_map(|line| {
        let (digest, file) = match line.split_once(" (").and_then(|(_, rest)| rest.rsplit_once(") = ")) {
            Some((file, digest)) => (digest, file),
            None => line.trim().split_once([' ', '\t'])?,
        };
        (file.trim().trim_start_matches('*').trim_start_matches("./") == name).then(|| digest.to_owned())
    })
}
