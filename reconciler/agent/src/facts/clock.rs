//! The host's date and time.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

const LOCAL_FORMATS: &[(&str, &str)] = &[
    ("year", "%Y"),
    ("month", "%m"),
    ("weekday", "%A"),
    ("weekday_number", "%w"),
    ("weeknumber", "%W"),
    ("day", "%d"),
    ("hour", "%H"),
    ("minute", "%M"),
    ("second", "%S"),
    ("epoch", "%s"),
    ("epoch_int", "%s"),
    ("date", "%Y-%m-%d"),
    ("time", "%H:%M:%S"),
    ("iso8601_basic", "%Y%m%dT%H%M%S%6f"),
    ("iso8601_basic_short", "%Y%m%dT%H%M%S"),
    ("tz", "%Z"),
    ("tz_offset", "%z"),
];
const UTC_FORMATS: &[(&str, &str)] =
    &[("iso8601", "%Y-%m-%dT%H:%M:%SZ"), ("iso8601_micro", "%Y-%m-%dT%H:%M:%S.%6fZ")];

pub(super) fn now() -> Value {
    // Read each time: the agent outlives a task that changes the zone.
    let zone = std::fs::read("/etc/localtime").ok().and_then(|data| TimeZone::tzif("local", &data).ok());
    describe(Timestamp::now(), &zone.unwrap_or(TimeZone::UTC))
}

fn describe(now: Timestamp, zone: &TimeZone) -> Value {
    let (local, utc) = (now.to_zoned_datetime(zone.clone()), now.to_zoned_datetime(TimeZone::UTC));
    let local_fields = LOCAL_FORMATS.iter().map(|(key, format)| (*key, local.strftime(format).to_string()));
    let utc_fields = UTC_FORMATS.iter().map(|(key, format)| (*key, utc.strftime(format).to_string()));
    let half_a_year_on = now.checked_add(jiff::SignedDuration::from_hours(24 * 182)).unwrap_or(now);
    let summer = [now, half_a_year_on].into_iter().find(|at| zone.to_offset_info(*at).dst().is_dst());
    let summer_name = zone.to_offset_info(summer.unwrap_or(now)).abbreviation().to_owned();
    local_fields.chain(utc_fields).chain([("tz_dst", summer_name)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_and_universal_fields_differ_by_the_zone() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let found = describe("2027-01-02T23:22:40.5Z".parse().unwrap(), &zone);
        let keys = ["date", "iso8601_micro", "iso8601_basic", "tz", "tz_dst", "tz_offset", "weeknumber"];
        assert_eq!(
            keys.map(|key| found[key].as_str().unwrap()),
            [
                "2027-01-03",
                "2027-01-02T23:22:40.500000Z",
                "20270103T002240500000",
                "CET",
                "CEST",
                "+0100",
                "00"
            ]
        );
    }
}
