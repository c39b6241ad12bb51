//! The values of an INI inventory: a Python literal where the text is one, and otherwise the text.

use moorline_template::{Key, Map, Origin, Value};

use crate::args::escape;

const MAX_DEPTH: usize = 100;

pub fn parse(text: &str, origin: &Origin) -> Value {
    Reader { rest: text, origin }.whole().unwrap_or_else(|| Value::trusted(text, Some(origin)))
}

struct Reader<'a> {
    rest: &'a str,
    origin: &'a Origin,
}

impl Reader<'_> {
    fn whole(&mut self) -> Option<Value> {
        let mut items = vec![self.value(0)?];
        let mut is_tuple = false;
        while self.take(',') {
            is_tuple = true;
            if !self.is_at_end() {
                items.push(self.value(0)?);
            } else {
                break;
            }
        }
        self.is_at_end().then(|| if is_tuple { items.into() } else { items.remove(0) })
    }

    fn is_at_end(&self) -> bool {
        matches!(self.rest.trim_ascii_start().chars().next(), None | Some('#'))
    }

    fn take(&mut self, wanted: char) -> bool {
        let rest = self.rest.trim_ascii_start().strip_prefix(wanted);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth > MAX_DEPTH {
            return None;
        }
        if self.take('[') {
            return Some(self.items(']', |reader| reader.value(depth + 1))?.0.into());
        }
        if self.take('(') {
            let (mut items, ends_in_comma) = self.items(')', |reader| reader.value(depth + 1))?;
            return Some(if items.len() == 1 && !ends_in_comma { items.remove(0) } else { items.into() });
        }
        if let Some(rest) = self.rest.trim_ascii_start().strip_prefix("set()") {
            self.rest = rest;
            return Some(Vec::new().into());
        }
        if self.take('{') {
            return self.braces(depth + 1);
        }
        let Some(mut text) = self.string() else { return self.word() };
        text.extend(std::iter::from_fn(|| self.string()));
        Some(Value::trusted(&text, Some(self.origin)))
    }

    /// The items up to `closer`, and whether a comma follows the last.
    fn items<T>(&mut self, closer: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<(Vec<T>, bool)> {
        let (mut items, mut has_comma) = (Vec::new(), true);
        while !self.take(closer) {
            items.push(has_comma.then(|| item(self))??);
            has_comma = self.take(',');
        }
        Some((items, has_comma))
    }

    /// A dict, or a set, which becomes a list.
    fn braces(&mut self, depth: usize) -> Option<Value> {
        let (entries, _) = self.items('}', |reader| {
            let key = Key::from_value(&reader.value(depth)?)?;
            Some((key, if reader.take(':') { Some(reader.value(depth)?) } else { None }))
        })?;
        if !entries.is_empty() && entries.iter().all(|(_, value)| value.is_none()) {
            let members: indexmap::IndexSet<_> = entries.into_iter().map(|(key, _)| key).collect();
            return Some(members.iter().map(Key::to_value).collect());
        }
        entries.into_iter().map(|(key, value)| Some((key, value?))).collect::<Option<Map>>().map(Value::from)
    }

    fn string(&mut self) -> Option<String> {
        let start = self.rest.trim_ascii_start();
        let (prefix, body) = start.split_at(start.find(|c: char| !c.is_ascii_alphabetic())?);
        let prefix = prefix.to_ascii_lowercase();
        if !["", "r", "u", "b", "br", "rb"].contains(&prefix.as_str()) {
            return None;
        }
        let quote = ["\"\"\"", "'''", "\"", "'"].into_iter().find(|quote| body.starts_with(quote))?;
        let (mut text, mut rest) = (String::new(), &body[quote.len()..]);
        while !rest.starts_with(quote) {
            let mut characters = rest.chars();
            let character = characters.next()?;
            rest = characters.as_str();
            if character != '\\' {
                text.push(character);
            } else if let Some((meant, length)) =
                escape(rest).or_else(|| octal(rest)).filter(|_| !prefix.contains('r'))
            {
                text.push(meant);
                rest = &rest[length..];
            } else {
                text.extend(['\\', characters.next()?]);
                rest = characters.as_str();
            }
        }
        self.rest = &rest[quote.len()..];
        Some(text)
    }

    fn word(&mut self) -> Option<Value> {
        let start = self.rest.trim_ascii_start();
        let (word, rest) = start.split_at(start.find([',', ':', ']', ')', '}', '#']).unwrap_or(start.len()));
        self.rest = rest;
        match word.trim_ascii_end() {
            "True" => Some(true.into()),
            "False" => Some(false.into()),
            "None" => Some(Value::Null),
            word => number(word),
        }
    }
}

/// As [`escape`], for up to three octal digits.
fn octal(text: &str) -> Option<(char, usize)> {
    let length = text.chars().take(3).take_while(|c| c.is_digit(8)).count();
    Some((char::from_u32(u32::from_str_radix(&text[..length], 8).ok()?)?, length))
}

fn number(word: &str) -> Option<Value> {
    let sign = if word.starts_with('-') { -1 } else { 1 };
    let body = word.strip_prefix(['-', '+']).unwrap_or(word).trim_ascii_start();
    if !body.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let body = body.to_ascii_lowercase();
    let (radix, digits) = match body.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, body.as_str()),
    };
    let is_digit = |c: char| c.is_digit(radix);
    let parts_digits =
        |(at, _)| (at == 0 || digits[..at].ends_with(is_digit)) && digits[at + 1..].starts_with(is_digit);
    let digits = digits.match_indices('_').all(parts_digits).then(|| digits.replace('_', ""))?;
    if !digits.chars().all(is_digit) {
        let magnitude: f64 = digits.parse().ok().filter(|_| radix == 10)?;
        return Some((magnitude * sign as f64).into());
    }
    let magnitude = i64::from_str_radix(&digits, radix).ok()?;
    // `0644` is no number to Python.
    (radix != 10 || magnitude == 0 || !digits.starts_with('0')).then(|| (magnitude * sign).into())
}
