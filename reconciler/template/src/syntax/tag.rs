//! The inside of one tag, with the forms that Jinja allows and minijinja does not put right.

use std::borrow::Cow;

use super::{BLOCK_IN_MACRO, literal};

#[derive(Clone, Copy)]
pub enum Closer<'a> {
    Delimiter(&'a str),
    Line,
    End,
}

/// A word, a string literal or one other character.
struct Token<'a> {
    text: Cow<'a, str>,
    /// How many brackets are open around it.
    depth: usize,
    follows_space: bool,
}

pub struct Tag<'a> {
    tokens: Vec<Token<'a>>,
    /// Bytes read, with the closer.
    pub length: usize,
    /// The `-` or `+` before the closer.
    pub sign: Option<char>,
}

impl<'a> Tag<'a> {
    pub fn read(
        source: &'a str,
        closer: Closer,
        keeps_backslashes: bool,
        newline: &str,
    ) -> Result<Self, String> {
        let (mut rest, mut tokens, mut depth) = (source, Vec::new(), 0_usize);
        let mut follows_space = true;
        loop {
            if let Some((after, sign)) = closer.strip(rest).filter(|_| depth == 0) {
                return Ok(Self { tokens, length: source.len() - after.len(), sign });
            }
            let first = rest.chars().next().ok_or(match depth {
                0 => "a tag has no end",
                _ => "a bracket is not closed",
            })?;
            let length = match first {
                '"' | '\'' => string_length(rest, first).ok_or("a string has no closing quote")?,
                _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            let (text, after) = rest.split_at(length);
            if matches!(first, ')' | ']' | '}') {
                depth = depth.checked_sub(1).ok_or(format!("unexpected `{first}`"))?;
            }
            if matches!(first, '+' | '-') && ends_with_test(&tokens) {
                // Jinja takes this for an operator, where minijinja would take it for an argument's sign.
                tokens.push(Token { text: "()".into(), depth, follows_space: false });
            }
            if matches!(first, '"' | '\'') {
                let content = text[1..length - 1].replace('\n', newline);
                let content = if keeps_backslashes { content } else { unescape(&content)? };
                tokens.push(Token { text: literal(&content).into(), depth, follows_space });
            } else if !first.is_whitespace() && (first != '+' || ends_operand(tokens.last())) {
                tokens.push(Token { text: text.into(), depth, follows_space });
            }
            depth += usize::from(matches!(first, '(' | '[' | '{'));
            (rest, follows_space) = (after, first.is_whitespace() || first == '+' && follows_space);
        }
    }

    pub fn keyword(&self) -> &str {
        self.tokens.first().map_or("", |token| &token.text)
    }

    pub fn operators(&self) -> usize {
        let is_operator = |text: &str| {
            KEYWORDS.contains(&text) || !text.starts_with(|c| is_word(c) || "\",:)]}".contains(c))
        };
        self.tokens.iter().filter(|token| is_operator(&token.text)).count()
    }

    pub fn nesting(&self) -> usize {
        self.tokens.iter().map(|token| token.depth).max().unwrap_or(0)
    }

    pub fn into_output(mut self) -> String {
        self.bracket_tuple(0, self.tokens.len());
        self.join("{{", "}}")
    }

    /// minijinja allows no block in a macro, so there one is written as a `with` that names it.
    pub fn into_statement_in_macro(self) -> String {
        match (self.keyword(), self.tokens.get(1)) {
            ("block", Some(name)) => format!("{{% with {BLOCK_IN_MACRO}{} = 0 %}}", name.text),
            ("endblock", _) => "{% endwith %}".to_owned(),
            _ => self.into_statement(),
        }
    }

    pub fn into_statement(mut self) -> String {
        if self.tokens.last().is_some_and(|token| token.text == ":") {
            self.tokens.pop();
        }
        match self.keyword() {
            "for" => {
                let start = self.find(0, &["in"]).map_or(self.tokens.len(), |index| index + 1);
                self.bracket_tuple(
                    start,
                    self.find(start, &["if", "recursive"]).unwrap_or(self.tokens.len()),
                );
            }
            "if" | "elif" => self.bracket_tuple(1, self.tokens.len()),
            "do" => self.tokens[0].text = "set _ =".into(),
            "print" => {
                self.tokens.remove(0);
                return self.into_output();
            }
            _ => {}
        }
        self.join("{%", "%}")
    }

    fn find(&self, start: usize, texts: &[&str]) -> Option<usize> {
        let is_wanted = |token: &Token| token.depth == 0 && texts.contains(&&*token.text);
        self.tokens[start..].iter().position(is_wanted).map(|index| start + index)
    }

    fn bracket_tuple(&mut self, start: usize, end: usize) {
        if self.find(start, &[","]).is_some_and(|comma| comma < end) {
            for (index, bracket) in [(end, ") "), (start, "(")] {
                self.tokens.insert(index, Token { text: bracket.into(), depth: 0, follows_space: true });
            }
        }
    }

    fn join(&self, opener: &str, closer: &str) -> String {
        let spaced =
            self.tokens.iter().flat_map(|token| [if token.follows_space { " " } else { "" }, &token.text]);
        [opener, " "].into_iter().chain(spaced).chain([" ", closer]).collect()
    }
}

impl Closer<'_> {
    /// If `text` starts with this closer: what follows it, and its sign.
    fn strip(self, text: &str) -> Option<(&str, Option<char>)> {
        match self {
            Self::Delimiter(end) => [Some('-'), Some('+'), None].into_iter().find_map(|sign| {
                Some((sign.map_or(Some(text), |sign| text.strip_prefix(sign))?.strip_prefix(end)?, sign))
            }),
            Self::Line if text.starts_with('\n') => Some((&text[1..], None)),
            Self::Line | Self::End => text.is_empty().then_some((text, None)),
        }
    }
}

