//! The kinds of value in moorline.yml. Each is read from its text, so that YAML's guesses at types play no part.

use std::fmt;
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::str::FromStr;
use std::time::Duration;

use croner::Cron;
use croner::errors::CronError;
use croner::parser::{CronParser, Seconds};
use jiff::{SignedDuration, SpanRelativeTo};
use moorline_engine::BatchSize;
use moorline_rollout::Share;
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, SeqAccess, Visitor};

const LONGEST: SignedDuration = SignedDuration::from_hours(100 * 366 * 24);
/// A week of minutes.
const CRON_TIMES_WEIGHED: usize = 7 * 24 * 60;
const SHORTEST_PERIOD: Duration = Duration::from_millis(100);

/// The error is raised while the value is being read, which gives it the value's key and line.
struct FromText<T>(PhantomData<T>);

impl<T: FromStr<Err = String>> Visitor<'_> for FromText<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a single value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        text.trim().parse().map_err(E::custom)
    }
}

macro_rules! from_text {
    ($($name:ty),*) => {$(
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                $crate::config::values::read_text(deserializer)
            }
        }
    )*};
}
pub(super) use from_text;

from_text!(Length, Period, Schedule, Flag, Size, Portion, Listen);

pub(super) fn read_text<'de, T: FromStr<Err = String>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    deserializer.deserialize_str(FromText(PhantomData))
}

/// A length of time, such as `90s` or `1h30m`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Length(pub SignedDuration);

impl FromStr for Length {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let span =
            text.parse::<jiff::Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        // A comma is a decimal mark to some and groups thousands for others.
        let length = span
            .ok()
            .filter(|length| (SignedDuration::ZERO..LONGEST).contains(length) && !text.contains([',', ':']));
        length.map(Self).ok_or_else(|| {
            format!("`{text}` is not a duration: give a number and a unit, as in 30s, 5m, 1h30m or 7d")
        })
    }
}

/// The time between two repeats.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period(pub Duration);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let period = text.parse::<Length>()?.0.unsigned_abs();
        (period >= SHORTEST_PERIOD)
            .then_some(Self(period))
            .ok_or_else(|| format!("`{text}` is too short: the least is 100ms"))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    Every(Duration),
    /// With seconds, in UTC.
    Cron(String),
}

impl Schedule {
    /// For a cron expression, among its next times; enough of them to reach a weekend.
    pub fn longest_gap(&self) -> Duration {
        let expression = match self {
            Self::Every(period) => return *period,
            Self::Cron(expression) => expression,
        };
        let Ok(cron) = parse_cron(expression) else { return Duration::ZERO };
        let times: Vec<_> = cron.iter_after(chrono::Utc::now()).take(CRON_TIMES_WEIGHED).collect();
        times.windows(2).filter_map(|pair| (pair[1] - pair[0]).to_std().ok()).max().unwrap_or_default()
    }
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let cron = match (text.parse::<Period>(), text.split_whitespace().count()) {
            (Ok(period), _) => return Ok(Self::Every(period.0)),
            (_, 5) => format!("0 {text}"),
            (_, 6) => text.to_owned(),
            (Err(error), _) => return Err(format!("{error}; or give a cron expression of five fields")),
        };
        match parse_cron(&cron).map(|parsed| parsed.find_next_occurrence(&chrono::Utc::now(), false)) {
            Ok(Ok(_)) => Ok(Self::Cron(cron)),
            Ok(Err(_)) => Err(format!("`{text}` names a day that never comes")),
            Err(_) => Err(format!(
                "`{text}` is not a cron expression: its fields are minute, hour, day, month and weekday"
            )),
        }
    }
}

/// As tokio-cron-scheduler does.
fn parse_cron(expression: &str) -> Result<Cron, CronError> {
    CronParser::builder().seconds(Seconds::Required).dom_and_dow(true).build().parse(expression)
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flag(pub bool);

impl FromStr for Flag {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match &*text.to_lowercase() {
            "true" | "yes" | "on" => Ok(Self(true)),
            "false" | "no" | "off" => Ok(Self(false)),
            _ => Err(format!("`{text}` is neither true nor false")),
        }
    }
}

/// A number of hosts, or a percentage of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Portion(pub Share);

impl FromStr for Portion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let share = match text.strip_suffix('%') {
            Some(percent) => {
                percent.trim().parse().ok().filter(|percent| (1..=100).contains(percent)).map(Share::Percent)
            }
            None => text.parse::<u32>().ok().map(|count| Share::Hosts(count as usize)),
        };
        share
            .map(Self)
            .ok_or_else(|| format!("`{text}` is neither a number of hosts nor a percentage from 1% to 100%"))
    }
}

/// Unlike a play's `serial`, it does not take 0 for all hosts at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size(pub BatchSize);

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse::<Portion>()?.0 {
            Share::Hosts(0) => Err("a batch can't be of 0 hosts: for all at once, write 100%".to_owned()),
            Share::Hosts(count) => Ok(Self(BatchSize::Hosts(count as i64))),
            Share::Percent(percent) => Ok(Self(BatchSize::Percent(percent as i64))),
        }
    }
}

pub struct Listen(pub SocketAddr);

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let address = text.replacen("localhost:", "127.0.0.1:", 1).parse();
        address
            .map(Self)
            .map_err(|_| format!("`{text}` is not an address and a port, such as 127.0.0.1:9470"))
    }
}

/// One value, or a list of at least one.
#[derive(Clone, Debug, PartialEq)]
pub struct Several<T>(pub Vec<T>);

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Several<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Several<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value or a list of values")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        T::deserialize(text.into_deserializer()).map(|value| Self(vec![value]))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            self.0.push(item);
        }
        if self.0.is_empty() { Err(de::Error::custom("the list is empty")) } else { Ok(self) }
    }
}
