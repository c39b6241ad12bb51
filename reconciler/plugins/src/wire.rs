//! The messages to and from the helper.

use std::path::Path;

use moorline_template::{Key, Map, Marks, Template, Value};
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::{Value as Json, json};

use crate::Need;

const MAX_MESSAGE_MIB: u64 = 128;
pub const MAX_MESSAGE_BYTES: u64 = MAX_MESSAGE_MIB << 20;

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Request<'a> {
    Find {
        kind: String,
        name: &'a str,
    },
    Call {
        kind: String,
        name: &'a str,
        arguments: Vec<Json>,
        options: Json,
    },
    Vars {
        name: &'a str,
        is_enabled: bool,
        folder: &'a Path,
        names: &'a [String],
        are_hosts: bool,
    },
    /// The plugin talks over the pipes at these paths.
    Action {
        incoming: String,
        outgoing: String,
        call: Json,
    },
}

/// The reply to a request, or a question that the helper needs answered first.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Message {
    Value(Json),
    Undefined(String),
    Failed(String),
    /// The variable at this path.
    Read(Vec<String>),
    /// The same, for a plugin that may not use it, so that one which does not render counts as missing.
    Peek(Vec<String>),
    /// The names of the variables under this path.
    Names(Vec<String>),
    /// The plugin is opening a vault.
    Secret(()),
    Need(Need),
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Value(Json),
    /// A mapping such as `hostvars`, whose entries are asked for one by one.
    Lazy(()),
    Missing(()),
    Failed(String),
}

pub fn parse(line: &str) -> Result<Message, String> {
    match line.len() as u64 {
        0 => Err("Python ended without an answer".to_owned()),
        MAX_MESSAGE_BYTES => Err(format!("its result is over {MAX_MESSAGE_MIB} MiB")),
        _ => serde_json::from_str(line).map_err(|error| format!("its result cannot be read: {error}")),
    }
}

/// Rendered data. What JSON has no form for is an object with one tag.
pub fn encode(value: &Value) -> Json {
    encode_given(value, Marks::UNTRUSTED)
}

/// A plugin may evaluate its arguments as expressions, if all that went into them is the repository's own.
pub fn encode_given(value: &Value, marks: Marks) -> Json {
    let entry = |(key, value): (&Key, _)| [encode(&key.to_value()), encode_given(value, marks)];
    match value {
        Value::Text(text) if !marks.contains(Marks::UNTRUSTED) && !Template::has_syntax(text) => {
            json!({"trusted": text})
        }
        Value::Float(number) if !number.is_finite() => json!({"float": number.to_string()}),
        Value::Big(number) => json!({"int": number.to_string()}),
        Value::Date(iso) => json!({"date": iso}),
        Value::List(items) => items.iter().map(|item| encode_given(item, marks)).collect(),
        Value::Map(map) => json!({"map": map.iter().map(entry).collect::<Vec<_>>()}),
        other => other.to_json(),
    }
}

pub fn mapping<'de, D: Deserializer<'de>>(from: D) -> Result<Map, D::Error> {
    let decoded = decode(&Json::deserialize(from)?);
    decoded.as_ref().and_then(Value::as_map).cloned().ok_or_else(|| D::Error::custom("expected a mapping"))
}

/// Text is a template only where a vars plugin vouches for it. `None` if it has a key that a variable cannot have.
pub fn decode(json: &Json) -> Option<Value> {
    let Json::Object(tagged) = json else {
        return json
            .as_array()
            .map_or_else(|| Some(json.clone().into()), |items| items.iter().map(decode).collect());
    };
    let entry = |pair: &Json| Some((Key::from_value(&decode(&pair[0])?)?, decode(&pair[1])?));
    match tagged.iter().next().map(|(tag, content)| (tag.as_str(), content))? {
        ("float", number) => number.as_str()?.parse().ok().map(Value::Float),
        ("int", digits) => Value::integer(digits.as_str()?, 10),
        ("template", source) => Some(Value::trusted(source.as_str()?, None)),
        ("date", iso) => Some(Value::Date(iso.as_str()?.into())),
        (_, pairs) => pairs.as_array()?.iter().map(entry).collect::<Option<Map>>().map(Value::from),
    }
}
