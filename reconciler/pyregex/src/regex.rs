//! The operations of a compiled pattern.

use std::{ops::Range, sync::OnceLock};

use fancy_regex::{Captures, RegexBuilder, RegexInput};

use crate::{
    Error, Flags,
    pattern::{DOLLAR, Translated, translate},
    replacement::Replacement,
};

const BACKTRACK_LIMIT: usize = 200_000_000;
const SIZE_LIMIT: usize = 128 << 20;

/// Python's `$` also matches before a final newline. Saying that takes a look-ahead, and so the
/// slow engine, but for most texts a plain anchor means the same.
#[derive(Clone, Copy)]
enum Shape {
    OneLine,
    NoFinalNewline,
    Lines,
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    Any,
    ToEnd,
    NotEmpty,
}

/// `None` is a pattern that can never reach its goal.
type Compiled = Result<Option<Box<fancy_regex::Regex>>, Error>;

pub struct Regex {
    source: String,
    translated: Translated,
    has_dollar: bool,
    /// By shape and goal, compiled on first use.
    engines: [[OnceLock<Compiled>; 3]; 3],
}

/// One match. Positions are byte offsets.
#[derive(Debug)]
pub struct Match<'t>(Captures<'t, str>);

impl<'t> Match<'t> {
    pub fn range(&self) -> Range<usize> {
        self.0.get(0).map_or(0..0, |whole| whole.range())
    }

    pub fn as_str(&self) -> &'t str {
        self.group(0).unwrap_or_default()
    }

    /// `None` if the group took no part in the match.
    pub fn group(&self, number: usize) -> Option<&'t str> {
        self.0.get(number).map(|group| group.as_str())
    }

    pub fn group_range(&self, number: usize) -> Option<Range<usize>> {
        self.0.get(number).map(|group| group.range())
    }
}

