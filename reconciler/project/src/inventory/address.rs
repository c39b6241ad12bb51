//! Host names as they are written: with a port, and with ranges such as `web[01:20]`.

use std::net::Ipv6Addr;

use super::MAX_HOSTS;
use crate::{Diagnostic, Result};

const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const MAX_NAME_BYTES: usize = 1024;

pub fn too_many_hosts() -> Diagnostic {
    Diagnostic::new(format!("the inventory has more than {MAX_HOSTS} hosts"))
}

/// Takes the port off `name:22` or `[::1]:22`. Text that is no network address is all name.
pub fn split_port(text: &str, allow_ranges: bool) -> (&str, Option<u16>) {
    let split = || {
        let (host, port) = text.rsplit_once(':').filter(|(_, port)| is_number(port))?;
        let bracketed = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let name = match bracketed.filter(|inner| is_address(inner)) {
            Some(inner) => inner,
            None => Some(host).filter(|host| is_host_name(&without_ranges(host)))?,
        };
        (allow_ranges || !name.contains('[')).then_some((name, Some(port.parse().ok()?)))
    };
    split().unwrap_or((text, None))
}

/// Whether it is a host name or an IP address, with or without ranges.
pub fn is_address(text: &str) -> bool {
    let plain = without_ranges(text);
    is_host_name(&plain) || plain.parse::<Ipv6Addr>().is_ok()
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_host_name(text: &str) -> bool {
    text.split('.').all(|label| {
        label.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
            && !label.starts_with('-')
            && label.ends_with(char::is_alphanumeric)
    })
}

/// The text with a digit in place of each range.
fn without_ranges(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((head, range, tail)) = first_range(rest) {
        let parts: Vec<_> = range.split(':').collect();
        let is_bound =
            |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric());
        if !(2..=3).contains(&parts.len()) || !parts.iter().all(is_bound) {
            break;
        }
        plain.extend([head, "0"]);
        rest = tail;
    }
    plain + rest
}

fn first_range(text: &str) -> Option<(&str, &str, &str)> {
    let (head, rest) = text.split_once('[')?;
    let (range, tail) = rest.split_once(']')?;
    Some((head, range, tail))
}

/// The hosts that one entry of an inventory stands for, and their port.
pub fn expand(text: &str) -> Result<(Vec<String>, Option<u16>)> {
    if text.len() > MAX_NAME_BYTES {
        return Err(Diagnostic::new(format!("a host's name is longer than {MAX_NAME_BYTES} bytes")));
    }
    let (mut rest, port) = split_port(text, true);
    let mut ranges = Vec::new();
    let mut count: usize = 1;
    while rest.contains('[') {
        let (head, range, tail) = first_range(rest).ok_or_else(|| bad_range("has no closing `]`"))?;
        let steps = steps(range)?;
        count = count.saturating_mul(steps.len().max(1));
        if count > MAX_HOSTS {
            return Err(too_many_hosts());
        }
        ranges.push((head, steps));
        rest = tail;
    }
    let names = ranges.into_iter().rev().fold(vec![rest.to_owned()], |tails, (head, steps)| {
        steps.iter().flat_map(|step| tails.iter().map(move |tail| format!("{head}{step}{tail}"))).collect()
    });
    Ok((names, port))
}

fn bad_range(fault: &str) -> Diagnostic {
    Diagnostic::new(format!("a range of hosts {fault}"))
        .hint("write a range as in `web[01:20]`, `db-[a:f]` or, with a step, `web[1:9:2]`")
}

fn steps(range: &str) -> Result<Vec<String>> {
    let (first, last, step) = match range.split(':').map(str::trim).collect::<Vec<_>>()[..] {
        [first, last] => (first, last, "1"),
        [first, last, step] => (first, last, step),
        _ => return Err(bad_range("needs a start and an end")),
    };
    let first = if first.is_empty() { "0" } else { first };
    let step = step.parse().ok().filter(|&step: &usize| step > 0);
    let step = step.ok_or_else(|| bad_range("needs a step that is a number above 0"))?;
    let letter = |bound: &str| LETTERS.find(bound).filter(|_| bound.len() == 1);
    if let (Some(first), Some(last)) = (letter(first), letter(last)) {
        let letters = LETTERS.get(first..=last).filter(|_| first <= last);
        let letters = letters.ok_or_else(|| bad_range("ends before it starts"))?;
        return Ok(letters.chars().step_by(step).map(String::from).collect());
    }
    let (Ok(low), Ok(high)) = (first.parse::<usize>(), last.parse::<usize>()) else {
        return Err(bad_range("goes from a number to a number, or from a letter to a letter"));
    };
    let width = if first.len() > 1 && first.starts_with('0') { first.len() } else { 0 };
    if width > 0 && last.len() != width {
        return Err(bad_range("that starts with a zero needs as many digits at its end"));
    }
    if high.saturating_sub(low) / step >= MAX_HOSTS {
        return Err(too_many_hosts());
    }
    Ok((low..=high).step_by(step).map(|number| format!("{number:0width$}")).collect())
}
