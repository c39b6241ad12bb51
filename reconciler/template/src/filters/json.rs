//! JSON, laid out as Python's `json` does it.

use std::fmt::Write;

use indexmap::IndexMap;
use num_bigint::BigInt;
use serde_json::{Value as Json, value::RawValue};

use crate::{
    Key, Renderer, Result,
    args::Args,
    budget,
    builtins::Table,
    error::{failed, failure},
    py::{self, Fields, Py},
};

pub const FILTERS: Table = &[
    ("from_json", |text, _| parse(text.str()?).map_err(failure)),
    ("to_json", |value, args| Ok(Writer::new(args, None, false)?.finish(value)?.into())),
    ("to_nice_json", |value, args| Ok(Writer::new(args, Some(4), true)?.finish(value)?.into())),
    ("tojson", for_html),
];

fn parse(text: &str) -> serde_json::Result<Py> {
    // serde_json reads an integer that is past 64 bits as a float. Only text with a run of digits that long
    // is taken apart, level by level, until each number is seen as it was written.
    const SAFE_DIGITS: usize = 18;
    let json = serde_json::from_str(text)?;
    if text.split(|c: char| !c.is_ascii_digit()).all(|digits| digits.len() <= SAFE_DIGITS) {
        return Ok(imported(&json));
    }
    let part = |raw: &RawValue| budget::with_stack(|| parse(raw.get()));
    Ok(match json {
        Json::Array(_) => {
            serde_json::from_str::<Vec<_>>(text)?.into_iter().map(part).collect::<Result<_, _>>()?
        }
        Json::Object(_) => {
            let entries = serde_json::from_str::<IndexMap<String, _>>(text)?.into_iter();
            entries
                .map(|(key, raw)| Ok((key.into(), part(raw)?)))
                .collect::<serde_json::Result<Fields>>()?
                .into()
        }
        Json::Number(_) if let Some(whole) = super::numbers::parse_integer(text, 10) => whole.into(),
        other => imported(&other),
    })
}

pub fn imported(json: &Json) -> Py {
    match json {
        Json::Null => Py::None,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => {
            number.as_i128().map_or_else(|| number.as_f64().into(), |whole| BigInt::from(whole).into())
        }
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(imported).collect(),
        Json::Object(fields) => fields
            .iter()
            .map(|(key, value)| (key.as_str().into(), imported(value)))
            .collect::<Fields>()
            .into(),
    }
}

pub fn compact(value: &Py, renderer: &Renderer) -> Result<String> {
    let writer = Writer::new(&Args::new(Vec::new(), renderer), None, false)?;
    Writer { comma: ",".into(), colon: ":".into(), ..writer }.finish(value)
}

fn for_html(value: &Py, args: &Args) -> Result<Py> {
    let json = Writer::new(args, None, true)?.finish(value)?;
    Ok("<>&'".chars().fold(json, |json, c| json.replace(c, &format!("\\u{:04x}", u32::from(c)))).into())
}

struct Writer<'a> {
    out: String,
    indent: Option<String>,
    comma: String,
    colon: String,
    sorts_keys: bool,
    is_ascii: bool,
    allows_nan: bool,
    /// Present if vault values stay encrypted.
    vaults: Option<&'a Renderer>,
}

impl<'a> Writer<'a> {
    fn new(args: &Args<'a>, default_indent: Option<i64>, sorts_keys: bool) -> Result<Self> {
        let [indent, sorts, ascii, separators, nan, opens_vaults, ..] = args.bind([
            "indent",
            "sort_keys",
            "ensure_ascii",
            "separators",
            "allow_nan",
            "vault_to_text",
            "check_circular",
            "preprocess_unsafe",
            "skipkeys",
        ])?;
        let indent = match indent.value.cloned().unwrap_or(default_indent.into()) {
            Py::None => None,
            Py::Str(text) => Some(text.to_string()),
            width => Some(py::padded("", width.int()?.try_into().unwrap_or(0), ' ', '<')?),
        };
        let (comma, colon) = match separators.given().map(Py::checked_items).transpose()?.as_deref() {
            Some([comma, colon]) => (comma.str()?.into(), colon.str()?.into()),
            Some(_) => return Err(failed!("`separators` must be a pair")),
            None => (if indent.is_some() { "," } else { ", " }.into(), ": ".into()),
        };
        Ok(Self {
            out: String::new(),
            indent,
            comma,
            colon,
            sorts_keys: sorts.flag_or(sorts_keys)?,
            is_ascii: ascii.flag_or(true)?,
            allows_nan: nan.flag_or(true)?,
            vaults: (!opens_vaults.flag_or(true)?).then_some(args.renderer),
        })
    }

    fn finish(mut self, value: &Py) -> Result<String> {
        self.value(value, 0)?;
        Ok(self.out)
    }

    fn value(&mut self, value: &Py, depth: usize) -> Result<()> {
        match value.checked()? {
            Py::None => self.out += "null",
            Py::Bool(flag) => self.out += if *flag { "true" } else { "false" },
            Py::Float(number) if !number.is_finite() && !self.allows_nan => {
                return Err(failed!("JSON has no {number}"));
            }
            Py::Float(_) => self.out += &value.repr()?.replace("inf", "Infinity").replace("nan", "NaN"),
            Py::Int(_) | Py::Big(_) => self.out += &value.repr()?,
            Py::Str(text) if let Some(sealed) = self.vaults.and_then(|renderer| renderer.source_of(text)) => {
                self.members(
                    ['{', '}'],
                    [(Some("__ansible_vault".into()), sealed.ciphertext().into())],
                    depth,
                )?;
            }
            Py::Str(text) => self.text(text),
            Py::Bytes(_) => self.text(&value.printed()?),
            Py::Moment(moment) => self.text(&moment.iso()),
            Py::List(list) => {
                self.members(['[', ']'], list.items()?.iter().map(|item| (None, item.clone())), depth)?
            }
            Py::Dict(dict) => {
                let fields = dict.fields()?;
                let mut entries: Vec<_> =
                    fields.iter().map(|(key, value)| (Some(name(key)), value.clone())).collect();
                if self.sorts_keys {
                    entries.sort_by(|(a, _), (b, _)| a.cmp(b));
                }
                self.members(['{', '}'], entries, depth)?;
            }
            other => return Err(failed!("a '{}' cannot be written as JSON", other.type_name())),
        }
        budget::check_text(self.out.len())
    }

    fn members(
        &mut self,
        [open, close]: [char; 2],
        members: impl IntoIterator<Item = (Option<String>, Py)>,
        depth: usize,
    ) -> Result<()> {
        self.out.push(open);
        let mut is_empty = true;
        for (name, value) in members {
            if !std::mem::take(&mut is_empty) {
                self.out += &self.comma;
            }
            self.new_line(depth + 1);
            if let Some(name) = name {
                self.text(&name);
                self.out += &self.colon;
            }
            budget::nested(|| self.value(&value, depth + 1))?;
        }
        if !is_empty {
            self.new_line(depth);
        }
        self.out.push(close);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if let Some(indent) = &self.indent {
            self.out.push('\n');
            self.out.extend(std::iter::repeat_n(indent.as_str(), depth));
        }
    }

    fn text(&mut self, text: &str) {
        for c in Json::from(text).to_string().chars() {
            if c <= '~' || !self.is_ascii {
                self.out.push(c);
            } else {
                c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(self.out, "\\u{unit:04x}"));
            }
        }
    }
}

fn name(key: &Key) -> String {
    match key {
        Key::Null => "null".to_owned(),
        Key::Bool(flag) => flag.to_string(),
        other => other.to_string(),
    }
}
