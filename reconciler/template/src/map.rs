//! Mappings that keep their order, with the keys that YAML allows.

use std::hash::{Hash, Hasher};

use indexmap::{Equivalent, IndexMap};

use crate::{Scope, Text, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Null,
    Bool(bool),
    Int(i64),
    /// The bits of an `f64`.
    Float(u64),
    Text(Text),
}

impl Key {
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// `None` for a value that can't be a key, such as a list.
    pub fn from_value(value: &Value) -> Option<Self> {
        Some(match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Int(number) => Self::Int(*number),
            Value::Float(number) => Self::Float(number.to_bits()),
            Value::Text(text) | Value::Date(text) => Self::Text(text.clone()),
            Value::Big(number) => number.to_string().into(),
            Value::Template(template) => Self::Text(template.source().clone()),
            _ => return None,
        })
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(number) => Value::Int(*number),
            Self::Float(bits) => Value::Float(f64::from_bits(*bits)),
            Self::Text(text) => Value::Text(text.clone()),
        }
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.to_value().fmt(f)
    }
}

// Text hashes as `str` does, so that a map can be searched without allocating a key.
impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Null => 0.hash(state),
            Self::Bool(flag) => flag.hash(state),
            Self::Int(number) => number.hash(state),
            Self::Float(bits) => bits.hash(state),
            Self::Text(text) => text.hash(state),
        }
    }
}

impl Equivalent<Key> for str {
    fn equivalent(&self, key: &Key) -> bool {
        key.as_str() == Some(self)
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Key {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<Text> for Key {
    fn from(text: Text) -> Self {
        Self::Text(text)
    }
}

/// Search it with a `&str` or a `&Key`.
pub type Map = IndexMap<Key, Value>;

impl Scope for Map {
    fn get(&self, name: &str) -> Option<Value> {
        IndexMap::get(self, name).cloned()
    }

    fn names(&self) -> Vec<Text> {
        self.keys().map(|name| name.to_string().into()).collect()
    }
}
