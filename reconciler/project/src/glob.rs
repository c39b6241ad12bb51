//! Shell wildcards, as Python's `fnmatch` reads them.

use moorline_pyregex::{Error, Flags, Regex, escape};

pub fn has_wildcards(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// A regular expression that matches a whole name.
pub fn regex(pattern: &str) -> Result<Regex, Error> {
    let mut source = String::from(r"\A");
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match (character, class(characters.as_str())) {
            ('*', _) => source.push_str(".*"),
            ('?', _) => source.push('.'),
            ('[', Some((class, rest))) => {
                source.push_str(&class);
                characters = rest.chars();
            }
            _ => source.push_str(&escape(character.encode_utf8(&mut [0; 4]))),
        }
    }
    Regex::with_flags(&(source + r"\Z"), Flags::DOTALL)
}

/// The character class that follows a `[`, and the text after it.
fn class(text: &str) -> Option<(String, &str)> {
    let (negation, body) = text.strip_prefix('!').map_or(("", text), |body| ("^", body));
    let (end, _) = body.char_indices().skip(1).find(|&(_, c)| c == ']')?;
    let members = body[..end].split('-').map(escape).collect::<Vec<_>>().join("-");
    Some((format!("[{negation}{members}]"), &body[end + 1..]))
}