impl std::fmt::Debug for Regex {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Regex").field(&self.source).finish()
    }
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self, Error> {
        Self::with_flags(pattern, Flags::empty())
    }

    pub fn with_flags(pattern: &str, flags: Flags) -> Result<Self, Error> {
        let translated = translate(pattern, flags).map_err(Error::Pattern)?;
        let has_dollar = translated.pattern.contains(DOLLAR);
        let regex = Self { source: pattern.into(), translated, has_dollar, engines: Default::default() };
        regex.engine(Shape::OneLine, Goal::Any)?;
        Ok(regex)
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// How many groups the pattern has, the whole match aside.
    pub fn group_count(&self) -> usize {
        self.translated.groups.len()
    }

    pub fn group_number(&self, name: &str) -> Option<usize> {
        self.translated.groups.iter().position(|group| group.as_deref() == Some(name)).map(|index| index + 1)
    }

    /// Whether `re.search` finds anything. Cheaper than `search`.
    pub fn is_found_in(&self, text: &str) -> Result<bool, Error> {
        let engine = self.engine(self.shape(text), Goal::Any)?;
        engine.map_or(Ok(false), |engine| engine.is_match(text).map_err(|_| Error::TooSlow))
    }

    /// `re.search`.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>, Error> {
        self.run(self.shape(text), Goal::Any, RegexInput::new(text))
    }

    /// `re.match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>, Error> {
        self.run(self.shape(text), Goal::Any, RegexInput::new(text).anchored(true))
    }

    /// `re.fullmatch`.
    pub fn fullmatch<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>, Error> {
        self.run(self.shape(text), Goal::ToEnd, RegexInput::new(text).anchored(true))
    }

    /// `re.finditer`. An empty match may directly follow another match, but not another empty one.
    pub fn find_iter<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>, Error>> {
        let shape = self.shape(text);
        let mut resume = Some((0, false));
        std::iter::from_fn(move || {
            let (position, after_empty) = resume.take()?;
            let found = self.next_match(shape, text, position, after_empty).transpose()?;
            resume = found.as_ref().ok().map(|found| (found.range().end, found.range().is_empty()));
            Some(found)
        })
    }

    /// `re.findall`: for each match its groups, or the whole match if the pattern has none.
    pub fn findall<'t>(&self, text: &'t str) -> Result<Vec<Vec<&'t str>>, Error> {
        let numbers = self.group_count().min(1)..=self.group_count();
        let groups = |found: Match<'t>| numbers.clone().map(|n| found.group(n).unwrap_or_default()).collect();
        self.find_iter(text).map(|found| found.map(groups)).collect()
    }

    /// `re.subn`: the new text and the number of replacements. A `limit` of 0 means none.
    pub fn sub(&self, replacement: &str, text: &str, limit: usize) -> Result<(String, usize), Error> {
        let replacement = Replacement::new(replacement, self)?;
        let (mut out, mut end, mut count) = (String::with_capacity(text.len()), 0, 0);
        for found in self.find_iter(text).take(if limit == 0 { usize::MAX } else { limit }) {
            let found = found?;
            out.push_str(&text[end..found.range().start]);
            replacement.expand_into(&found, &mut out);
            end = found.range().end;
            count += 1;
        }
        out.push_str(&text[end..]);
        Ok((out, count))
    }

    /// `Match.expand`.
    pub fn expand(&self, found: &Match<'_>, replacement: &str) -> Result<String, Error> {
        let mut out = String::new();
        Replacement::new(replacement, self)?.expand_into(found, &mut out);
        Ok(out)
    }

    fn next_match<'t>(
        &self,
        shape: Shape,
        text: &'t str,
        mut position: usize,
        after_empty: bool,
    ) -> Result<Option<Match<'t>>, Error> {
        if after_empty {
            let Some(next) = text[position..].chars().next() else { return Ok(None) };
            let here = RegexInput::new(text).from_pos(position).anchored(true);
            if let Some(found) = self.run(shape, Goal::NotEmpty, here)? {
                return Ok(Some(found));
            }
            position += next.len_utf8();
        }
        self.run(shape, Goal::Any, RegexInput::new(text).from_pos(position))
    }

    fn run<'t>(
        &self,
        shape: Shape,
        goal: Goal,
        input: RegexInput<'t, str>,
    ) -> Result<Option<Match<'t>>, Error> {
        let Some(engine) = self.engine(shape, goal)? else { return Ok(None) };
        Ok(engine.captures_input(input).map_err(|_| Error::TooSlow)?.map(Match))
    }

    fn shape(&self, text: &str) -> Shape {
        let body = text.strip_suffix('\n');
        if !self.has_dollar || !body.unwrap_or(text).contains('\n') {
            Shape::OneLine
        } else if body.is_none() {
            Shape::NoFinalNewline
        } else {
            Shape::Lines
        }
    }

    fn engine(&self, shape: Shape, goal: Goal) -> Result<Option<&fancy_regex::Regex>, Error> {
        let engine = self.engines[shape as usize][goal as usize].get_or_init(|| self.compile(shape, goal));
        engine.as_ref().map(Option::as_deref).map_err(Clone::clone)
    }

    fn compile(&self, shape: Shape, goal: Goal) -> Compiled {
        let dollar = match shape {
            Shape::OneLine => "(?m:$)",
            Shape::NoFinalNewline => r"\z",
            Shape::Lines => r"(?=\n?\z)",
        };
        let mut pattern = self.translated.pattern.replace(DOLLAR, dollar);
        if goal == Goal::ToEnd {
            pattern.push_str(r"\z");
        }
        let built = RegexBuilder::new(&pattern)
            .find_not_empty(goal == Goal::NotEmpty)
            .backtrack_limit(BACKTRACK_LIMIT)
            .delegate_size_limit(SIZE_LIMIT)
            .build();
        match built {
            Ok(engine) => Ok(Some(Box::new(engine))),
            Err(fancy_regex::Error::CompileError(error)) => match *error {
                fancy_regex::CompileError::PatternCanNeverMatch => Ok(None),
                other => Err(Error::Pattern(other.to_string())),
            },
            Err(fancy_regex::Error::ParseError(_, error)) => Err(Error::Pattern(error.to_string())),
            Err(other) => Err(Error::Pattern(other.to_string())),
        }
    }
}
