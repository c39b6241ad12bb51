//! The one data type of variables, arguments, facts and results. Cloning is cheap.

use std::{fmt, sync::Arc};

use num_bigint::BigInt;

use crate::{Map, Marked, Marks, Origin, Template, Unknown};

pub type Text = Arc<str>;

/// A render turns any value into plain data: the variants from `Null` to `Map`, or a lone `Omit`.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// An integer that does not fit `Int`.
    Big(Arc<BigInt>),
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

    /// An integer of any size, from digits that may have a sign.
    pub fn integer(digits: &str, radix: u32) -> Option<Self> {
        crate::filters::numbers::parse_integer(digits, radix).map(Self::from)
    }

    pub fn with_marks(self, marks: Marks) -> Self {
        if marks.is_empty() { self } else { Self::Marked(Arc::new(Marked { value: self, marks })) }
    }

    /// The marks around it, and not those of its parts.
    pub fn marks(&self) -> Marks {
        match self {
            Self::Marked(marked) => marked.marks | marked.value.marks(),
            _ => Marks::empty(),
        }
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

    /// The value without the marks around it.
    pub fn unmarked(&self) -> &Self {
        match self {
            Self::Marked(marked) => marked.value.unmarked(),
            other => other,
        }
    }

    /// The name of the type in Python, as messages and `type_debug` give it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::Big(_) => "int",
            Self::Float(_) => "float",
            Self::Text(_) | Self::Template(_) | Self::Sealed(_) => "str",
            Self::Date(iso) if iso.contains('T') => "datetime",
            Self::Date(_) => "date",
            Self::List(_) => "list",
            Self::Map(_) | Self::Scope(_) => "dict",
            Self::Omit => "omit",
            Self::Unknown(_) => "unknown",
            Self::Marked(marked) => marked.value.type_name(),
        }
    }

    /// The value as a boolean keyword or parameter: `yes`, `"off"`, `1` and so on. `None` if it is none.
    pub fn to_bool(&self) -> Option<bool> {
        match self.unmarked() {
            Self::Bool(flag) => Some(*flag),
            Self::Int(0) | Self::Float(0.0) => Some(false),
            Self::Int(1) | Self::Float(1.0) => Some(true),
            Self::Text(text) => match text.trim().to_lowercase().as_str() {
                "y" | "yes" | "on" | "1" | "true" | "t" => Some(true),
                "n" | "no" | "off" | "0" | "false" | "f" => Some(false),
                _ => None,
            },
            _ => None,
        }
    }

    /// Python's truth of rendered data: all but null, false, zero and what is empty.
    pub fn is_truthy(&self) -> bool {
        match self.unmarked() {
            Self::Null | Self::Bool(false) | Self::Int(0) | Self::Float(0.0) => false,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(map) => !map.is_empty(),
            _ => true,
        }
    }
}

/// The same data of the same types. Marks and the order of keys do not count.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self.unmarked(), other.unmarked()) {
            (Self::Null, Self::Null) | (Self::Omit, Self::Omit) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Big(a), Self::Big(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Text(a), Self::Text(b)) | (Self::Date(a), Self::Date(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Template(a), Self::Template(b)) => a.source() == b.source(),
            (Self::Unknown(a), Self::Unknown(b)) => a == b,
            (Self::Sealed(a), Self::Sealed(b)) => a.ciphertext() == b.ciphertext(),
            (Self::Scope(a), Self::Scope(b)) => Arc::ptr_eq(a, b),
            _ => false,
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
    BigInt => |number: BigInt| i64::try_from(&number).map_or_else(|_| Value::Big(Arc::new(number)), Value::Int),
    Text => Value::Text,
    usize => |count| Value::Int(i64::try_from(count).unwrap_or(i64::MAX)),
    &str => |text| Value::Text(Text::from(text)),
    String => |text| Value::Text(Text::from(text)),
    Vec<Value> => |items| Value::List(Arc::new(items)),
    Map => |map| Value::Map(Arc::new(map)),
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}
