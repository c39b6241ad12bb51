//! The methods of `datetime`, `date` and `timedelta`.

use jiff::civil::DateTime;

use crate::{
    Result,
    args::Args,
    builtins::Table,
    error::{failed, failure},
    py::{Moment, Py},
};

pub const MOMENT: Table = &[
    ("astimezone", in_local_zone),
    ("ctime", |time, _| Ok(moment(time)?.format("%a %b %e %T %Y")?.into())),
    ("date", |time, _| {
        Ok(Moment { civil: moment(time)?.civil.start_of_day(), offset: None, is_date: true }.into())
    }),
    ("fromtimestamp", |_, args| {
        Ok(Moment::naive(instant(args.only("timestamp")?)?, &Moment::zone(false)).into())
    }),
    ("isocalendar", iso_calendar),
    ("isoformat", iso_format),
    ("isoweekday", |time, _| Ok(Py::Int(moment(time)?.civil.weekday().to_monday_one_offset().into()))),
    ("replace", replace),
    ("strftime", |time, args| Ok(moment(time)?.format(args.only("format")?.str()?)?.into())),
    ("timestamp", |time, _| Ok(seconds(moment(time)?.zoned()?.timestamp().as_microsecond()))),
    ("toordinal", ordinal),
    ("utcnow", |_, args| Ok(Moment::naive(Moment::clock(args.renderer), &Moment::zone(true)).into())),
    ("weekday", |time, _| Ok(Py::Int(moment(time)?.civil.weekday().to_monday_zero_offset().into()))),
];

pub const DURATION: Table = &[("total_seconds", |duration, _| match duration {
    Py::Duration(duration) => Ok(seconds(duration.micros)),
    other => Err(other.mismatch("a duration")),
})];

fn moment(value: &Py) -> Result<&Moment> {
    match value {
        Py::Moment(moment) => Ok(moment),
        other => Err(other.mismatch("a time")),
    }
}

fn seconds(micros: i64) -> Py {
    Py::Float(micros as f64 / 1e6)
}

pub fn instant(seconds: &Py) -> Result<jiff::Timestamp> {
    jiff::Timestamp::from_microsecond((seconds.float()? * 1e6).round() as i64).map_err(failure)
}

fn in_local_zone(time: &Py, args: &Args) -> Result<Py> {
    args.bind([])?;
    let (instant, zone) = (moment(time)?.zoned()?.timestamp(), Moment::zone(false));
    Ok(Moment { offset: Some(zone.to_offset(instant)), ..Moment::naive(instant, &zone) }.into())
}

fn iso_calendar(time: &Py, _: &Args) -> Result<Py> {
    let date = moment(time)?.civil.iso_week_date();
    Ok(Py::tuple(
        [date.year().into(), date.week().into(), date.weekday().to_monday_one_offset().into()].map(Py::Int),
    ))
}

fn ordinal(time: &Py, _: &Args) -> Result<Py> {
    Ok(Py::Int(moment(time)?.civil.date().duration_since(jiff::civil::date(1, 1, 1)).as_hours() / 24 + 1))
}

fn iso_format(time: &Py, args: &Args) -> Result<Py> {
    let [separator, unit] = args.bind(["sep", "timespec"])?;
    let time = moment(time)?;
    let clock = match unit.str_or("auto")? {
        "auto" => return Ok(time.iso().replace('T', separator.str_or("T")?).into()),
        "hours" => "%H",
        "minutes" => "%R",
        "seconds" => "%T",
        "milliseconds" => "%T.%3f",
        "microseconds" => "%T.%6f",
        other => return Err(failed!("`{other}` is no unit of time")),
    };
    let offset = if time.offset.is_some() { "%:z" } else { "" };
    Ok(time.format(&format!("%FT{clock}{offset}"))?.replace('T', separator.str_or("T")?).into())
}

fn replace(time: &Py, args: &Args) -> Result<Py> {
    let time = moment(time)?;
    let given = args.bind(["year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo"])?;
    let field = |index: usize| given[index].int_or(time.field(Moment::FIELDS[index]).unwrap_or(0));
    let small = |index| i8::try_from(field(index)?).map_err(failure);
    let (year, nanos) = (field(0)?.try_into().map_err(failure)?, field(6)?.saturating_mul(1000));
    let nanos = nanos.try_into().map_err(failure)?;
    let civil =
        DateTime::new(year, small(1)?, small(2)?, small(3)?, small(4)?, small(5)?, nanos).map_err(failure)?;
    Ok(Moment { civil, offset: time.offset.filter(|_| given[7].value.is_none()), ..*time }.into())
}
