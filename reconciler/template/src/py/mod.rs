//! Values inside a running template, which behave as Python's do.

mod access;
mod arithmetic;
mod compare;
mod dict;
mod export;
pub mod format;
mod list;
pub mod percent;
mod spec;
mod time;

use std::sync::Arc;

pub use access::position;
pub use compare::sorted;
pub use dict::{Dict, Fields};
pub use list::{List, ListKind};
use num_bigint::BigInt;
use num_traits::ToPrimitive;
pub use spec::padded;
pub use time::{Duration, Moment};

use crate::{ErrorKind, Key, RenderError, Result, Text, Value, args::Native, budget, error::failed};

#[derive(Clone, Debug, Default)]
pub enum Py {
    #[default]
    None,
    Bool(bool),
    Int(i64),
    /// An integer that does not fit `Int`.
    Big(Arc<BigInt>),
    Float(f64),
    Str(Text),
    Bytes(Arc<[u8]>),
    Moment(Arc<Moment>),
    Duration(Duration),
    List(Arc<List>),
    Dict(Arc<Dict>),
    Namespace(Arc<Dict>),
    /// Holds `items`, `pos` and `current`.
    Cycler(Arc<Dict>),
    Function(Arc<Function>),
    /// A loop, a macro or an imported file.
    Vm(Arc<minijinja::Value>),
    Omit,
    /// What an inline `if` without an `else` gives when it is false.
    Blank,
    /// An error that is raised only if the value is used. Undefined and unknown values are these.
    Failure(Arc<RenderError>),
}

/// A global function, or a method with its object.
#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    pub receiver: Py,
    pub run: Native,
}

impl Py {
    /// Data with no renderer behind it: a template in it is only text.
    pub fn plain(value: &Value) -> Self {
        match value.unmarked() {
            Value::Null => Self::None,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Int(number) => Self::Int(*number),
            Value::Big(number) => Self::Big(number.clone()),
            Value::Float(number) => Self::Float(*number),
            Value::Text(text) => Self::Str(text.clone()),
            Value::Date(iso) => Moment::from_iso(iso).map_or_else(|| Self::Str(iso.clone()), Self::from),
            Value::Omit => Self::Omit,
            Value::List(items) => budget::with_stack(|| items.iter().map(Self::plain).collect()),
            Value::Map(map) => budget::with_stack(|| {
                map.iter().map(|(key, value)| (key.clone(), Self::plain(value))).collect::<Fields>().into()
            }),
            other => other.to_string().into(),
        }
    }

