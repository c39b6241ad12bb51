//! `deb822_repository`: one of apt's `.sources` files, and its key.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{PASSWORD_SIGNS, SOURCES_FOLDER};
use crate::files::edit::Presence;
use crate::files::lines::{one_line, rewrite_discreetly};
use crate::files::{self, Attributes, FileMode};
use crate::net::fetch;
use crate::{
    Change, Content, Depth, FileWrite, Host, Listing, Module, Plan, Reach, Result, Watched, fail, register,
};

register!(Listing::of::<Deb822Repository>("ansible.builtin.deb822_repository", &[]).reaching(Reach::IfTold));

const KEYRINGS: &str = "/etc/apt/keyrings";
const ARMOUR: &str = "-----BEGIN PGP PUBLIC KEY BLOCK-----";

#[derive(Deserialize)]
pub struct Deb822Repository {
    name: String,
    #[serde(default)]
    state: Presence,
    mode: Option<FileMode>,
    signed_by: Option<String>,
    types: Option<Vec<String>>,
    uris: Option<Vec<String>>,
    suites: Option<Vec<String>>,
    components: Option<Vec<String>>,
    architectures: Option<Vec<String>>,
    languages: Option<Vec<String>>,
    targets: Option<Vec<String>>,
    include: Option<Vec<String>>,
    exclude: Option<Vec<String>>,
    enabled: Option<bool>,
    trusted: Option<bool>,
    allow_downgrade_to_insecure: Option<bool>,
    allow_insecure: Option<bool>,
    allow_weak: Option<bool>,
    by_hash: Option<bool>,
    check_date: Option<bool>,
    check_valid_until: Option<bool>,
    pdiffs: Option<bool>,
    date_max_future: Option<i64>,
    inrelease_path: Option<String>,
    /// Python's Debian library is never used.
    #[serde(rename = "install_python_debian")]
    _install_python_debian: Option<bool>,
}

impl Module for Deb822Repository {
    fn plan(self, host: &Host) -> Result<Plan> {
        let stem = self.stem()?;
        let dest = sources_file(&stem);
        let key_file = |extension| Path::new(KEYRINGS).join(format!("{stem}.{extension}"));
        let mut plan = Plan::new().with("dest", files::text(&dest)).with("repo", ()).with("key_filename", ());
        if self.state == Presence::Absent {
            for path in
                [dest.clone(), key_file("asc"), key_file("gpg")].into_iter().filter(|path| path.exists())
            {
                if path != dest {
                    plan.set("key_filename", files::text(&path));
                }
                plan.push(Change::remove(&path).property(&files::text(&path), "present", "absent"));
            }
            return Ok(plan);
        }
        let signed_by = match self.signed_by.as_deref().map(str::trim) {
            Some(url) if url.contains("://") && !url.contains(ARMOUR) => {
                let key = fetch(host, url, true)?;
                let path =
                    key_file(if String::from_utf8_lossy(&key).contains(ARMOUR) { "asc" } else { "gpg" });
                plan.make_directories(host, KEYRINGS.as_ref(), &Attributes::default().with_mode(0o755))?;
                let write = FileWrite::new(&path, Content::Bytes(key));
                plan.ensure_file(
                    host,
                    FileWrite { attributes: Attributes::default().with_mode(0o644), ..write },
                )?;
                Some(files::text(&path))
            }
            other => other.map(str::to_owned),
        };
        plan.set("key_filename", signed_by.clone().filter(|key| key.starts_with('/')));
        let text = self.stanza(signed_by)?;
        plan.set("repo", &*text);
        let attributes =
            Attributes { mode: self.mode.or(Some(FileMode::Bits(0o644))), ..Attributes::default() };
        let write = rewrite_discreetly(host, &dest, text, PASSWORD_SIGNS)?;
        plan.ensure_file(host, FileWrite { attributes, ..write })?;
        Ok(plan)
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Entries.of([SOURCES_FOLDER])
    }
}

fn sources_file(stem: &str) -> PathBuf {
    Path::new(SOURCES_FOLDER).join(format!("{stem}.sources"))
}

impl Deb822Repository {
    /// A file under the name that earlier versions of Ansible chose is kept, or apt would see the source twice.
    fn stem(&self) -> Result<String> {
        if self.name.is_empty() || self.name.contains('/') {
            fail!("{:?} can't be the name of a repository", self.name);
        }
        let mut earlier = self
            .name
            .to_lowercase()
            .split(['_', ' '])
            .filter(|it| !it.is_empty())
            .collect::<Vec<_>>()
            .join("-");
        earlier.retain(|it| it.is_ascii_alphanumeric() || it == '-');
        Ok(if sources_file(&earlier).exists() { earlier } else { self.name.replace(' ', "-") })
    }

    /// The fields are spelt and ordered as Ansible writes them, so that its files are found in sync.
    fn stanza(&self, signed_by: Option<String>) -> Result<String> {
        if self.include.is_some() && self.exclude.is_some() {
            fail!("give `include` or `exclude`, not both");
        }
        if let Some(other) = self.types.iter().flatten().find(|it| !matches!(it.as_str(), "deb" | "deb-src"))
        {
            fail!("`types`: `{other}` is not one of deb, deb-src");
        }
        let flag = |value: Option<bool>| value.map(|value| if value { "yes" } else { "no" }.to_owned());
        let list = |values: &Option<Vec<String>>| values.as_ref().map(|values| values.join(" "));
        let fields = [
            ("Allow-Downgrade-To-Insecure", flag(self.allow_downgrade_to_insecure)),
            ("Allow-Insecure", flag(self.allow_insecure)),
            ("Allow-Weak", flag(self.allow_weak)),
            ("Architectures", list(&self.architectures)),
            ("By-Hash", flag(self.by_hash)),
            ("Check-Date", flag(self.check_date)),
            ("Check-Valid-Until", flag(self.check_valid_until)),
            ("Components", list(&self.components)),
            ("Date-Max-Future", self.date_max_future.map(|seconds| seconds.to_string())),
            ("Enabled", flag(self.enabled)),
            ("Exclude", list(&self.exclude)),
            ("Include", list(&self.include)),
            ("Inrelease-Path", self.inrelease_path.clone()),
            ("Languages", list(&self.languages)),
            ("X-Repolib-Name", Some(self.name.clone())),
            ("Pdiffs", flag(self.pdiffs)),
            ("Signed-By", signed_by),
            ("Suites", list(&self.suites)),
            ("Targets", list(&self.targets)),
            ("Trusted", flag(self.trusted)),
            ("Types", list(&self.types).or(Some("deb".into()))),
            ("URIs", list(&self.uris)),
        ];
        let mut text = String::new();
        for (name, value) in fields.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            if name == "Signed-By" && value.contains('\n') {
                let lines = value.lines().map(str::trim).map(|line| if line.is_empty() { "." } else { line });
                text += &format!("{name}:\n    {}\n", lines.collect::<Vec<_>>().join("\n    "));
            } else {
                one_line(name, &value)?;
                text += format!("{name}: {value}").trim_end();
                text.push('\n');
            }
        }
        Ok(text)
    }
}
