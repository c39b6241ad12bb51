//! Mappings that keep their order, with the keys that YAML allows.

use std::hash::{Hash, Hasher};

use indexmap::{Equivalent, IndexMap};

use crate::{Scope, Text, Value};

/// As in Python, `1`, `1.0` and `true` are one key.
#[derive(Clone, Debug)]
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

    fn as_whole(&self) -> Option<i64> {
        match *self {
            Self::Bool(flag) => Some(flag.into()),
            Self::Int(number) => Some(number),
            Self::Float(bits) => {
                let number = f64::from_bits(bits);
                (number.fract() == 0.0 && number.abs() < i64::MAX as f64).then_some(number as i64)
            }
            Self::Null | Self::Text(_) => None,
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

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Null, Self::Null) => true,
            (Self::Float(a), Self::Float(b)) if a == b => true,
            _ => self.as_whole().is_some_and(|whole| other.as_whole() == Some(whole)),
        }
    }
}

impl Eq for Key {}

// Text hashes as `str` does, so that a map can be searched without allocating a key.
impl Hash for Key {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) => text.hash(state),
            Self::Float(bits) if self.as_whole().is_none() => bits.hash(state),
            _ => self.as_whole().hash(state),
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