    pub fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        List::new(ListKind::Tuple, items.into_iter().collect()).into()
    }

    pub fn record<const N: usize>(fields: [(&str, Self); N]) -> Self {
        fields.into_iter().map(|(name, value)| (Key::from(name), value)).collect::<Fields>().into()
    }

    /// The value as it goes into or comes out of a call. There Ansible copies a list or a dictionary that
    /// is written out in the template, so that a change to one no longer reaches the other.
    pub fn passed(&self) -> Result<Self> {
        match self {
            Self::List(list) if list.is_literal => budget::nested(|| {
                Ok(List::new(list.kind, list.items()?.iter().map(Self::passed).collect::<Result<_>>()?)
                    .into())
            }),
            Self::Dict(dict) if dict.is_literal => budget::nested(|| {
                let fields = dict.fields()?;
                let entries = fields.iter().map(|(key, value)| Ok((key.clone(), value.passed()?)));
                Ok(entries.collect::<Result<Fields>>()?.into())
            }),
            other => Ok(other.clone()),
        }
    }

    /// Raises the value if it is a failure.
    pub fn checked(&self) -> Result<&Self> {
        match self {
            Self::Failure(error) => Err(RenderError::clone(error)),
            other => Ok(other),
        }
    }

    pub fn is_undefined(&self) -> bool {
        matches!(self, Self::Failure(error) if error.kind == ErrorKind::Undefined)
    }

    pub fn is_true(&self) -> Result<bool> {
        Ok(match self.checked()? {
            Self::None | Self::Blank | Self::Bool(false) | Self::Int(0) | Self::Float(0.0) => false,
            Self::Str(text) => !text.is_empty(),
            Self::Bytes(bytes) => !bytes.is_empty(),
            Self::Duration(duration) => duration.micros != 0,
            Self::List(list) => list.len() > 0,
            Self::Dict(dict) => dict.len() > 0,
            _ => true,
        })
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::Big(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Bytes(_) => "bytes",
            Self::Moment(moment) if moment.is_date => "date",
            Self::Moment(_) => "datetime",
            Self::Duration(_) => "timedelta",
            Self::List(list) => list.kind.name(),
            Self::Dict(_) => "dict",
            Self::Namespace(_) => "Namespace",
            Self::Cycler(_) => "Cycler",
            Self::Function(_) => "function",
            Self::Vm(_) => "object",
            Self::Omit => "_OmitType",
            Self::Blank => "Undefined",
            Self::Failure(_) => "UndefinedMarker",
        }
    }

    /// The error for a value that is not what is `wanted`.
    pub fn mismatch(&self, wanted: &str) -> RenderError {
        self.checked().err().unwrap_or_else(|| failed!("expected {wanted}, not '{}'", self.type_name()))
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn str(&self) -> Result<&str> {
        self.as_str().ok_or_else(|| self.mismatch("text"))
    }

    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(flag) => Some(i64::from(*flag)),
            _ => None,
        }
    }

    pub fn int(&self) -> Result<i64> {
        self.as_int().ok_or_else(|| self.mismatch("an integer of at most 64 bits"))
    }

    pub fn as_big(&self) -> Option<BigInt> {
        match self {
            Self::Big(number) => Some(BigInt::clone(number)),
            other => other.as_int().map(BigInt::from),
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(number) => Some(*number),
            Self::Big(number) => number.to_f64(),
            other => other.as_int().map(|number| number as f64),
        }
    }

    pub fn float(&self) -> Result<f64> {
        self.as_float().ok_or_else(|| self.mismatch("a number"))
    }

    pub fn list(&self) -> Result<&List> {
        match self {
            Self::List(list) => Ok(list),
            other => Err(other.mismatch("a list")),
        }
    }

    pub fn dict(&self) -> Result<&Dict> {
        match self {
            Self::Dict(dict) => Ok(dict),
            other => Err(other.mismatch("a dictionary")),
        }
    }

    pub fn key(&self) -> Result<Key> {
        Ok(match self.checked()? {
            Self::None => Key::Null,
            Self::Bool(flag) => Key::Bool(*flag),
            Self::Int(number) => Key::Int(*number),
            Self::Float(number) => Key::Float(number.to_bits()),
            Self::Str(text) => Key::Text(text.clone()),
            Self::Big(_) | Self::Moment(_) | Self::Omit => Key::Text(self.text()?),
            other => return Err(failed!("a '{}' cannot be the key of a dictionary", other.type_name())),
        })
    }
}

macro_rules! convert {
    ($($from:ty => $make:expr),* $(,)?) => {$(
        impl From<$from> for Py {
            fn from(value: $from) -> Self {
                $make(value)
            }
        }
    )*};
}

convert! {
    () => |()| Py::None,
    bool => Py::Bool,
    i64 => Py::Int,
    f64 => Py::Float,
    Text => Py::Str,
    usize => |count: usize| i64::try_from(count).map_or_else(|_| BigInt::from(count).into(), Py::Int),
    BigInt => |number: BigInt| number.to_i64().map_or_else(|| Py::Big(Arc::new(number)), Py::Int),
    &str => |text| Py::Str(Text::from(text)),
    String => |text| Py::Str(Text::from(text)),
    char => |c: char| Py::from(&*c.encode_utf8(&mut [0; 4])),
    &Key => |key: &Key| Py::plain(&key.to_value()),
    Vec<Py> => |items| List::new(ListKind::List, items).into(),
    Fields => |fields| Dict::new(fields).into(),
    List => |list| Py::List(Arc::new(list)),
    Dict => |dict| Py::Dict(Arc::new(dict)),
    Moment => |moment| Py::Moment(Arc::new(moment)),
    Function => |function| Py::Function(Arc::new(function)),
    RenderError => |error| Py::Failure(Arc::new(error)),
}

impl<T: Into<Py>> From<Option<T>> for Py {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

impl<T: Into<Py>> FromIterator<T> for Py {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}
