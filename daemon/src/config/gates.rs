//! Health checks, maintenance windows and freezes, as they are written.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::tz::TimeZone;
use moorline_controller::{Check, CheckKind};
use moorline_rollout::{Freeze, Window};
use serde::Deserialize;

use super::values::{Flag, Length, Period, Several, from_text};

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

from_text!(Zone, Days, Clock);

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum OnFailedCheck {
    Halt,
    Rollback,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenCheck {
    name: Option<String>,
    http: Option<String>,
    command: Option<String>,
    r#become: Option<Flag>,
    pub prometheus: Option<String>,
    query: Option<String>,
    min: Option<f64>,
    max: Option<f64>,
    timeout: Option<Period>,
    attempts: Option<u32>,
    interval: Option<Length>,
}

impl WrittenCheck {
    pub fn check(&self) -> Result<Check> {
        let (name, kind) = match (self.http.clone(), self.command.clone(), self.prometheus.clone()) {
            (Some(url), None, None) => ("http", CheckKind::Http { url }),
            (None, Some(line), None) => {
                ("command", CheckKind::Command { line, as_root: self.r#become.is_some_and(|flag| flag.0) })
            }
            (None, None, Some(url)) => {
                let (query, min, max) =
                    (self.query.clone().context("`prometheus` needs a `query`")?, self.min, self.max);
                ensure!(min.is_some() || max.is_some(), "`prometheus` needs `min` or `max`");
                ensure!(
                    min.unwrap_or(f64::MIN) <= max.unwrap_or(f64::MAX),
                    "no number lies between `min` and `max`"
                );
                ("prometheus", CheckKind::Prometheus { url, query, min, max })
            }
            _ => bail!("a check has exactly one of `http`, `command` and `prometheus`"),
        };
        ensure!(self.command.is_some() || self.r#become.is_none(), "`become` goes with `command`");
        let has_query_keys = self.query.is_some() || self.min.or(self.max).is_some();
        ensure!(
            self.prometheus.is_some() || !has_query_keys,
            "`query`, `min` and `max` go with `prometheus`"
        );
        ensure!(self.attempts != Some(0), "`attempts` must be at least 1");
        Ok(Check {
            name: self.name.clone().unwrap_or_else(|| name.to_owned()),
            kind,
            timeout: self.timeout.map_or(Duration::from_secs(10), |period| period.0),
            attempts: self.attempts.unwrap_or(3),
            interval: self.interval.map_or(Duration::from_secs(2), |length| length.0.unsigned_abs()),
        })
    }
}

pub(super) struct Zone(TimeZone);

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        TimeZone::get(text)
            .map(Self)
            .map_err(|_| format!("this machine knows no time zone `{text}`; names are like Europe/Berlin"))
    }
}

/// Such as `sat`, or `mon-thu`.
#[derive(Clone)]
struct Days(Vec<Weekday>);

impl FromStr for Days {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let day = |name: &str| {
            let name = name.trim().to_lowercase();
            let known = WEEKDAYS
                .iter()
                .zip(Weekday::Monday.cycle_forward())
                .find(|(full, _)| name == **full || name == full[..3]);
            known
                .map(|(_, day)| day)
                .ok_or_else(|| format!("`{text}` is not a day such as sat, or a range such as mon-thu"))
        };
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let (first, last) = (day(first)?, day(last)?);
        Ok(Self(first.cycle_forward().take(last.since(first) as usize + 1).collect()))
    }
}

struct Clock(Time);

impl FromStr for Clock {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let time = Time::strptime("%H:%M", if text == "24:00" { "00:00" } else { text }).ok();
        let has_minutes = text.split_once(':').is_some_and(|(_, minutes)| minutes.len() == 2);
        time.filter(|_| has_minutes)
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not a time on the 24-hour clock, such as 22:00"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenWindow {
    days: Option<Several<Days>>,
    from: Clock,
    to: Clock,
}

impl WrittenWindow {
    pub fn check(&self, zone: Option<&Zone>) -> Result<Window> {
        let days = match &self.days {
            Some(ranges) => ranges.0.iter().flat_map(|days| days.0.clone()).collect(),
            None => Weekday::Monday.cycle_forward().take(7).collect(),
        };
        Ok(Window { days, from: self.from.0, to: self.to.0, zone: known(zone)? })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenFreeze {
    from: String,
    to: String,
    #[serde(default)]
    reason: String,
}

impl WrittenFreeze {
    pub fn check(&self, zone: Option<&Zone>) -> Result<Freeze> {
        let (from, until) = (instant(&self.from, zone, false)?, instant(&self.to, zone, true)?);
        ensure!(from < until, "`to` ({}) is not after `from` ({})", self.to, self.from);
        Ok(Freeze { from, until, reason: self.reason.clone() })
    }
}

/// A bare date is the whole of that day.
fn instant(text: &str, zone: Option<&Zone>, is_end: bool) -> Result<Timestamp> {
    if let Ok(instant) = text.parse() {
        return Ok(instant);
    }
    let time: DateTime = match Date::strptime("%Y-%m-%d", text).ok().filter(|_| text.len() == 10) {
        Some(day) if is_end => day.tomorrow()?.into(),
        Some(day) => day.into(),
        None => text
            .parse()
            .ok()
            .filter(|_| text.contains(':'))
            .with_context(|| format!("`{text}` is not a date such as 2027-12-24, or 2027-12-24 18:00"))?,
    };
    Ok(known(zone)?.to_timestamp(time)?)
}

fn known(zone: Option<&Zone>) -> Result<TimeZone> {
    zone.map(|zone| zone.0.clone()).context("set the environment's `timezone`, such as UTC or Europe/Berlin")
}
