//! OpenSSH's patterns: `*` and `?`, in lists where `!` excludes.

pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut p, mut t) = (0, 0);
    // Only the latest `*` ever needs to take more.
    let mut star = None;
    while t < text.len() {
        match (pattern.get(p), star) {
            (Some(b'*'), _) => (p, star) = (p + 1, Some((p + 1, t))),
            (Some(&byte), _) if byte == b'?' || byte == text[t] => (p, t) = (p + 1, t + 1),
            (_, Some((after, from))) => (p, t, star) = (after, from + 1, Some((after, from + 1))),
            (_, None) => return false,
        }
    }
    pattern[p..].iter().all(|&byte| byte == b'*')
}

/// Whether some pattern matches and no excluding one does.
pub(crate) fn list_matches<'a>(patterns: impl IntoIterator<Item = &'a str>, text: &str) -> bool {
    let mut found = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(excluded) if matches(excluded, text) => return false,
            Some(_) => {}
            None => found |= matches(pattern, text),
        }
    }
    found
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists() {
        let cases = [
            ("web?", "web1", true),
            ("web?", "web12", false),
            ("*.a.*c", "x.a.b.a.cc", true),
            ("*", "", true),
            ("web*,!web2", "web2", false),
            ("!web2", "web1", false),
            ("[db]:*", "[db]:2222", true),
        ];
        for (list, text, expected) in cases {
            assert_eq!(super::list_matches(list.split(','), text), expected, "{list} on {text}");
        }
    }
}
