//! Shell wildcards, as Python's `fnmatch` reads them.

pub use glob::Pattern as Wildcard;

pub fn has_wildcards(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// `**` is `*`, and a `[` that opens no set is itself.
pub fn wildcard(source: &str) -> Wildcard {
    let (mut pattern, mut rest) = (String::new(), source);
    while let Some(first) = rest.chars().next() {
        let (piece, after) = rest.split_at(set_length(rest).unwrap_or(first.len_utf8()));
        match piece {
            "*" if after.starts_with('*') => {}
            "[" => pattern.push_str("[[]"),
            _ => pattern.push_str(piece),
        }
        rest = after;
    }
    Wildcard::new(&pattern).unwrap_or_default()
}

/// Of a set such as `[!a-z]` at the start of `text`. Its first member may be a `]`.
fn set_length(text: &str) -> Option<usize> {
    let members = text.strip_prefix("[!").or_else(|| text.strip_prefix('['))?;
    let (end, _) = members.char_indices().skip(1).find(|&(_, character)| character == ']')?;
    Some(text.len() - members.len() + end + 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn matches_as_fnmatch_does() {
        let cases = [
            ("a**z", "a/b/z", true),
            ("web[1-3]?", "web2é", true),
            ("web[!1-3]", "web2", false),
            ("[]a]", "]", true),
            ("[ab]x[", "bx[", true),
            ("[!]", "[!]", true),
            ("[*]*", "a", false),
        ];
        for (pattern, text, expected) in cases {
            assert_eq!(super::wildcard(pattern).matches(text), expected, "{pattern} on {text}");
        }
    }
}
