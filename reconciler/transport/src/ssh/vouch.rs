//! Which servers a revision that is not cleared may log in to.
//!
//! Its preview has the vault's secrets, so a server of its own choosing could be handed any of them: as a
//! password, as a task's argument, or in the very name that is looked up.

use std::collections::HashSet;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use moorline_protocol::sha1_hex;
use parking_lot::Mutex;

use super::config::{Settings, Via};
use super::dial::hops;
use crate::Clearance;

pub(super) struct Vouchers {
    pinned_keys: PathBuf,
    /// A line for each way to a server that a cleared revision has taken.
    file: PathBuf,
    known: Mutex<HashSet<String>>,
}

impl Vouchers {
    pub fn beside(pinned_keys: &Path) -> Self {
        let file = pinned_keys.with_file_name("cleared_servers");
        let known = fs::read_to_string(&file).unwrap_or_default().lines().map(str::to_owned).collect();
        Self { pinned_keys: pinned_keys.to_owned(), file, known: Mutex::new(known) }
    }

    /// Comes before anything is sent, or any name looked up.
    pub fn admit(&self, settings: &Settings, clearance: Clearance) -> Result<(), String> {
        if let Via::Bastion(bastion) = &settings.via {
            self.admit(bastion, clearance)?;
        }
        let (way, mut known) = (way(settings), self.known.lock());
        if known.contains(&way) {
            return Ok(());
        }
        if clearance == Clearance::Withheld {
            let gift = gifts(settings).next();
            return match (gift, gift.is_none() && self.is_operators(settings)) {
                (_, true) => Ok(()),
                (Some(gift), _) => Err(format!(
                    "{} would get {gift} from a revision that is not cleared to apply",
                    settings.server
                )),
                (None, _) => {
                    Err(format!("only a revision that is not cleared to apply names {}", settings.server))
                }
            };
        }
        // If the line is lost, the server is merely not previewed before the next approval.
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&self.file);
        _ = file.and_then(|mut file| file.write_all(format!("{way}\n").as_bytes()));
        known.insert(way);
        Ok(())
    }

    /// Whether only the operator's own known_hosts files say what its key is. Checkouts and requirements
    /// are in the folder of the pinned keys.
    fn is_operators(&self, settings: &Settings) -> bool {
        let (host, port) = (&settings.server.host, settings.server.port);
        let is_outside = |file: &Path| {
            let state = self.pinned_keys.parent().and_then(|dir| dir.canonicalize().ok());
            state.zip(file.canonicalize().ok()).is_some_and(|(state, file)| !file.starts_with(state))
        };
        settings.known_as == (host.clone(), port)
            && settings
                .host_keys
                .is_settled_by(host, port, |file| file == self.pinned_keys || is_outside(file))
    }
}

fn way(settings: &Settings) -> String {
    let hops = hops(settings).into_iter();
    let hops = hops.map(|(server, command)| format!("{server} {}", command.unwrap_or_default()));
    sha1_hex(Vec::from_iter(hops.chain(gifts(settings).map(str::to_owned))).join("\n").as_bytes())
}

/// What a login hands over that the server could use elsewhere.
fn gifts(settings: &Settings) -> impl Iterator<Item = &'static str> {
    let password = settings.credentials.password.as_ref().map(|_| "a password");
    password.into_iter().chain(settings.session.forwarded_agent.as_ref().map(|_| "the use of ssh-agent"))
}
