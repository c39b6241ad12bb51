//! Host patterns, as in `hosts:` and `--limit`.

use std::fs;

use indexmap::IndexSet;
use moorline_pyregex::{Regex, has_wildcards, wildcard};
use moorline_template::Text;

use super::{GroupId, Inventory, address};
use crate::{Diagnostic, Result, Severity};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// In the order in which a play takes them.
    pub hosts: Vec<Text>,
    /// The parts of the pattern that named no host or group, which deserve a warning.
    pub unmatched: Vec<String>,
}

#[derive(Clone, Copy)]
enum Subscript {
    One(isize),
    /// Both ends count.
    Range(usize, Option<usize>),
}

impl Inventory {
    /// The hosts that a pattern such as `web:&prod:!web[0]` names.
    pub fn select(&self, pattern: &str) -> Result<Selection> {
        self.select_all(&[pattern])
    }

    /// As `select`, for a play whose `hosts` is a list.
    pub fn select_all(&self, patterns: &[impl AsRef<str>]) -> Result<Selection> {
        self.evaluate(&patterns.iter().flat_map(|pattern| terms(pattern.as_ref())).collect::<Vec<_>>())
    }

    /// As `select`, for `--limit`, where `@file` stands for the lines of that file.
    /// A play keeps its own order, and those of its hosts that are in the result.
    pub fn select_limit(&self, limit: &str) -> Result<Selection> {
        let mut all = Vec::new();
        for term in terms(limit) {
            let Some(name) = term.strip_prefix('@') else {
                all.push(term.to_owned());
                continue;
            };
            let path = self.config.resolve(name);
            let text = fs::read_to_string(&path).map_err(|error| Diagnostic::unreadable(&path, &error))?;
            let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
            all.extend(lines.filter(|line| !line.is_empty()).map(str::to_owned));
        }
        // A limit that names nothing, not even in its file, is no limit.
        all.extend(all.is_empty().then(|| "all".to_owned()));
        self.evaluate(&all.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Unions come first, then intersections, then exclusions, however they were written.
    fn evaluate(&self, terms: &[&str]) -> Result<Selection> {
        let mut unions: Vec<_> = terms.iter().copied().filter(|term| !term.starts_with(['&', '!'])).collect();
        if unions.is_empty() && !terms.is_empty() {
            unions.push("all");
        }
        let (mut hosts, mut unmatched) = (IndexSet::new(), Vec::new());
        for term in unions {
            match self.hosts.get_key_value(term) {
                Some((name, _)) => drop(hosts.insert(name.clone())),
                None => hosts.extend(self.term(term, &mut unmatched)?),
            }
        }
        for (operator, keeps) in [('&', true), ('!', false)] {
            for term in terms.iter().filter_map(|term| term.strip_prefix(operator)) {
                let named = self.term(term, &mut unmatched)?;
                let named: IndexSet<_> = named.iter().collect();
                hosts.retain(|host| named.contains(host) == keeps);
            }
        }
        match (self.config.inventory_options.pattern_mismatch, unmatched.first()) {
            (Severity::Error, Some(term)) => {
                return Err(Diagnostic::new(format!("no host or group matches `{term}`")));
            }
            (Severity::Ignore, _) => unmatched.clear(),
            _ => {}
        }
        Ok(Selection { hosts: hosts.into_iter().collect(), unmatched })
    }

    fn term(&self, term: &str, unmatched: &mut Vec<String>) -> Result<Vec<Text>> {
        let (name, subscript) = split_subscript(term).map_or((term, None), |(name, at)| (name, Some(at)));
        let hosts = self.matches(name)?.unwrap_or_else(|| {
            unmatched.push(name.to_owned());
            Vec::new()
        });
        Ok(match subscript.filter(|_| !hosts.is_empty()) {
            None => hosts,
            Some(Subscript::Range(first, last)) => hosts
                .into_iter()
                .take(last.map_or(usize::MAX, |last| last.saturating_add(1)))
                .skip(first)
                .collect(),
            Some(Subscript::One(index)) => {
                let start = if index < 0 { hosts.len() } else { 0 };
                let host = start.checked_add_signed(index).and_then(|index| hosts.get(index));
                let too_few =
                    || Diagnostic::new(format!("`{term}` names no host: `{name}` has {}", hosts.len()));
                vec![host.ok_or_else(too_few)?.clone()]
            }
        })
    }

    /// `None` if it matches neither a group nor a host.
    fn matches(&self, name: &str) -> Result<Option<Vec<Text>>> {
        let invalid = |error| Diagnostic::new(format!("in the host pattern `{name}`: {error}"));
        let regex = name.strip_prefix('~').map(Regex::new).transpose().map_err(invalid)?;
        let shell = has_wildcards(name).then(|| wildcard(name));
        let fits = |name: &str| match &regex {
            Some(regex) => regex.match_start(name).map(|found| found.is_some()).map_err(invalid),
            None => Ok(shell.as_ref().is_some_and(|shell| shell.matches(name))),
        };
        let matching = |names: Vec<&Text>| -> Result<Vec<usize>> {
            let test = |(index, name): (usize, &Text)| fits(name).map(|it| it.then_some(index)).transpose();
            names.into_iter().enumerate().filter_map(test).collect()
        };
        let (groups, own) = match regex.is_some() || shell.is_some() {
            true => (matching(self.groups.keys().collect())?, matching(self.hosts.keys().collect())?),
            false => {
                let group = self.groups.get_index_of(name);
                let host = self.hosts.get_index_of(name).filter(|_| group.is_none() || name.contains('.'));
                (group.into_iter().collect(), host.into_iter().collect())
            }
        };
        let members = groups.iter().flat_map(|&group| self.members(GroupId(group)));
        let own = own.into_iter().filter(|&host| !self.hosts[host].is_implicit).map(super::HostId);
        let ids: IndexSet<_> = members.chain(own).collect();
        let mut hosts: Vec<_> = ids.into_iter().map(|host| self.host_name(host).clone()).collect();
        if hosts.is_empty() {
            hosts.extend(self.resolve(name));
        }
        Ok((!hosts.is_empty() || !groups.is_empty()).then_some(hosts))
    }
}

/// Splits at commas or, if there are none, at spaces and colons outside brackets.
fn terms(pattern: &str) -> Vec<&str> {
    let mut is_bracketed = false;
    let is_separator = |c: char| {
        is_bracketed = c == '[' || (is_bracketed && c != ']');
        !is_bracketed && (c == ':' || c.is_whitespace())
    };
    let parts: Vec<_> = if pattern.contains(',') {
        pattern.split(',').collect()
    } else if address::is_address(address::split_port(pattern, true).0) {
        vec![pattern]
    } else {
        pattern.split(is_separator).collect()
    };
    parts.into_iter().map(str::trim).filter(|term| !term.is_empty()).collect()
}

fn split_subscript(term: &str) -> Option<(&str, Subscript)> {
    let (name, inside) = term.strip_suffix(']')?.rsplit_once('[')?;
    if name.is_empty() || name.starts_with('~') || inside.contains('+') {
        return None;
    }
    if let Ok(index) = inside.parse() {
        return Some((name, Subscript::One(index)));
    }
    let (first, last) = inside.split_once([':', '-'])?;
    let last = if last.is_empty() { None } else { Some(last.parse().ok()?) };
    Some((name, Subscript::Range(first.parse().ok()?, last)))
}
