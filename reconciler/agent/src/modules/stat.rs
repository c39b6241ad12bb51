//! `stat`: what is at a path.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;

use rustix::fs::Access;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::args::yes;
use crate::files::checksum::Algorithm;
use crate::files::{self, flags, selinux};
use crate::{Context, Host, HostPath, Listing, Module, Plan, Program, Result, register};

register!(Listing::of::<Stat>("ansible.builtin.stat", &[]));

#[derive(Deserialize)]
pub struct Stat {
    #[serde(alias = "dest", alias = "name")]
    path: HostPath,
    #[serde(default)]
    follow: bool,
    #[serde(default = "yes")]
    get_checksum: bool,
    #[serde(default, alias = "checksum", alias = "checksum_algo")]
    checksum_algorithm: Algorithm,
    #[serde(default = "yes", alias = "mime", alias = "mime_type", alias = "mime-type")]
    get_mime: bool,
    #[serde(default = "yes", alias = "attr", alias = "attributes")]
    get_attributes: bool,
    #[serde(default)]
    get_selinux_context: bool,
}

impl Module for Stat {
    fn plan(self, host: &Host) -> Result<Plan> {
        let path = &*self.path;
        let found = if self.follow { host.stat(path)? } else { host.lstat(path)? };
        let Some(found) = found else { return Ok(Plan::new().with("stat", json!({"exists": false}))) };
        let mut stat = files::status(host, path, &found)?;
        let mut set = |name: &str, value: Value| stat.insert(name.to_owned(), value);
        let may = |access| rustix::fs::access(path, access).is_ok();
        set("exists", true.into());
        set("block_size", found.blksize().into());
        set("device_type", found.rdev().into());
        set("readable", may(Access::READ_OK).into());
        set("writeable", may(Access::WRITE_OK).into());
        set("executable", may(Access::EXEC_OK).into());
        if found.is_symlink() {
            set("lnk_source", files::text(&files::resolve(path)).into());
            set("lnk_target", files::text(&fs::read_link(path).cannot("read the link", path)?).into());
        }
        if self.get_checksum && found.is_file() && may(Access::READ_OK) {
            set("checksum", self.checksum_algorithm.of_file(path)?.into());
        }
        if self.get_mime {
            let mime = self.mime(host, &found)?;
            let (kind, charset) = mime.trim().split_once("; charset=").unwrap_or(("unknown", "unknown"));
            set("mimetype", kind.into());
            set("charset", charset.into());
        }
        if self.get_attributes {
            let bits =
                (found.is_file() || found.is_dir()).then(|| flags::read(path).ok()).flatten().unwrap_or(0);
            set("attr_flags", flags::letters(bits).into());
            set("attributes", flags::names(bits).into());
            set("version", Value::Null);
        }
        if self.get_selinux_context {
            let parts = selinux::label(path).map(|label| label.splitn(4, ':').collect());
            set("selinux_context", parts.unwrap_or(json!([null, null, null])));
        }
        Ok(Plan::new().with("stat", stat))
    }
}

impl Stat {
    /// What `file --mime` says; nothing where that is not installed.
    fn mime(&self, host: &Host, found: &Metadata) -> Result<String> {
        let Some(file) = host.find_program("file") else { return Ok(String::new()) };
        if self.path.is_symlink() {
            return Ok("inode/symlink; charset=binary".into());
        }
        if found.is_dir() {
            return Ok("inode/directory; charset=binary".into());
        }
        Ok(host
            .query(Program::new(file).args(["--brief", "--mime", "--"]).arg(&*self.path).unchecked())?
            .stdout)
    }
}
