//! JSON as events. A file that is valid JSON is read by JSON's rules, under which `1e3` is a number.

use super::events::{Event, Position, Properties};

pub struct Tokens<'text> {
    rest: &'text str,
    position: Position,
}

impl<'text> Tokens<'text> {
    /// `None` unless all of `text` is valid JSON, which `next` relies on.
    pub fn new(text: &'text str) -> Option<Self> {
        serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
        Some(Self { rest: text, position: Position { line: 1, column: 1 } })
    }

    pub fn next(&mut self) -> (Event, Position) {
        self.take_until(|c| !c.is_ascii_whitespace() && !matches!(c, ',' | ':'));
        let position = self.position;
        let event = match self.rest.chars().next() {
            None => Event::StreamEnd,
            Some('"') => self.string(),
            Some(bracket @ ('[' | ']' | '{' | '}')) => {
                self.take(1);
                match bracket {
                    '[' => Event::ListStart(Properties::default()),
                    '{' => Event::MapStart(Properties::default()),
                    _ => Event::CollectionEnd,
                }
            }
            Some(_) => self.literal(),
        };
        (event, position)
    }

    fn string(&mut self) -> Event {
        let mut is_escaped = true;
        let closing = self.rest.find(|c| {
            let closes = c == '"' && !is_escaped;
            is_escaped = c == '\\' && !is_escaped;
            closes
        });
        let quoted = self.take(closing.map_or(self.rest.len(), |index| index + 1));
        // Half of a surrogate pair is the one thing that can still fail. It stays as written.
        let text = serde_json::from_str(quoted).unwrap_or_else(|_| quoted.trim_matches('"').to_owned());
        Event::Scalar { text, is_plain: false, properties: Properties::default() }
    }

    fn literal(&mut self) -> Event {
        let text = self.take_until(|c| c.is_ascii_whitespace() || matches!(c, ',' | ']' | '}'));
        let is_float = text.contains(['.', 'e', 'E']) && text.ends_with(|c: char| c.is_ascii_digit());
        let tag = is_float.then(|| format!("{}float", super::scalar::CORE_TAG));
        Event::Scalar { text: text.to_owned(), is_plain: true, properties: Properties { anchor: None, tag } }
    }

    fn take_until(&mut self, stops: impl FnMut(char) -> bool) -> &'text str {
        self.take(self.rest.find(stops).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, length: usize) -> &'text str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        for byte in taken.bytes() {
            let Position { line, column } = self.position;
            self.position = match byte {
                b'\n' => Position { line: line + 1, column: 1 },
                _ => Position { line, column: column + 1 },
            };
        }
        taken
    }
}
