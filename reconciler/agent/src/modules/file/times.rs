//! `modification_time` and `access_time`.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use moorline_protocol::Effect;
use serde::Deserialize;

use crate::files::{Moment, Times};
use crate::{Change, Context, Host, Operation, Result};

#[derive(Deserialize)]
pub(super) struct TimeOptions {
    modification_time: Option<String>,
    modification_time_format: Option<String>,
    access_time: Option<String>,
    access_time_format: Option<String>,
}

impl TimeOptions {
    /// Times that are not given are kept, unless the task is `touching`.
    pub fn change(&self, host: &Host, path: &Path, touching: bool) -> Result<Option<Change>> {
        let modified = moment(&self.modification_time, &self.modification_time_format, touching)?;
        let accessed = moment(&self.access_time, &self.access_time_format, touching)?;
        if modified.is_none() && accessed.is_none() {
            return Ok(None);
        }
        let found = host.stat(path)?;
        let mut change =
            Change::from(Operation::SetTimes { path: path.into(), times: Times { accessed, modified } });
        let mut effect = None;
        let present = [
            ("mtime", modified, found.as_ref().map(|found| (found.mtime(), found.mtime_nsec()))),
            ("atime", accessed, found.as_ref().map(|found| (found.atime(), found.atime_nsec()))),
        ];
        for (name, wanted, present) in present {
            match wanted {
                Some(Moment::Now) => effect = effect.max(Some(Effect::Action)),
                Some(Moment::At { seconds, nanoseconds }) if present != Some((seconds, nanoseconds)) => {
                    change = change.property(name, present.map(|(seconds, _)| seconds), seconds);
                    effect = Some(Effect::Difference);
                }
                _ => {}
            }
        }
        Ok(effect.map(|effect| change.effect(effect)))
    }
}

fn moment(given: &Option<String>, format: &Option<String>, touching: bool) -> Result<Option<Moment>> {
    let text = match given.as_deref() {
        None => return Ok(touching.then_some(Moment::Now)),
        Some("now") => return Ok(Some(Moment::Now)),
        Some("preserve") => return Ok(None),
        Some(text) => text,
    };
    let format = format.as_deref().unwrap_or("%Y%m%d%H%M.%S");
    let local = BrokenDownTime::parse(format, text).and_then(|time| time.to_datetime());
    let time = local.and_then(|local| TimeZone::system().to_timestamp(local));
    let time = time.context(|| format!("can't read the time `{text}` as `{format}`"))?;
    Ok(Some(Moment::At { seconds: time.as_second(), nanoseconds: 0 }))
}
