//! The `sequence` lookup.

use moorline_template::{Map, Value};

use super::{Call, Found, MAX_ITEMS, Options, Outcome, failed, too_many};

const NAMES: [&str; 5] = ["start", "end", "count", "stride", "format"];

pub fn sequence(call: &Call) -> Found {
    let terms = if call.terms.is_empty() { vec![""] } else { call.texts()? };
    let mut all = Vec::new();
    for term in terms {
        let mut options = call.options.clone();
        match shorthand(term) {
            Some(given) => options.0.extend(given),
            None if options.take_from(term, &NAMES)?.is_empty() => {}
            None => return Err(failed("write a sequence as `start=1 end=9 stride=2`, or as `1-9/2`")),
        }
        let format = options.text("format").unwrap_or_else(|| "%d".to_owned());
        let numbers = numbers(&options)?;
        if format == "%d" {
            all.extend(numbers.iter().map(|number| Value::from(number.to_string())));
            continue;
        }
        for number in numbers {
            all.push(call.evaluate(
                "format % number",
                [("format", format.as_str().into()), ("number", number.into())],
            )?);
        }
    }
    Ok(all)
}

/// Reads `[start-]end[/stride][:format]`.
fn shorthand(term: &str) -> Option<Map> {
    fn split(text: &str, at: char) -> (&str, Option<&str>) {
        text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
    }
    let (range, format) = split(term, ':');
    let (range, stride) = split(range, '/');
    let (start, end) = match split(range, '-') {
        (start, Some(end)) => (Some(start), end),
        (end, None) => (None, end),
    };
    let numbers = [("start", start), ("end", Some(end)), ("stride", stride)];
    let is_valid = numbers.iter().filter_map(|(_, text)| *text).all(|text| text.parse::<u64>().is_ok());
    let given = numbers.into_iter().chain([("format", format)]);
    is_valid.then(|| given.filter_map(|(name, text)| Some((name.into(), text?.into()))).collect())
}

fn numbers(options: &Options) -> Outcome<Vec<i64>> {
    let start = i128::from(options.number("start")?.unwrap_or(1));
    let stride = i128::from(options.number("stride")?.unwrap_or(1));
    let end = match (options.number("end")?, options.number("count")?) {
        (Some(end), None) => i128::from(end),
        (None, Some(0)) => return Ok(Vec::new()),
        // Counting down, this gives one item more than was asked for, as it does in Ansible.
        (None, Some(count)) => start + i128::from(count) * stride - 1,
        _ => return Err(failed("it needs either `end` or `count`")),
    };
    if stride == 0 {
        return Ok(Vec::new());
    }
    if (end - start).signum() == -stride.signum() {
        return Err(failed("`stride` must be positive to count up, and negative to count down"));
    }
    let last = (end - start) / stride;
    if last >= MAX_ITEMS as i128 {
        return Err(too_many());
    }
    (0..=last).map(|index| i64::try_from(start + index * stride).map_err(|_| too_many())).collect()
}
