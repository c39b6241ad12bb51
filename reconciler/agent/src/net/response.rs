//! What a server answered.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use ureq::http::{self, HeaderMap, StatusCode};

use super::url::{Url, decode};
use crate::{Context, Failure, Result, fail};

/// The most that is read into memory.
const LARGEST_BODY: u64 = 16 << 20;

pub struct Response {
    /// After redirects.
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub cookies: Vec<Cookie>,
    body: Box<dyn Read>,
}

pub struct Cookie {
    pub name: String,
    pub value: String,
    pub(super) from: Url,
}

impl Response {
    pub(super) fn new(url: Url, answer: http::Response<ureq::Body>, decompress: bool) -> Self {
        let (http::response::Parts { status, headers, .. }, body) = answer.into_parts();
        let cookie = |header: &http::HeaderValue| {
            let (name, value) = header.to_str().ok()?.split(';').next()?.split_once('=')?;
            Some(Cookie { name: name.trim().to_owned(), value: value.trim().to_owned(), from: url.clone() })
        };
        let cookies = headers.get_all("set-cookie").iter().filter_map(cookie).collect();
        let packed =
            headers.get("content-encoding").is_some_and(|it| it.as_bytes().eq_ignore_ascii_case(b"gzip"));
        let body: Box<dyn Read> = match decompress && packed && body.content_length() != Some(0) {
            true if !matches!(status.as_u16(), 204 | 304) => {
                Box::new(MultiGzDecoder::new(body.into_reader()))
            }
            _ => Box::new(body.into_reader()),
        };
        Self { url, status: status.as_u16(), headers, cookies, body }
    }

    pub(super) fn of_file(url: Url) -> Result<Self> {
        let file = File::open(decode(url.path())).context(|| format!("can't read {url}"))?;
        Ok(Self { url, status: 200, headers: HeaderMap::new(), cookies: Vec::new(), body: Box::new(file) })
    }

    /// A header's values, joined by commas.
    pub fn header(&self, name: &str) -> Option<String> {
        let values: Vec<_> =
            self.headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes())).collect();
        (!values.is_empty()).then(|| values.join(", "))
    }

    /// A part of a header such as `text/plain; charset=utf-8`.
    pub fn parameter(&self, header: &str, name: &str) -> Option<String> {
        let header = self.header(header)?;
        let mut pairs = header.split(';').filter_map(|part| part.split_once('='));
        Some(
            pairs
                .find(|(key, _)| key.trim().eq_ignore_ascii_case(name))?
                .1
                .trim()
                .trim_matches('"')
                .to_owned(),
        )
    }

    /// The name that the server suggests, or else the URL's. It never holds a directory.
    pub fn file_name(&self) -> String {
        let given = self.parameter("content-disposition", "filename");
        let name = given.as_deref().and_then(|name| Path::new(name).file_name()?.to_str());
        name.unwrap_or(self.url.file_name()).to_owned()
    }

    /// In the form that playbooks search for.
    pub fn summary(&self) -> String {
        if self.status >= 300 {
            let reason = StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
            return format!("HTTP Error {}: {}", self.status, reason.unwrap_or_default());
        }
        format!("OK ({} bytes)", self.header("content-length").as_deref().unwrap_or("unknown"))
    }

    pub fn successful(self) -> Result<Self> {
        if self.status >= 300 {
            let failure = Failure::new(format!("the request to {} failed: {}", self.url, self.summary()));
            return Err(failure.with("status_code", self.status).with("response", self.summary()));
        }
        Ok(self)
    }

    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let read = (&mut self.body).take(LARGEST_BODY + 1).read_to_end(&mut bytes);
        if read.context(|| format!("can't read {}", self.url))? as u64 > LARGEST_BODY {
            fail!("{} has more than {} MiB; save it to a file", self.url, LARGEST_BODY >> 20);
        }
        Ok(bytes)
    }

    pub fn save(&mut self, path: &Path) -> Result<()> {
        self.save_in(&mut File::create(path).cannot("write", path)?)
    }

    pub fn save_in(&mut self, file: &mut File) -> Result<()> {
        let copied = io::copy(&mut BufReader::with_capacity(1 << 17, &mut self.body), file);
        copied.map(drop).context(|| format!("can't download {}", self.url))
    }
}
