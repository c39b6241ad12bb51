//! Module arguments written as one string: `key=value` pairs and free-form text.

use crate::{Diagnostic, Result};

/// The only keys that are taken out of a command line.
const COMMAND_KEYS: [&str; 8] =
    ["creates", "removes", "chdir", "executable", "warn", "stdin", "stdin_add_newline", "strip_empty_ends"];
const JINJA_DELIMITERS: [(&str, &str); 3] = [("{{", "}}"), ("{%", "%}"), ("{#", "#}")];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    /// In the order written; of two with one name, the last counts.
    pub named: Vec<(String, String)>,
    /// The words that are not `key=value`.
    pub free_form: Option<String>,
}

/// With `free_form`, the text is a command line, in which most `key=value` words belong to the command.
pub fn parse(text: &str, free_form: bool) -> Result<Arguments> {
    let mut arguments = Arguments::default();
    for word in words(text)? {
        let decoded = unescape(&word);
        let equals =
            decoded.match_indices('=').map(|(at, _)| at).find(|&at| at > 0 && !decoded[..at].ends_with('\\'));
        let kept = match equals.map(|at| (&decoded[..at], &decoded[at + 1..])) {
            Some((key, value)) if !free_form || COMMAND_KEYS.contains(&key) => {
                arguments.named.push((key.trim().to_owned(), unquote(value.trim()).to_owned()));
                continue;
            }
            None if decoded.contains('=') => decoded.replace("\\=", "="),
            _ => word,
        };
        let line = arguments.free_form.get_or_insert_default();
        if !line.is_empty() && !line.ends_with('\n') {
            line.push(' ');
        }
        line.push_str(&kept);
    }
    Ok(arguments)
}

/// Splits at spaces and newlines outside quotes and Jinja. Each word keeps the blank space that
/// follows it, less the one space that parts it from the next.
fn words(text: &str) -> Result<Vec<String>> {
    let mut words: Vec<String> = Vec::new();
    let mut rest = text;
    let mut line_continues = false;
    while let Some(first) = rest.chars().next() {
        let length = if matches!(first, ' ' | '\n') { 1 } else { word_length(rest)? };
        let (piece, after) = rest.split_at(length);
        match piece {
            "\\" => line_continues = true,
            "\n" if line_continues => line_continues = false,
            " " if after.starts_with(|next| !matches!(next, ' ' | '\n')) => {}
            " " | "\n" => words.last_mut().into_iter().for_each(|word| word.push_str(piece)),
            _ => words.push(piece.to_owned()),
        }
        rest = after;
    }
    Ok(words)
}

fn word_length(text: &str) -> Result<usize> {
    let bytes = text.as_bytes();
    let (mut quote, mut depths, mut at) = (None, [0_usize; 3], 0);
    while let Some(&byte) = bytes.get(at) {
        if matches!(byte, b' ' | b'\n') && quote.is_none() && depths == [0; 3] {
            return Ok(at);
        }
        if matches!(byte, b'"' | b'\'') && !bytes[..at].ends_with(b"\\") {
            quote = if quote == Some(byte) { None } else { quote.or(Some(byte)) };
        }
        let mut step = 1;
        for (depth, (opener, closer)) in depths.iter_mut().zip(JINJA_DELIMITERS) {
            if bytes[at..].starts_with(opener.as_bytes()) {
                (*depth, step) = (*depth + 1, 2);
            } else if *depth > 0 && bytes[at..].starts_with(closer.as_bytes()) {
                (*depth, step) = (*depth - 1, 2);
            }
        }
        at += step;
    }
    let open_block = depths.iter().zip(JINJA_DELIMITERS).find(|(depth, _)| **depth > 0);
    let unclosed = match (quote, open_block) {
        (Some(quote), _) => char::from(quote).to_string(),
        (None, Some((_, (opener, _)))) => opener.to_owned(),
        (None, None) => return Ok(text.len()),
    };
    Err(Diagnostic::new(format!("a `{unclosed}` in these arguments is never closed"))
        .hint("write the arguments as a mapping; a command goes under `cmd`"))
}

fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let (character, length) = escape(after).unwrap_or(('\\', 0));
        plain.push_str(before);
        plain.push(character);
        rest = &after[length..];
    }
    plain + rest
}

/// The character that the text after a backslash stands for, and how much of that text it takes.
pub(crate) fn escape(text: &str) -> Option<(char, usize)> {
    let code_point = |digits: usize| {
        let hex = text.get(1..=digits).filter(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        Some((char::from_u32(u32::from_str_radix(hex, 16).ok()?)?, digits + 1))
    };
    let character = match text.chars().next()? {
        'x' => return code_point(2),
        'u' => return code_point(4),
        'U' => return code_point(8),
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        same @ ('\\' | '\'' | '"') => same,
        _ => return None,
    };
    Some((character, 1))
}

/// Takes off one pair of matching quotes.
pub fn unquote(text: &str) -> &str {
    let inner = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    inner.filter(|inner| !inner.ends_with('\\')).unwrap_or(text)
}
