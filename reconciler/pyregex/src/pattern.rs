//! Rewrites a Python pattern in the syntax of fancy-regex.

use std::fmt::Write;

use crate::{Digits, Flags, control_character, read_digits, read_octal};

/// Stands for a `$` outside multi-line mode, whose cheapest spelling depends on the text.
/// A literal NUL is always written as an escape, so this can't be confused with one.
pub(crate) const DOLLAR: char = '\0';

const MAX_DEPTH: usize = 60;
const ASCII_WORD: &str = "[0-9A-Za-z_]";

pub(crate) struct Translated {
    pub pattern: String,
    /// The name, if any, of each group from 1 on.
    pub groups: Vec<Option<String>>,
}

pub(crate) fn translate(pattern: &str, flags: Flags) -> Result<Translated, String> {
    let mut translator = Translator { rest: pattern, out: String::new(), groups: Vec::new() };
    let flags = translator.global_flags(flags);
    translator.scoped(flags, 0)?;
    if !translator.rest.is_empty() {
        return Err("a `)` closes no group".into());
    }
    translator.out.push(')');
    Ok(Translated { pattern: translator.out, groups: translator.groups })
}

struct Translator<'p> {
    rest: &'p str,
    out: String,
    groups: Vec<Option<String>>,
}

/// What a repeat would apply to.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Nothing,
    Atom,
    Repeat,
}

enum ClassItem {
    Character(char),
    Set(&'static str),
}

fn parse_flags(letters: &str) -> Option<Flags> {
    letters.chars().try_fold(Flags::empty(), |flags, letter| {
        let flag = match letter {
            'i' => Flags::IGNORECASE,
            'm' => Flags::MULTILINE,
            's' => Flags::DOTALL,
            'x' => Flags::VERBOSE,
            'a' => Flags::ASCII,
            'u' => Flags::empty(),
            _ => return None,
        };
        Some(flags | flag)
    })
}

fn shorthand(letter: char, flags: Flags) -> Option<&'static str> {
    let (unicode, ascii) = match letter {
        'd' => (r"\d", "[0-9]"),
        'D' => (r"\D", "[^0-9]"),
        'w' => (r"\w", ASCII_WORD),
        'W' => (r"\W", "[^0-9A-Za-z_]"),
        's' => (r"\s", r"[\t-\r ]"),
        'S' => (r"\S", r"[^\t-\r ]"),
        _ => return None,
    };
    Some(if flags.contains(Flags::ASCII) { ascii } else { unicode })
}

