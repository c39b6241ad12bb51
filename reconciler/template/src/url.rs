//! The parts of a URL, as written. A browser's parser would normalise them, and refuse a relative one.

pub struct Url<'a> {
    /// In lower case.
    pub scheme: String,
    pub netloc: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

impl<'a> Url<'a> {
    pub fn split(url: &'a str) -> Self {
        let is_scheme = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let url = url.trim_start().trim_end_matches(['\r', '\n']);
        let (rest, fragment) = url.split_once('#').unwrap_or((url, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (scheme, rest) = rest.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", rest));
        let (netloc, path) = rest
            .strip_prefix("//")
            .map_or(("", rest), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
        Self { scheme: scheme.to_lowercase(), netloc, path, query, fragment }
    }
}
