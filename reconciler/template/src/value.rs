//! The one data type of variables, arguments, facts and results. Cloning is cheap.

use std::{fmt, sync::Arc};

use crate::{Key, Map, Marked, Marks, Origin, Template, Unknown};

pub type Text = Arc<str>;

/// A render turns any value into plain data: the variants from `Null` to `Map`, or a lone `Omit`.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// Never templated, whatever it holds.
    Text(Text),
    /// A YAML date or timestamp, in ISO 8601.
    Date(Text),
    List(Arc<Vec<Value>>),
    Map(Arc<Map>),
    /// Removes the key or item that holds it.
    Omit,
    Template(Arc<Template>),
    Marked(Arc<Marked>),
    Unknown(Arc<Unknown>),
    Sealed(Arc<dyn Sealed>),
    /// A lazy mapping whose templates read their variables from it, such as `hostvars[name]`.
    Scope(Arc<dyn Scope>),
}

/// Variables by name. What it returns is not rendered yet.
pub trait Scope: fmt::Debug + Send + Sync {
    fn get(&self, name: &str) -> Option<Value>;
    fn names(&self) -> Vec<Text>;
}

/// An encrypted value, opened only if a render reads it. That render is marked secret.
pub trait Sealed: fmt::Debug + Send + Sync {
    fn open(&self) -> Result<Value, String>;
    fn ciphertext(&self) -> &str;
}

impl Value {
    /// Text written by the repository's author, which is templated if it holds Jinja syntax.
    pub fn trusted(text: &str, origin: Option<&Origin>) -> Self {
        if Template::has_syntax(text) {
            Self::Template(Arc::new(Template::new(text, origin.cloned())))
        } else {
            text.into()
        }
    }

    pub fn with_marks(self, marks: Marks) -> Self {
        if marks.is_empty() { self } else { Self::Marked(Arc::new(Marked { value: self, marks })) }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) | Self::Date(text) => f.write_str(text),
            Self::Int(number) => write!(f, "{number}"),
            other => write!(f, "{other:?}"),
        }
    }
}

macro_rules! convert {
    ($($from:ty => $make:expr),* $(,)?) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                $make(value)
            }
        }
    )*};
}

convert! {
    bool => Value::Bool,
    i64 => Value::Int,
    f64 => Value::Float,
    Text => Value::Text,
    usize => |count| Value::Int(i64::try_from(count).unwrap_or(i64::MAX)),
    &str => |text| Value::Text(Text::from(text)),
    String => |text| Value::Text(Text::from(text)),
    Vec<Value> => |items| Value::List(Arc::new(items)),
    Map => |map| Value::Map(Arc::new(map)),
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => flag.into(),
            Json::Number(number) => {
                number.as_i64().map_or_else(|| number.as_f64().unwrap_or(f64::NAN).into(), Self::Int)
            }
            Json::String(text) => text.into(),
            Json::Array(items) => items.into_iter().collect(),
            Json::Object(fields) => {
                fields.into_iter().map(|(key, value)| (Key::from(key), value.into())).collect::<Map>().into()
            }
        }
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}
