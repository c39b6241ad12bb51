//! The replacement text of `re.sub`.

use crate::{Digits, Error, Match, Regex, control_character, read_digits};

/// A replacement such as `\1=\g<value>`, checked against the groups of one pattern.
#[derive(Clone, Debug)]
pub(crate) struct Replacement(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Character(char),
    Group(usize),
}

impl Replacement {
    pub fn new(text: &str, regex: &Regex) -> Result<Self, Error> {
        parse(text, regex).map(Self).map_err(Error::Replacement)
    }

    /// Appends the replacement for `found`. A group that took no part gives nothing.
    pub fn expand_into(&self, found: &Match<'_>, out: &mut String) {
        for part in &self.0 {
            match part {
                Part::Character(c) => out.push(*c),
                Part::Group(number) => out.push_str(found.group(*number).unwrap_or_default()),
            }
        }
    }
}

fn parse(mut rest: &str, regex: &Regex) -> Result<Vec<Part>, String> {
    let group = |number| {
        if number <= regex.group_count() {
            Ok(Part::Group(number))
        } else {
            Err(format!("there is no group {number}"))
        }
    };
    let mut parts = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        parts.extend(plain.chars().map(Part::Character));
        rest = escaped;
        let letter = rest.chars().next().ok_or("it ends in a lone backslash")?;
        if letter.is_ascii_digit() {
            parts.push(match read_digits(&mut rest)? {
                Digits::Character(c) => Part::Character(c),
                Digits::Group(number) => group(number)?,
            });
            continue;
        }
        rest = &rest[letter.len_utf8()..];
        if letter == 'g' {
            let name;
            (name, rest) = rest
                .strip_prefix('<')
                .and_then(|rest| rest.split_once('>'))
                .ok_or("`\\g` needs a `<group>`")?;
            let number = name.parse().ok().or_else(|| regex.group_number(name));
            parts.push(group(number.ok_or_else(|| format!("no group is named `{name}`"))?)?);
        } else if letter.is_ascii_alphabetic() {
            let c = control_character(letter).ok_or_else(|| format!("`\\{letter}` is not a valid escape"))?;
            parts.push(Part::Character(c));
        } else {
            parts.push(Part::Character('\\'));
            parts.extend((letter != '\\').then_some(Part::Character(letter)));
        }
    }
    parts.extend(rest.chars().map(Part::Character));
    Ok(parts)
}
