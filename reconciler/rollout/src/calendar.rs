//! When runs may start: maintenance windows and freezes.

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::Wait;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calendar {
    /// With none, every hour is open.
    pub windows: Vec<Window>,
    pub freezes: Vec<Freeze>,
}

/// Opens on each of `days`. If `to` is not after `from`, it closes on the next day.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub days: Vec<Weekday>,
    pub from: Time,
    pub to: Time,
    pub zone: TimeZone,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Freeze {
    pub from: Timestamp,
    pub until: Timestamp,
    pub reason: String,
}

impl Calendar {
    /// Why nothing may start now, if that is so.
    pub fn closed(&self, now: Timestamp) -> Option<Wait> {
        if let Some(freeze) = self.freezes.iter().find(|freeze| (freeze.from..freeze.until).contains(&now)) {
            return Some(Wait::Frozen { until: freeze.until, reason: freeze.reason.clone() });
        }
        let spans = self.windows.iter().flat_map(|window| window.spans_around(now));
        let opens = spans.filter(|(_, end)| now < *end).map(|(start, _)| start).min();
        let open = self.windows.is_empty() || opens.is_some_and(|start| start <= now);
        (!open).then_some(Wait::OutsideWindow(opens))
    }
}

impl Window {
    /// Two weeks ahead, as a change of the clocks can swallow one whole opening.
    fn spans_around(&self, now: Timestamp) -> impl Iterator<Item = (Timestamp, Timestamp)> {
        let yesterday = self.zone.to_datetime(now).date().saturating_sub(1.day());
        let days = yesterday.series(1.day()).take(16).filter(|day| self.days.contains(&day.weekday()));
        days.filter_map(|day| {
            let last_day = if self.to > self.from { day } else { day.tomorrow().ok()? };
            Some((self.instant(day, self.from)?, self.instant(last_day, self.to)?))
                .filter(|(start, end)| start < end)
        })
    }

    /// The first moment at which the wall clock shows that time or a later one.
    fn instant(&self, day: Date, time: Time) -> Option<Timestamp> {
        let ambiguous = self.zone.to_ambiguous_timestamp(day.to_datetime(time));
        let earlier = ambiguous.earlier().ok()?;
        if self.zone.to_datetime(earlier).time() == time {
            return Some(earlier);
        }
        self.zone.following(earlier).next().map(|jump| jump.timestamp())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_follow_the_wall_clock() {
        // Berlin's clocks skip 02:00 to 03:00 on 28 March 2027, and repeat it on 31 October.
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let cases = [
            ("22:00", "06:00", "2027-01-10T20:59:00Z", Some("2027-01-10T21:00:00Z")),
            ("22:00", "06:00", "2027-01-11T04:59:00Z", None),
            ("22:00", "06:00", "2027-01-11T05:00:00Z", Some("2027-01-17T21:00:00Z")),
            ("22:00", "06:00", "2027-03-22T05:00:00Z", Some("2027-03-28T20:00:00Z")),
            ("02:30", "04:00", "2027-03-28T00:59:00Z", Some("2027-03-28T01:00:00Z")),
            ("01:00", "02:30", "2027-03-28T01:00:00Z", Some("2027-04-03T23:00:00Z")),
            ("02:10", "02:50", "2027-03-27T12:00:00Z", Some("2027-04-04T00:10:00Z")),
            ("02:00", "04:00", "2027-10-31T02:59:00Z", None),
            ("02:00", "04:00", "2027-10-31T03:00:00Z", Some("2027-11-07T01:00:00Z")),
        ];
        for (from, to, now, opens) in cases {
            let (from, to) = (from.parse().unwrap(), to.parse().unwrap());
            let windows = vec![Window { days: vec![Weekday::Sunday], from, to, zone: zone.clone() }];
            let closed = Calendar { windows, freezes: Vec::new() }.closed(now.parse().unwrap());
            assert_eq!(
                closed,
                opens.map(|time| Wait::OutsideWindow(time.parse().ok())),
                "{from} to {to} at {now}"
            );
        }
    }
}
