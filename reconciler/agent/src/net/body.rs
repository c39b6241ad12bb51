//! Encodes a request's body, byte for byte as Ansible does, since some servers check a signature of it.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;

use crate::args::python_text;
use crate::{Content, Context, Result, fail};

const IN_FORMS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~').remove(b' ');
const MIME_TYPES: [(&str, &str); 10] = [
    ("txt", "text/plain"),
    ("html", "text/html"),
    ("csv", "text/csv"),
    ("xml", "application/xml"),
    ("json", "application/json"),
    ("pdf", "application/pdf"),
    ("zip", "application/zip"),
    ("tar", "application/x-tar"),
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
];

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BodyFormat {
    #[default]
    Raw,
    Json,
    FormUrlencoded,
    FormMultipart,
}

impl BodyFormat {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Raw | Self::FormUrlencoded => "application/x-www-form-urlencoded",
            Self::FormMultipart => "multipart/form-data",
        }
    }
}

type FindFile<'a> = &'a dyn Fn(&str) -> Result<PathBuf>;

/// A multipart body adds its boundary to `content_type`.
pub fn encode(
    format: BodyFormat,
    value: &Value,
    file: FindFile,
    content_type: &mut String,
) -> Result<Content> {
    let text = match (format, value) {
        (BodyFormat::FormMultipart, _) => return multipart(value, file, content_type),
        (_, Value::String(text)) => text.clone(),
        (BodyFormat::Json, _) => json(value),
        (BodyFormat::FormUrlencoded, _) => form(value)?,
        (BodyFormat::Raw, _) => fail!("`body` must be text, unless a `body_format` says how to send it"),
    };
    Ok(Content::Bytes(text.into()))
}

fn json(value: &Value) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    match value {
        Value::Array(items) => format!("[{}]", joined(items.iter().map(json).collect())),
        Value::Object(fields) => {
            let entry =
                |(key, value): (&String, _)| format!("{}: {}", json(&key.as_str().into()), json(value));
            format!("{{{}}}", joined(fields.iter().map(entry).collect()))
        }
        plain => plain.to_string().encode_utf16().fold(String::new(), |mut text, unit| {
            match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() => text.push(byte.into()),
                _ => drop(write!(text, "\\u{unit:04x}")),
            }
            text
        }),
    }
}

fn form(value: &Value) -> Result<String> {
    let pair = |item: &Value| match item.as_array().map(Vec::as_slice) {
        Some([name, value]) => Some((python_text(name), value.clone())),
        _ => None,
    };
    let pairs: Option<Vec<_>> = match value {
        Value::Object(fields) => Some(fields.clone().into_iter().collect()),
        other => other.as_array().and_then(|items| items.iter().map(pair).collect()),
    };
    let Some(pairs) = pairs else { fail!("a form's `body` must be a mapping or a list of pairs") };
    let escaped = |text: &str| utf8_percent_encode(text, IN_FORMS).to_string().replace(' ', "+");
    let mut fields = Vec::new();
    for (name, value) in &pairs {
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let values = values.iter().filter(|value| !value.is_null());
        fields.extend(values.map(|value| format!("{}={}", escaped(name), escaped(&python_text(value)))));
    }
    Ok(fields.join("&"))
}

fn multipart(value: &Value, file: FindFile, content_type: &mut String) -> Result<Content> {
    let Some(fields) = value.as_object() else { fail!("a multipart `body` must be a mapping") };
    let random = getrandom::u64().context(|| "can't make a boundary".to_owned())?;
    let boundary = format!("==============={:019}==", random >> 1);
    *content_type += &format!("; boundary=\"{boundary}\"");
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_by_key(|(name, _)| *name);
    let mut parts = Vec::new();
    for (name, value) in fields {
        let (head, content) = part(name, value, file)?;
        let bytes = |text: String| Content::Bytes(text.into());
        parts.extend([bytes(format!("--{boundary}\r\n{head}\r\n\r\n")), content, bytes("\r\n".to_owned())]);
    }
    parts.push(Content::Bytes(format!("--{boundary}--\r\n").into()));
    Ok(Content::Joined(parts))
}

/// A field's headers and its content.
fn part(name: &str, value: &Value, file: FindFile) -> Result<(String, Content)> {
    let quoted = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let option = |key: &str| value.get(key).map(python_text).filter(|text| !text.is_empty());
    let filename = option("filename");
    let path = filename.as_deref().map(Path::new);
    let guessed =
        MIME_TYPES.iter().find(|(ending, _)| path.and_then(Path::extension).is_some_and(|it| it == *ending));
    let plain = if value.is_object() { "application/octet-stream" } else { "text/plain" };
    let kind = option("mime_type").unwrap_or_else(|| guessed.map_or(plain, |it| it.1).to_owned());
    let mut head = format!(
        "Content-Type: {}\r\nContent-Disposition: form-data; name=\"{}\"",
        quoted(&kind),
        quoted(name)
    );
    head.extend(
        path.and_then(Path::file_name)
            .map(|name| format!("; filename=\"{}\"", quoted(&name.to_string_lossy()))),
    );
    let path = match (option("content"), &filename) {
        _ if !value.is_object() => return Ok((head, Content::Bytes(python_text(value).into()))),
        (Some(text), _) => return Ok((head, Content::Bytes(text.into()))),
        (None, Some(filename)) => file(filename)?,
        (None, None) => fail!("the field `{name}` needs a `filename` or a `content`"),
    };
    match option("multipart_encoding").as_deref() {
        Some("7or8bit") => Ok((head, Content::File(path))),
        None | Some("base64") => {
            let bytes = std::fs::read(&path).cannot("read", &path)?;
            let lines: String = bytes.chunks(57).map(|line| BASE64_STANDARD.encode(line) + "\r\n").collect();
            Ok((format!("Content-Transfer-Encoding: base64\r\n{head}"), Content::Bytes(lines.into())))
        }
        Some(other) => fail!("`multipart_encoding` is base64 or 7or8bit, not {other}"),
    }
}
