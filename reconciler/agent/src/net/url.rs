//! URLs as people type them.

use std::fmt;

use iri_string::types::{UriAbsoluteStr, UriReferenceStr};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use ureq::http::Uri;

use crate::{Context, Failure, Result, fail};

const FORBIDDEN: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// Displays without its user and password.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Url {
    pub scheme: String,
    authority: String,
    /// The path and the query.
    pub target: String,
    pub credentials: Option<(String, String)>,
}

pub fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Url {
    pub fn parse(text: &str) -> Result<Self> {
        let text =
            utf8_percent_encode(text.trim().split('#').next().unwrap_or_default(), FORBIDDEN).to_string();
        let Some((scheme, rest)) = text.split_once("://") else {
            fail!("a URL must start with http://, https:// or file://")
        };
        let scheme = scheme.to_ascii_lowercase();
        if !matches!(scheme.as_str(), "http" | "https" | "file") {
            let message = format!("{scheme}:// is not supported; http://, https:// and file:// are");
            return Err(if scheme == "ftp" {
                Failure::beyond_native(message)
            } else {
                Failure::new(message)
            });
        }
        let (authority, target) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (login, authority) = authority.rsplit_once('@').map_or((None, authority), |(a, b)| (Some(a), b));
        let credentials = login.map(|login| login.split_once(':').unwrap_or((login, "")));
        let credentials = credentials.map(|(user, password)| (decode(user), decode(password)));
        Ok(Self { scheme, authority: authority.to_owned(), target: target.to_owned(), credentials })
    }

    /// Where a `Location` header leads. It may not lead to a file on this host.
    pub fn join(&self, location: &str) -> Result<Self> {
        let absolute = location.split_once("://").is_some_and(|(scheme, _)| !scheme.contains(['/', '?']));
        let next = if absolute {
            Self::parse(location)?
        } else {
            let encode = |text: &str| {
                utf8_percent_encode(text, FORBIDDEN).to_string().replace('[', "%5B").replace(']', "%5D")
            };
            let base = format!("{}://{}{}", self.scheme, self.authority, encode(&self.target));
            let base =
                UriAbsoluteStr::new(&base).context(|| format!("can't follow a redirect from {self}"))?;
            let location = encode(location);
            let reference = UriReferenceStr::new(&location).context(|| format!("{self} redirects badly"))?;
            Self::parse(&reference.resolve_against(base).to_string())?
        };
        if next.scheme == "file" {
            fail!("{self} redirects to a local file");
        }
        Ok(next)
    }

    pub fn host(&self) -> &str {
        self.authority
            .rsplit_once(':')
            .filter(|(_, port)| !port.ends_with(']'))
            .map_or(&self.authority, |it| it.0)
    }

    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// The last part of the path, as it is written there.
    pub fn file_name(&self) -> &str {
        self.path()
            .rsplit('/')
            .next()
            .filter(|name| !matches!(*name, "" | "." | ".."))
            .unwrap_or("index.html")
    }

    /// Whether what was meant for this URL's server may go to that of `other`.
    pub fn trusts(&self, other: &Self) -> bool {
        self.host().eq_ignore_ascii_case(other.host()) && (self.scheme == "http" || other.scheme == "https")
    }

    /// Whether a `no_proxy` list names the server, or a domain that it is in.
    pub fn is_listed_in(&self, list: &str) -> bool {
        let names = [self.host().trim_matches(['[', ']']), &self.authority]
            .map(|name| format!(".{name}").to_lowercase());
        let entries =
            list.split(',').map(|entry| entry.trim().trim_start_matches('.')).filter(|it| !it.is_empty());
        list.trim() == "*"
            || entries
                .into_iter()
                .any(|entry| names.iter().any(|name| name.ends_with(&format!(".{}", entry.to_lowercase()))))
    }

    pub(super) fn uri(&self) -> Result<Uri> {
        self.to_string().parse().context(|| format!("{self} is not a valid URL"))
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.authority, self.target)
    }
}

#[cfg(test)]
mod tests {
    use super::Url;

    #[test]
    fn redirects_keep_secrets_and_files_to_themselves() {
        let base = Url::parse("https://me:p%40w@a.test/x/y?q[]=1").unwrap();
        assert_eq!(base.credentials, Some(("me".into(), "p@w".into())));
        let cases = [
            ("../z y", "https://a.test/z%20y", true),
            ("/to?u=http://b.test", "https://a.test/to?u=http://b.test", true),
            ("//b.test/", "https://b.test/", false),
            ("http://a.test/", "http://a.test/", false),
        ];
        for (location, expected, trusted) in cases {
            let next = base.join(location).unwrap();
            assert_eq!((next.to_string().as_str(), base.trusts(&next)), (expected, trusted));
        }
        assert!(base.join("file:///etc/shadow").is_err());
    }

    #[test]
    fn no_proxy_names_whole_labels() {
        let url = Url::parse("http://www.a.test:81/").unwrap();
        for (list, listed) in
            [("*", true), ("x, .a.test", true), ("A.test:81", true), ("w.a.test", false), ("", false)]
        {
            assert_eq!(url.is_listed_in(list), listed, "{list}");
        }
    }
}
