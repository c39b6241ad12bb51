//! Values to and from JSON.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Key, Map, Value};

impl Value {
    /// The data as it stands: a template gives its source, and a vault value its ciphertext.
    pub fn to_json(&self) -> serde_json::Value {
        // Every key is written as text, so this does not fail.
        serde_json::to_value(self).unwrap_or_default()
    }

    /// Plain data: no text in it is ever templated.
    pub fn from_json(json: serde_json::Value) -> Self {
        json.into()
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => flag.into(),
            Json::Number(number) => {
                let whole = number.as_i128().map(num_bigint::BigInt::from);
                whole.map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Self::from)
            }
            Json::String(text) => text.into(),
            Json::Array(items) => items.into_iter().collect(),
            Json::Object(fields) => {
                fields.into_iter().map(|(key, value)| (Key::from(key), value.into())).collect::<Map>().into()
            }
        }
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => serializer.serialize_str(text),
            Self::Null => serializer.serialize_str("null"),
            Self::Bool(flag) => serializer.collect_str(flag),
            number => serializer.collect_str(number),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null | Self::Omit => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Int(number) => serializer.serialize_i64(*number),
            Self::Big(number) => match u64::try_from(&**number) {
                Ok(number) => serializer.serialize_u64(number),
                // Text keeps every digit, which a reader's float would not.
                Err(_) => serializer.collect_str(number),
            },
            Self::Float(number) => serializer.serialize_f64(*number),
            Self::Text(text) | Self::Date(text) => serializer.serialize_str(text),
            Self::List(items) => items.serialize(serializer),
            Self::Map(map) => map.serialize(serializer),
            Self::Marked(marked) => marked.value.serialize(serializer),
            Self::Sealed(sealed) => serializer.collect_map([("__ansible_vault", sealed.ciphertext())]),
            Self::Template(_) | Self::Unknown(_) | Self::Scope(_) => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::Value::deserialize(deserializer).map(Self::from)
    }
}