impl<'p> Translator<'p> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Result<&'p str, String> {
        let (text, rest) = self.rest.split_once(end).ok_or_else(|| format!("a `{end}` is missing"))?;
        self.rest = rest;
        Ok(text)
    }

    fn literal(&mut self, c: char) {
        if c.is_ascii_alphanumeric() {
            self.out.push(c);
        } else {
            let _ = write!(self.out, "\\x{{{:x}}}", u32::from(c));
        }
    }

    fn global_flags(&mut self, mut flags: Flags) -> Flags {
        while let Some((letters, rest)) = self.rest.strip_prefix("(?").and_then(|rest| rest.split_once(')'))
            && let Some(more) = parse_flags(letters).filter(|_| !letters.is_empty())
        {
            flags |= more;
            self.rest = rest;
        }
        flags
    }

    /// Opens a group with its own flags. Only case folding is left to the engine.
    fn scoped(&mut self, flags: Flags, depth: usize) -> Result<(), String> {
        self.out.push_str(if flags.contains(Flags::IGNORECASE) { "(?i:" } else { "(?-i:" });
        self.alternatives(flags, depth)
    }

    /// Translates up to the `)` that ends the current group.
    fn alternatives(&mut self, flags: Flags, depth: usize) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(format!("groups nest more than {MAX_DEPTH} deep"));
        }
        let verbose = flags.contains(Flags::VERBOSE);
        let multiline = flags.contains(Flags::MULTILINE);
        let mut previous = Previous::Nothing;
        while !self.rest.starts_with(')') {
            if self.eat("(?#") {
                self.until(')')?;
                continue;
            }
            if let Some(repeat) = self.repeat() {
                match previous {
                    Previous::Nothing => return Err(format!("`{repeat}` has nothing to repeat")),
                    Previous::Repeat => return Err(format!("`{repeat}` repeats a repeat")),
                    Previous::Atom => self.out.push_str(&repeat),
                }
                previous = Previous::Repeat;
                continue;
            }
            let Some(c) = self.next() else { break };
            match c {
                ' ' | '\t'..='\r' if verbose => continue,
                '#' if verbose => {
                    self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
                    continue;
                }
                '|' => self.out.push('|'),
                '^' => self.out.push_str(if multiline { "(?m:^)" } else { r"\A" }),
                '$' if multiline => self.out.push_str("(?m:$)"),
                '$' => self.out.push(DOLLAR),
                '.' => self.out.push_str(if flags.contains(Flags::DOTALL) { "(?s:.)" } else { "." }),
                '[' => self.class(flags)?,
                '(' => self.group(flags, depth + 1)?,
                '\\' => self.escape(flags)?,
                other => self.literal(other),
            }
            previous = if matches!(c, '|' | '^' | '$') { Previous::Nothing } else { Previous::Atom };
        }
        Ok(())
    }

    /// Reads a repeat. A `{` that starts none is an ordinary character.
    fn repeat(&mut self) -> Option<String> {
        let mut repeat = if self.rest.starts_with(['*', '+', '?']) {
            self.next()?.to_string()
        } else {
            let inside = self.rest.strip_prefix('{')?;
            let (bounds, rest) = inside.split_at(inside.find(|c: char| !c.is_ascii_digit() && c != ',')?);
            if bounds.is_empty() || bounds.matches(',').count() > 1 {
                return None;
            }
            self.rest = rest.strip_prefix('}')?;
            format!("{{{}{bounds}}}", if bounds.starts_with(',') { "0" } else { "" })
        };
        if self.rest.starts_with(['?', '+']) {
            repeat.extend(self.next());
        }
        Some(repeat)
    }

    fn group(&mut self, flags: Flags, depth: usize) -> Result<(), String> {
        if self.eat("?P=") {
            let number = self.group_number()?;
            let _ = write!(self.out, "(?:\\{number})");
            return Ok(());
        }
        if let Some(opener) = ["?:", "?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|text| self.eat(text)) {
            let _ = write!(self.out, "({opener}");
            self.alternatives(flags, depth)?;
        } else if self.eat("?(") {
            let number = self.group_number()?;
            let _ = write!(self.out, "(?({number})");
            self.alternatives(flags, depth)?;
        } else if !self.rest.starts_with("?P<") && self.eat("?") {
            let flags = self.local_flags(flags).ok_or(
                "unknown syntax after `(?`; flags such as `(?i)` go first, and a named group is `(?P<name>...)`",
            )?;
            self.scoped(flags, depth)?;
        } else {
            let name = if self.eat("?P<") { Some(self.group_name()?) } else { None };
            self.groups.push(name);
            self.out.push('(');
            self.alternatives(flags, depth)?;
        }
        self.until(')')?;
        self.out.push(')');
        Ok(())
    }

    fn local_flags(&mut self, flags: Flags) -> Option<Flags> {
        let letters = self.until(':').ok()?;
        let (on, off) = letters.split_once('-').unwrap_or((letters, ""));
        Some((flags | parse_flags(on)?) - parse_flags(off)?)
    }

    fn group_name(&mut self) -> Result<String, String> {
        let name = self.until('>')?;
        let is_identifier = name.starts_with(|c: char| !c.is_numeric())
            && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !is_identifier || self.groups.iter().flatten().any(|taken| taken == name) {
            return Err(format!("`{name}` can't name a group here"));
        }
        Ok(name.into())
    }

    fn group_number(&mut self) -> Result<usize, String> {
        let name = self.until(')')?;
        let by_name = self.groups.iter().position(|group| group.as_deref() == Some(name));
        by_name
            .map(|index| index + 1)
            .or(name.parse().ok())
            .ok_or_else(|| format!("no group is named `{name}`"))
    }

    fn escape(&mut self, flags: Flags) -> Result<(), String> {
        if self.rest.starts_with(|c: char| c.is_ascii_digit()) {
            match read_digits(&mut self.rest)? {
                Digits::Character(c) => self.literal(c),
                Digits::Group(number) if number <= self.groups.len() => {
                    let _ = write!(self.out, "(?:\\{number})");
                }
                Digits::Group(number) => return Err(format!("there is no group {number}")),
            }
        } else if self.eat("A") {
            self.out.push_str(r"\A");
        } else if self.eat("Z") {
            self.out.push_str(r"\z");
        } else if let Some(letter) = ["b", "B"].into_iter().find(|letter| self.eat(letter)) {
            let (word, (after_word, after_other)) =
                (ASCII_WORD, if letter == "b" { ('!', '=') } else { ('=', '!') });
            let _ = if flags.contains(Flags::ASCII) {
                write!(self.out, "(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{after_other}{word}))")
            } else {
                write!(self.out, "\\{letter}")
            };
        } else {
            let item = self.escaped_item(flags)?;
            self.item(&item);
        }
        Ok(())
    }

    fn item(&mut self, item: &ClassItem) {
        match item {
            ClassItem::Character(c) => self.literal(*c),
            ClassItem::Set(set) => self.out.push_str(set),
        }
    }

    fn escaped_item(&mut self, flags: Flags) -> Result<ClassItem, String> {
        if self.rest.starts_with(|c: char| c.is_digit(8)) {
            return read_octal(&mut self.rest).map(ClassItem::Character);
        }
        let letter = self.next().ok_or("it ends in a lone backslash")?;
        if let Some(set) = shorthand(letter, flags) {
            return Ok(ClassItem::Set(set));
        }
        let c = match letter {
            'x' => self.hex(2),
            'u' => self.hex(4),
            'U' => self.hex(8),
            _ if letter.is_ascii_alphanumeric() => control_character(letter),
            _ => Some(letter),
        };
        c.map(ClassItem::Character).ok_or_else(|| format!("`\\{letter}` is not a valid escape"))
    }

    fn hex(&mut self, length: usize) -> Option<char> {
        let (digits, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        char::from_u32(u32::from_str_radix(digits, 16).ok()?)
    }

    fn class_item(&mut self, flags: Flags) -> Result<ClassItem, String> {
        match self.next().ok_or("a `]` is missing")? {
            '\\' => self.escaped_item(flags),
            c => Ok(ClassItem::Character(c)),
        }
    }

    fn class(&mut self, flags: Flags) -> Result<(), String> {
        let negated = self.eat("^");
        self.out.push_str(if negated { "[^" } else { "[" });
        loop {
            let low = self.class_item(flags)?;
            self.item(&low);
            if !self.rest.starts_with("-]") && self.eat("-") {
                match (low, self.class_item(flags)?) {
                    (ClassItem::Character(low), ClassItem::Character(high)) if low <= high => {
                        self.out.push('-');
                        self.literal(high);
                    }
                    _ => return Err("a range in `[...]` must go from a character to a later one".into()),
                }
            }
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }
}
