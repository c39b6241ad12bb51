//! `tempfile`: a new private file or directory.

use moorline_protocol::Effect;
use serde::Deserialize;

use crate::files::{self, Attributes};
use crate::{Change, Context, Host, HostPath, Listing, Module, Operation, Plan, Result, fail, register};

register!(Listing::of::<TempFile>("ansible.builtin.tempfile", &[]));

#[derive(Deserialize)]
pub struct TempFile {
    path: Option<HostPath>,
    prefix: Option<String>,
    #[serde(default)]
    suffix: String,
    #[serde(default)]
    state: Kind,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    File,
    Directory,
}

impl Module for TempFile {
    fn plan(self, host: &Host) -> Result<Plan> {
        let default = || host.path(&host.env("TMPDIR").unwrap_or_else(|| "/tmp".to_owned()));
        let directory = self.path.map_or_else(default, |path| path.0);
        let random = getrandom::u64().context(|| "can't make up a name".to_owned())?;
        let name = format!("{}{random:016x}{}", self.prefix.as_deref().unwrap_or("ansible."), self.suffix);
        if name.contains('/') {
            fail!("`prefix` and `suffix` can't hold a slash; give the folder as `path`");
        }
        let path = std::path::absolute(directory.join(name)).cannot("find", &directory)?;
        let shown = files::text(&path);
        let mut plan = Plan::new();
        let operation = match self.state {
            Kind::File => Operation::MakeFile { path, attributes: Attributes::default().with_mode(0o600) },
            Kind::Directory => {
                Operation::MakeDirectory { path, attributes: Attributes::default().with_mode(0o700) }
            }
        };
        plan.push(Change::from(operation).effect(Effect::Action));
        Ok(plan.unpredictable().then(|_, _| Ok(Plan::new().with("path", shown))))
    }
}
