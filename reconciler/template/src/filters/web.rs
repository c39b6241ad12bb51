//! Filters for HTML and URLs.

use moorline_pyregex::Regex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::patterns::compiled;
use crate::{
    Result,
    args::Args,
    builtins::Table,
    error::failed,
    methods::{dict::from_pairs, text::bytes_of},
    py::Py,
    url::Url,
};

pub const FILTERS: Table = &[
    ("e", |text, _| Ok(escape(&text.text()?).into())),
    ("escape", |text, _| Ok(escape(&text.text()?).into())),
    ("forceescape", |text, _| Ok(escape(&text.text()?).into())),
    ("safe", |text, _| Ok(text.text()?.into())),
    ("striptags", strip_tags),
    ("urldecode", |text, _| {
        Ok((*percent_decode_str(&text.str()?.replace('+', " ")).decode_utf8_lossy()).into())
    }),
    ("urlencode", url_encode),
    ("urlize", urlize),
    ("urlsplit", url_split),
    ("xmlattr", xml_attributes),
];

fn escape(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
    entities.iter().fold(text.to_owned(), |text, (c, entity)| text.replace(*c, entity))
}

/// `text` with each match that `replacement` has an answer for replaced.
pub fn rewritten(
    pattern: &Regex,
    text: &str,
    replacement: impl Fn(&str) -> Option<String>,
) -> Result<String> {
    let (mut out, mut end) = (String::new(), 0);
    for found in pattern.find_iter(text) {
        let found = found?;
        if let Some(new) = replacement(found.as_str()) {
            out += &text[end..found.range().start];
            out += &new;
            end = found.range().end;
        }
    }
    Ok(out + &text[end..])
}

fn strip_tags(html: &Py, _: &Args) -> Result<Py> {
    const NAMED: [(&str, char); 6] =
        [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("nbsp", '\u{a0}')];
    let (text, _) = compiled(r"(?s)<!--.*?-->|<.*?>")?.sub("", &html.text()?, 0)?;
    let character = |entity: &str| {
        let name = entity.trim_matches(['&', ';']).to_lowercase();
        let code = match name.strip_prefix("#x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok(),
            None => name.strip_prefix('#').and_then(|digits| digits.parse().ok()),
        };
        let named = || NAMED.iter().find(|(known, _)| *known == name).map(|(_, c)| *c);
        code.and_then(char::from_u32).or_else(named).map(String::from)
    };
    Ok(rewritten(&*compiled(r"&#?\w+;")?, &text.split_whitespace().collect::<Vec<_>>().join(" "), character)?
        .into())
}

fn xml_attributes(attributes: &Py, args: &Args) -> Result<Py> {
    let mut out = String::new();
    for (name, value) in attributes.dict()?.fields()?.iter().filter(|(_, value)| !matches!(value, Py::None)) {
        let name = name.to_string();
        if name.contains(|c: char| c.is_whitespace() || "/>=".contains(c)) {
            return Err(failed!("'{name}' cannot be the name of an attribute"));
        }
        out += &format!(" {}=\"{}\"", escape(&name), escape(&value.text()?));
    }
    Ok(if args.bind(["autospace"])?[0].flag_or(true)? { &out } else { out.trim_start() }.into())
}

fn urlize(text: &Py, args: &Args) -> Result<Py> {
    let [limit, nofollow, target, rel] = args.bind(["trim_url_limit", "nofollow", "target", "rel"])?;
    let mut relations: Vec<_> = rel.str_or("")?.split_whitespace().chain(["noopener"]).collect();
    relations.extend(nofollow.flag_or(false)?.then_some("nofollow"));
    relations.sort_unstable();
    relations.dedup();
    let target = target.optional_str()?.map(|target| format!(" target=\"{}\"", escape(target)));
    let attributes = format!(" rel=\"{}\"{}", escape(&relations.join(" ")), target.unwrap_or_default());
    let limit = limit.size_or(i64::MAX)?;
    let link = |address: &str| {
        let scheme = match address {
            _ if address.starts_with("www.") => "https://",
            _ if address.contains("://") => "",
            _ => return Some(format!("<a href=\"mailto:{address}\">{address}</a>")),
        };
        let label = address.char_indices().nth(limit).map(|(end, _)| format!("{}...", &address[..end]));
        Some(format!("<a href=\"{scheme}{address}\"{attributes}>{}</a>", label.as_deref().unwrap_or(address)))
    };
    let addresses = compiled(r"\b(?:https?://|www\.)(?:(?!&gt;)\S)*[\w/=]|[\w.+-]+@\w[\w.-]*\.\w+")?;
    Ok(rewritten(&addresses, &escape(&text.text()?), link)?.into())
}

fn url_encode(value: &Py, _: &Args) -> Result<Py> {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
    let encoded = |part: &Py| bytes_of(part).map(|bytes| percent_encode(&bytes, RESERVED).to_string());
    let pairs = match value {
        Py::Dict(_) => crate::methods::dict::pairs(&from_pairs(value)?),
        Py::List(pairs) => pairs.items()?.to_vec(),
        _ => return Ok(encoded(value)?.replace("%2F", "/").into()),
    };
    let field = |pair: &Py| match &pair.items()?[..] {
        [name, value] => Ok(format!("{}={}", encoded(name)?, encoded(value)?)),
        _ => Err(failed!("each item must be a name and a value")),
    };
    Ok(pairs.iter().map(field).collect::<Result<Vec<_>>>()?.join("&").replace("%20", "+").into())
}

fn url_split(url: &Py, args: &Args) -> Result<Py> {
    let url = Url::split(url.str()?);
    let (account, server) =
        url.netloc.rsplit_once('@').map_or((None, url.netloc), |(account, rest)| (Some(account), rest));
    let (host, port) = match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, rest)) => (host, rest.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    };
    let port = Some(port).filter(|port| !port.is_empty()).map(str::parse::<u16>).transpose();
    let parts = Py::record([
        ("fragment", url.fragment.into()),
        ("hostname", (!host.is_empty()).then(|| host.to_lowercase()).into()),
        ("netloc", url.netloc.into()),
        (
            "password",
            account.and_then(|account| account.split_once(':')).map(|(_, password)| password).into(),
        ),
        ("path", url.path.into()),
        ("port", port.map_err(|_| failed!("the port is not a number up to 65535"))?.map(i64::from).into()),
        ("query", url.query.into()),
        ("scheme", url.scheme.into()),
        ("username", account.and_then(|account| account.split(':').next()).into()),
    ]);
    match args.bind(["query"])?[0].str_or("")? {
        "" => Ok(parts),
        part => parts.dict()?.get(&part.into()).ok_or_else(|| failed!("a URL has no part named `{part}`")),
    }
}
