//! Versions, and ranges of them such as `>=1.2,!=1.4.0,<2`.

use std::{cmp::Ordering, fmt};

use moorline_project::{Diagnostic, Result};
use semver::Version;

/// Longer signs come first, so that `>=` is not read as `>`.
const OPERATORS: [(&str, Operator); 8] = [
    (">=", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("==", Operator::Equal),
    ("!=", Operator::Unequal),
    ("~=", Operator::Compatible),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("=", Operator::Equal),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Equal,
    Unequal,
    AtLeast,
    AtMost,
    Above,
    Below,
    Compatible,
}

#[derive(Clone, Debug)]
struct Clause {
    operator: Operator,
    version: Version,
    /// How many leading numbers count, as in `==2.*` and `~=2.14`.
    prefix: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Range {
    text: String,
    clauses: Vec<Clause>,
}

/// Reads `1.2.3-rc1`, and the looser forms that people write: `1.2`, `v1`, `2.15.0b1`.
pub fn version(text: &str) -> Option<Version> {
    let text = text.trim().trim_start_matches('v');
    let (numbers, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let mut numbers = numbers.trim_end_matches('.').split('.').map(str::parse::<u64>);
    let mut next = || numbers.next().unwrap_or(Ok(0)).ok();
    let dash = if rest.starts_with(char::is_alphabetic) { "-" } else { "" };
    Version::parse(&format!("{}.{}.{}{dash}{rest}", next()?, next()?, next()?)).ok()
}

impl Range {
    pub fn parse(text: &str) -> Result<Self> {
        let words = text.split(',').map(str::trim).filter(|word| !matches!(*word, "" | "*"));
        let clauses = words.map(Clause::parse).collect::<Option<_>>().ok_or_else(|| {
            Diagnostic::new(format!("`{text}` is not a range of versions"))
                .hint("write one as `1.2.0` or `>=1.2.0,<2.0.0`")
        })?;
        Ok(Self { text: text.to_owned(), clauses })
    }

    pub fn contains(&self, version: &Version) -> bool {
        self.clauses.iter().all(|clause| clause.holds_for(version))
    }

    /// A pre-release is fetched only for a range that names one.
    pub fn names_prerelease(&self) -> bool {
        self.clauses
            .iter()
            .any(|clause| !clause.version.pre.is_empty() && clause.operator != Operator::Unequal)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.clauses.is_empty() { "*" } else { &self.text })
    }
}

impl Clause {
    fn parse(word: &str) -> Option<Self> {
        let signed =
            OPERATORS.iter().find_map(|&(sign, operator)| Some((operator, word.strip_prefix(sign)?)));
        let (operator, text) = signed.unwrap_or((Operator::Equal, word));
        let prefix = (operator == Operator::Compatible || text.ends_with(".*"))
            .then(|| text.matches('.').count().min(3));
        Some(Self { operator, version: version(text.trim_end_matches(".*"))?, prefix })
    }

    fn holds_for(&self, version: &Version) -> bool {
        let order = version.cmp_precedence(&self.version);
        let numbers = |version: &Version| [version.major, version.minor, version.patch];
        let is_same = match self.prefix {
            Some(length) => numbers(version)[..length] == numbers(&self.version)[..length],
            None => order == Ordering::Equal,
        };
        match self.operator {
            Operator::Equal => is_same,
            Operator::Unequal => !is_same,
            Operator::AtLeast => order.is_ge(),
            Operator::AtMost => order.is_le(),
            Operator::Above => order.is_gt(),
            Operator::Below => order.is_lt(),
            Operator::Compatible => is_same && order.is_ge(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_hold_the_right_versions() {
        let all = ["1.0.0", "1.2.0", "1.10.0", "2.0.0-rc1", "2.0.0"];
        for (range, expected) in [
            ("*", "1.0.0 1.2.0 1.10.0 2.0.0-rc1 2.0.0"),
            ("1.2.0", "1.2.0"),
            ("== 1.2", "1.2.0"),
            (">=1.2.0, <2.0.0, !=2.0.0-rc1", "1.2.0 1.10.0"),
            (">1.2,<=2", "1.10.0 2.0.0-rc1 2.0.0"),
            ("==1.*", "1.0.0 1.2.0 1.10.0"),
            ("~=1.2", "1.2.0 1.10.0"),
            ("~=1.2.0", "1.2.0"),
            (">=2.0.0rc1", "2.0.0-rc1 2.0.0"),
        ] {
            let range = Range::parse(range).unwrap();
            let held: Vec<_> =
                all.into_iter().filter(|text| range.contains(&version(text).unwrap())).collect();
            assert_eq!(held.join(" "), expected, "{range}");
        }
    }

    #[test]
    fn refuses_what_is_no_range() {
        for text in ["latest", "^1.2", ">=1 <2", ">="] {
            assert!(Range::parse(text).is_err(), "{text}");
        }
    }
}
