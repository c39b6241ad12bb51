use crate::{Regex, escape};

/// Pattern, text, and what `re.sub(pattern, r"<\g<0>>", text)` gives in Python.
const MATCHES: &[(&str, &str, &str)] = &[
    (".*", "ab", "<ab><>"),
    ("x*", "axb", "<>a<x><>b<>"),
    ("|a", "aa", "<><a><><a><>"),
    ("a*?", "aa", "<><a><><a><>"),
    ("$", "a\n", "a<>\n<>"),
    ("$", "a\nb\n", "a\nb<>\n<>"),
    ("a$", "a\na", "a\n<a>"),
    ("a$\n", "a\na\n", "a\n<a\n>"),
    ("\\Z", "a\n", "a\n<>"),
    ("(?m)^", "a\nb\n", "<>a\n<>b\n<>"),
    ("(?m)$", "a\nb\n", "a<>\nb<>\n<>"),
    ("\\<a\\>", "<a>", "<<a>>"),
    ("[[]", "a[b", "a<[>b"),
    ("[a&&b]", "a&b", "<a><&><b>"),
    ("[[:alpha:]]", "a] b", "<a]> b"),
    ("[]a]", "a]", "<a><]>"),
    ("[^]a]", "a]b", "a]<b>"),
    ("[\\w-]+", "a-b c", "<a-b> <c>"),
    ("(?a)\\w+", "aé", "<a>é"),
    ("(?a)\\b", "aé b", "<>a<>é <>b<>"),
    ("\\b", "aé b", "<>aé<> <>b<>"),
    ("\\0", "a\0", "a<\0>"),
    ("\\101", "A", "<A>"),
    ("a{,2}", "aaa", "<aa><a><>"),
    ("a{", "a{", "<a{>"),
    ("{x}", "{x}", "<{x}>"),
    ("a{}", "a{}", "<a{}>"),
    ("(a)\\1", "aaa", "<aa>a"),
    ("(?P<n>a)(?P=n)(b)\\2", "aabb", "<aabb>"),
    ("(a)?(?(1)b|c)", "ab c", "<ab> <c>"),
    ("(?<=a)b(?!c)", "abc ab", "abc a<b>"),
    ("(?i)a(?-i:b)", "Ab AB", "<Ab> AB"),
    ("(?x) a b # c\n [ ]", "ab ", "<ab >"),
    ("(?s)a.b", "a\nb", "<a\nb>"),
    ("a++b", "aab", "<aab>"),
    ("a(?#note)+", "aa", "<aa>"),
    ("", "é", "<>é<>"),
    ("[^\\S\\n]+", "a \n", "a< >\n"),
    ("^#?\\s*Port\\b.*$", "#Port 22\n", "<#Port 22>\n"),
];

#[test]
fn matches_where_python_does() {
    for (pattern, text, want) in MATCHES {
        let (got, _) = Regex::new(pattern).expect(pattern).sub(r"<\g<0>>", text, 0).unwrap();
        assert_eq!(&got, want, "{pattern:?} on {text:?}");
    }
}

#[test]
fn refuses_what_python_does() {
    for pattern in ["(", ")", "[a", "*a", "a**", r"\q", r"\1", "a(?i)", "(?<n>a)", "[z-a]", r"[\w-a]", "\\"] {
        assert!(Regex::new(pattern).is_err(), "{pattern}");
    }
    for replacement in [r"\2", r"\g<x>", r"\q", "\\", r"\g1"] {
        assert!(Regex::new("(a)").unwrap().sub(replacement, "b", 0).is_err(), "{replacement}");
    }
    assert!(Regex::new(&"(".repeat(100_000)).is_err());
}

#[test]
fn expands_replacements() {
    let regex = Regex::new("(?P<k>a)(b)?").unwrap();
    assert_eq!(regex.sub(r"\g<k>\2\g<1>0\n\\\.$1\101", "a a", 1).unwrap(), ("aa0\n\\\\.$1A a".into(), 1));
}

#[test]
fn anchors_and_lists() {
    let regex = Regex::new("a|ab").unwrap();
    assert_eq!(regex.fullmatch("ab").unwrap().unwrap().as_str(), "ab");
    assert!(regex.match_start("ba").unwrap().is_none());
    assert!(Regex::new("(?=a)a").unwrap().match_start("ba").unwrap().is_none());
    let regex = Regex::new("(,)|;").unwrap();

    assert_eq!(regex.findall("a,b;c").unwrap(), [[","], [""]]);
    assert_eq!(escape("a.b-c d_é/"), r"a\.b\-c\ d_é/");
}
