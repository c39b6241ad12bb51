//! Python's `datetime`, `date` and `timedelta`.

use std::fmt;

use jiff::{
    SignedDuration, Timestamp,
    civil::DateTime,
    fmt::{
        strtime::{BrokenDownTime, Config, PosixCustom},
        temporal::Pieces,
    },
    tz::{Offset, TimeZone},
};

use crate::{
    Marks, Renderer, Result,
    error::{failed, failure},
};

const MICROS_PER_SECOND: i64 = 1_000_000;
const MICROS_PER_DAY: i64 = 86_400 * MICROS_PER_SECOND;

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub civil: DateTime,
    /// `None` for a naive time, which is local where that matters.
    pub offset: Option<Offset>,
    pub is_date: bool,
}

impl Moment {
    /// Reads the clock, which makes a render volatile.
    pub fn clock(renderer: &Renderer) -> Timestamp {
        renderer.mark(Marks::VOLATILE);
        Timestamp::now()
    }

    pub fn naive(instant: Timestamp, zone: &TimeZone) -> Self {
        let instant = Timestamp::from_microsecond(instant.as_microsecond()).unwrap_or(instant);
        Self { civil: zone.to_datetime(instant), offset: None, is_date: false }
    }

    pub fn zone(is_utc: bool) -> TimeZone {
        if is_utc { TimeZone::UTC } else { TimeZone::system() }
    }

    pub fn from_iso(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text).ok()?;
        let civil = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        Some(Self { civil, offset: pieces.to_numeric_offset(), is_date: pieces.time().is_none() })
    }

    /// `strptime`. What the format leaves out is that of 1900-01-01 00:00.
    pub fn parse(text: &str, format: &str) -> Result<Self> {
        let unfit = |error| failed!("'{text}' does not match the format '{format}': {error}");
        // Python reads a zone's name and drops it, and takes `Z` and `+01:00` for `%z`.
        let zone = ["UTC", "GMT"].into_iter().find(|zone| text.contains(zone)).unwrap_or("UTC");
        let parse = |offset| BrokenDownTime::parse(format.replace("%Z", zone).replace("%z", offset), text);
        let (parts, is_utc) = match parse("%z").or_else(|error| parse("%:z").map_err(|_| error)) {
            Ok(parts) => (parts, false),
            Err(error) => (parse("Z").map_err(|_| unfit(error))?, true),
        };
        let date = parts.to_date().or_else(|_| {
            jiff::civil::Date::new(
                parts.year().unwrap_or(1900),
                parts.month().unwrap_or(1),
                parts.day().unwrap_or(1),
            )
        });
        let civil = date.map_err(unfit)?.to_datetime(parts.to_time().map_err(unfit)?);
        Ok(Self { civil, offset: parts.offset().or(is_utc.then_some(Offset::UTC)), is_date: false })
    }

    pub fn iso(&self) -> String {
        if self.is_date {
            return self.civil.date().to_string();
        }
        let format = if self.civil.subsec_nanosecond() == 0 { "%FT%T" } else { "%FT%T.%6f" };
        let offset = self.offset.map(|offset| {
            let minutes = offset.seconds().abs() / 60;
            format!("{}{:02}:{:02}", if offset.is_negative() { '-' } else { '+' }, minutes / 60, minutes % 60)
        });
        format!("{}{}", self.civil.strftime(format), offset.unwrap_or_default())
    }

    pub fn repr(&self) -> String {
        let mut fields: Vec<i64> = Self::FIELDS.iter().filter_map(|name| self.field(name)).collect();
        while fields.len() > 5 && fields.last() == Some(&0) {
            fields.pop();
        }
        let fields: Vec<_> = fields.iter().map(i64::to_string).collect();
        format!("datetime.{}({})", if self.is_date { "date" } else { "datetime" }, fields.join(", "))
    }

    pub const FIELDS: [&'static str; 7] = ["year", "month", "day", "hour", "minute", "second", "microsecond"];

    pub fn field(&self, name: &str) -> Option<i64> {
        Some(match name {
            "year" => self.civil.year().into(),
            "month" => self.civil.month().into(),
            "day" => self.civil.day().into(),
            _ if self.is_date => return None,
            "hour" => self.civil.hour().into(),
            "minute" => self.civil.minute().into(),
            "second" => self.civil.second().into(),
            "microsecond" => (self.civil.subsec_nanosecond() / 1000).into(),
            _ => return None,
        })
    }

    pub fn zoned(&self) -> Result<jiff::ZonedDateTime> {
        self.civil
            .to_zoned_datetime(self.offset.map_or_else(TimeZone::system, TimeZone::fixed))
            .map_err(failure)
    }

    /// `strftime`. A naive time has no zone to print.
    pub fn format(&self, format: &str) -> Result<String> {
        let format = format.split("%%").map(|part| match self.offset {
            Some(_) => part.replace("%f", "%6f"),
            None => part.replace("%f", "%6f").replace("%z", "").replace("%Z", ""),
        });
        Self::format_zoned(&self.zoned()?, &format.collect::<Vec<_>>().join("%%"))
    }

    pub fn format_zoned(time: &jiff::ZonedDateTime, format: &str) -> Result<String> {
        let config = Config::new().custom(PosixCustom::new()).lenient(true);
        BrokenDownTime::from(time).to_string_with_config(&config, format).map_err(failure)
    }

    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        if self.is_date != earlier.is_date || self.offset.is_some() != earlier.offset.is_some() {
            return Err(failed!(
                "only times of one kind compare: dates, times with a zone, or times without"
            ));
        }
        let offset = |moment: &Self| i64::from(moment.offset.map_or(0, Offset::seconds)) * MICROS_PER_SECOND;
        let micros = i64::try_from(self.civil.duration_since(earlier.civil).as_micros()).map_err(failure)?;
        Ok(Duration { micros: micros - offset(self) + offset(earlier) })
    }

    pub fn shifted(&self, micros: i64) -> Result<Self> {
        Ok(Self {
            civil: self.civil.checked_add(SignedDuration::from_micros(micros)).map_err(failure)?,
            ..*self
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Duration {
    pub micros: i64,
}

impl Duration {
    /// Days, seconds and microseconds, of which only the days can be negative.
    fn parts(self) -> [i64; 3] {
        let rest = self.micros.rem_euclid(MICROS_PER_DAY);
        [self.micros.div_euclid(MICROS_PER_DAY), rest / MICROS_PER_SECOND, rest % MICROS_PER_SECOND]
    }

    pub fn field(self, name: &str) -> Option<i64> {
        ["days", "seconds", "microseconds"]
            .iter()
            .position(|field| *field == name)
            .map(|index| self.parts()[index])
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [days, seconds, micros] = self.parts();
        if days != 0 {
            write!(f, "{days} day{}, ", if days.abs() == 1 { "" } else { "s" })?;
        }
        write!(f, "{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        if micros == 0 { Ok(()) } else { write!(f, ".{micros:06}") }
    }
}
