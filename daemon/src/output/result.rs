//! A result as JSON.

use std::io;

use moorline_engine::Outcome;
use moorline_template::{Map, Value};
use serde::Serialize;
use serde_json::ser::{Formatter, PrettyFormatter, Serializer};

/// Other output says these already.
const IMPLIED: [&str; 4] = ["failed", "skipped", "exception", "warnings"];

/// On one line, with a space after each comma and colon.
struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + io::Write>(&mut self, writer: &mut W, is_first: bool) -> io::Result<()> {
        writer.write_all(if is_first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + io::Write>(&mut self, writer: &mut W, is_first: bool) -> io::Result<()> {
        self.begin_array_value(writer, is_first)
    }

    fn begin_object_value<W: ?Sized + io::Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }
}

pub fn json(map: Map, is_indented: bool) -> String {
    let (mut value, mut text) = (Value::from(map).to_json(), Vec::new());
    value.sort_all_objects();
    // Writing JSON values to memory can't fail.
    _ = if is_indented {
        value.serialize(&mut Serializer::with_formatter(&mut text, PrettyFormatter::with_indent(b"    ")))
    } else {
        value.serialize(&mut Serializer::with_formatter(&mut text, Spaced))
    };
    String::from_utf8_lossy(&text).into_owned()
}

/// What is shown of a result. For `debug`, that is only what was asked for.
pub fn shown(outcome: &Outcome, module: &str) -> Map {
    let mut result = Map::clone(&outcome.result);
    let is_debug = module.rsplit('.').next() == Some("debug");
    let has_message = result.contains_key("msg");
    result.retain(|name, _| {
        let name = name.as_str().unwrap_or_default();
        let is_aside = is_debug
            && (name == "changed" || name.ends_with("_when_result") || (has_message && name != "msg"));
        !IMPLIED.contains(&name) && !is_aside
    });
    result
}
