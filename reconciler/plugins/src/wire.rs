//! The messages to and from helper.py.

use moorline_template::{Key, Map, Value};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Request<'a> {
    Find { kind: String, name: &'a str },
    Call { kind: String, name: &'a str, arguments: Vec<Json>, options: Json },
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
    /// The names of the variables under this path.
    Names(Vec<String>),
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Value(Json),
    /// A mapping such as `hostvars`, whose entries are asked for one by one.
    Lazy(()),
    Missing(()),
}

/// Rendered data. What JSON has no form for is an object with one tag.
pub fn encode(value: &Value) -> Json {
    match value {
        Value::Float(number) if !number.is_finite() => json!({"float": number.to_string()}),
        Value::Big(number) => json!({"int": number.to_string()}),
        Value::Date(iso) => json!({"date": iso}),
        Value::List(items) => items.iter().map(encode).collect(),
        Value::Map(map) => {
            json!({"map": map.iter().map(|(key, value)| [encode(&key.to_value()), encode(value)]).collect::<Vec<_>>()})
        }
        other => other.to_json(),
    }
}

/// Plain data, in which no text is a template. `None` if it has a key that a variable cannot have.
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
        ("date", iso) => Some(Value::Date(iso.as_str()?.into())),
        (_, pairs) => pairs.as_array()?.iter().map(entry).collect::<Option<Map>>().map(Value::from),
    }
}