const KEYWORDS: [&str; 8] = ["and", "or", "not", "in", "is", "if", "elif", "else"];

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn ends_with_test(tokens: &[Token]) -> bool {
    let mut before = tokens.iter().rev().map(|token| &*token.text);
    before.next().is_some_and(|name| name.starts_with(is_word) && name != "not")
        && before.find(|word| *word != "not") == Some("is")
}

/// A `+` after anything else is a sign, which changes nothing.
fn ends_operand(token: Option<&Token>) -> bool {
    token.is_some_and(|token| {
        !KEYWORDS.contains(&&*token.text) && token.text.ends_with(|c| is_word(c) || "\")]}".contains(c))
    })
}

fn string_length(text: &str, quote: char) -> Option<usize> {
    let mut chars = text.char_indices().skip(1);
    while let Some((index, c)) = chars.next() {
        if c == quote {
            return Some(index + 1);
        } else if c == '\\' {
            chars.next();
        }
    }
    None
}

/// Reads Python's escapes. One that it does not know keeps its backslash.
pub fn unescape(text: &str) -> Result<String, String> {
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, escape)) = rest.split_once('\\') {
        out += before;
        let code = |digits: Option<&str>, radix| {
            let number = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok());
            number.and_then(char::from_u32).ok_or("a string has an invalid escape")
        };
        let (meaning, length) = match escape.chars().next() {
            Some('\n') => (None, 1),
            Some(c @ ('\\' | '\'' | '"')) => (Some(c), 1),
            Some('0'..='7') => {
                let length = escape.bytes().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
                (Some(code(escape.get(..length), 8)?), length)
            }
            Some('x') => (Some(code(escape.get(1..3), 16)?), 3),
            Some('u') => (Some(code(escape.get(1..5), 16)?), 5),
            Some('U') => (Some(code(escape.get(1..9), 16)?), 9),
            letter => match letter.and_then(|letter| "abfnrtv".find(letter)) {
                Some(index) => (Some(char::from(b"\x07\x08\x0c\n\r\t\x0b"[index])), 1),
                None => (Some('\\'), 0),
            },
        };
        out.extend(meaning);
        rest = &escape[length..];
    }
    Ok(out + rest)
}
