//! The deserializers that turn whatever was typed into the type that a module asks for.

use moorline_protocol::Fields;
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeSeed, Deserializer, Error as _, IntoDeserializer, MapAccess, Visitor};
use serde::forward_to_deserialize_any;
use serde_json::Value;

use super::names::is_group;
use super::{Error, path, suggestion};
use crate::{Host, files, program};

/// A module's arguments, or a group of them.
#[derive(Clone, Copy)]
pub(super) struct Parameters<'a> {
    pub given: &'a Fields,
    pub host: &'a Host,
}

impl<'de> Deserializer<'de> for Parameters<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("arguments must be a struct with named fields, and no flattened ones"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_map(GivenFields { parameters: self, fields: fields.iter(), current: "" })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

struct GivenFields<'a> {
    parameters: Parameters<'a>,
    fields: std::slice::Iter<'static, &'static str>,
    current: &'static str,
}

impl<'de> MapAccess<'de> for GivenFields<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        let given = |name: &str| self.parameters.given.get(name).is_some_and(|value| !value.is_null());
        let Some(name) = self.fields.find(|name| is_group(name) || given(name)) else { return Ok(None) };
        self.current = name;
        seed.deserialize(name.into_deserializer()).map(Some)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        match self.parameters.given.get(self.current) {
            Some(value) => seed
                .deserialize(Lenient { value, host: self.parameters.host })
                .map_err(|error| Error::custom(format!("`{}`: {error}", self.current))),
            None => seed.deserialize(self.parameters),
        }
    }
}

/// One value.
#[derive(Clone, Copy)]
pub(super) struct Lenient<'a> {
    pub value: &'a Value,
    pub host: &'a Host,
}

impl Lenient<'_> {
    fn is_not(self, wanted: &str) -> Error {
        Error::custom(format!("{} is not {wanted}", python_repr(self.value)))
    }

    fn number(self) -> Option<f64> {
        match self.value {
            Value::Bool(flag) => Some(f64::from(*flag)),
            Value::String(text) => text.trim().parse().ok(),
            other => other.as_f64(),
        }
    }

    fn mapping(self) -> Result<Fields, Error> {
        let pair = |word: &str| {
            let (key, value) = word.trim_end_matches(',').split_once('=')?;
            Some((key.to_owned(), Value::from(value)))
        };
        let fields = match self.value {
            Value::Object(fields) => Some(fields.clone()),
            Value::String(text) if text.starts_with('{') => serde_json::from_str(text).ok(),
            Value::String(text) => program::split_words(text)
                .ok()
                .and_then(|words| words.iter().map(|word| pair(word)).collect()),
            _ => None,
        };
        fields.ok_or_else(|| self.is_not("a mapping"))
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let whole = || self.number().filter(|number| number.fract() == 0.0).map(|number| number as i64);
            let integer = self.value.as_i64().or_else(whole);
            visitor.visit_i64(integer.ok_or_else(|| self.is_not("a whole number"))?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Lenient<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.value.clone().deserialize_any(visitor).map_err(Error::custom)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(truth(&python_text(self.value)).ok_or_else(|| self.is_not("true or false"))?)
    }

    integers! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(self.number().ok_or_else(|| self.is_not("a number"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_string(visitor)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_string(python_text(self.value))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Error> {
        if name != path::TYPE_NAME {
            return visitor.visit_newtype_struct(self);
        }
        let path = self.host.path(&python_text(self.value));
        visitor.visit_newtype_struct(files::text(&path).into_deserializer())
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items: Vec<Value> = match self.value {
            Value::Array(items) => items.clone(),
            Value::Object(_) => return Err(self.is_not("a list")),
            Value::String(text) if text.is_empty() => Vec::new(),
            scalar => python_text(scalar).split(',').map(Value::from).collect(),
        };
        visitor.visit_seq(SeqDeserializer::new(items.iter().map(|value| Lenient { value, ..self })))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let fields = self.mapping()?;
        let entries = fields.iter().map(|(key, value)| (key.as_str(), Lenient { value, ..self }));
        visitor.visit_map(MapDeserializer::new(entries))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let given = self.mapping()?;
        if let Some(key) = given.keys().find(|key| !fields.contains(&key.as_str())) {
            return Err(Error::custom(format!("there is no option `{key}`{}", suggestion(key, fields))));
        }
        Parameters { given: &given, host: self.host }.deserialize_struct(name, fields, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let text = python_text(self.value);
        // YAML reads a bare `yes` as a boolean, though the choice is the word.
        let word = choices
            .iter()
            .find(|choice| matches!(text.as_str(), "True" | "False") && truth(choice) == truth(&text));
        visitor.visit_enum(word.map_or(text.as_str(), |word| word).into_deserializer())
    }

    forward_to_deserialize_any! { f32 char bytes byte_buf unit unit_struct tuple tuple_struct identifier ignored_any }
}

impl IntoDeserializer<'_, Error> for Lenient<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

fn truth(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "y" | "yes" | "on" | "1" | "1.0" | "true" | "t" => Some(true),
        "n" | "no" | "off" | "0" | "0.0" | "false" | "f" => Some(false),
        _ => None,
    }
}

/// The text that Ansible makes of a value where a module wants a string.
pub fn python_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => python_repr(other),
    }
}

fn python_repr(value: &Value) -> String {
    match value {
        Value::Null => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", items.iter().map(python_repr).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let entry = |(key, value): (&String, _)| format!("{}: {}", quoted(key), python_repr(value));
            format!("{{{}}}", fields.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
    }
}

fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r").replace('\t', r"\t");
    if text.contains('\'') && !text.contains('"') {
        format!("\"{escaped}\"")
    } else {
        format!("'{}'", escaped.replace('\'', r"\'"))
    }
}
