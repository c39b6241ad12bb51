//! Our values and errors inside minijinja, which only carries them from one operation to the next.

use std::sync::Arc;

use minijinja::{
    Value,
    value::{Object, ObjectRepr, ValueKind},
};
use num_bigint::BigInt;

use crate::{
    RenderError,
    py::{Dict, List, Py},
};

#[derive(Debug)]
struct Boxed(Py);

macro_rules! opaque {
    ($($carried:ty => $is_true:expr),* $(,)?) => {$(
        impl Object for $carried {
            fn repr(self: &Arc<Self>) -> ObjectRepr {
                ObjectRepr::Plain
            }

            fn is_true(self: &Arc<Self>) -> bool {
                $is_true(self)
            }
        }
    )*};
}

opaque! {
    List => |list: &List| list.len() > 0,
    Dict => |dict: &Dict| dict.len() > 0,
    // A failure never gets this far: `checked` raises it first.
    Boxed => |boxed: &Boxed| boxed.0.is_true().unwrap_or(false),
}

impl From<Py> for Value {
    fn from(value: Py) -> Self {
        match value {
            Py::None => ().into(),
            Py::Bool(flag) => flag.into(),
            Py::Int(number) => number.into(),
            Py::Float(number) => number.into(),
            Py::Str(text) => text.into(),
            Py::List(list) => Self::from_dyn_object(list),
            Py::Dict(dict) => Self::from_dyn_object(dict),
            Py::Vm(value) => Self::clone(&value),
            other => Self::from_object(Boxed(other)),
        }
    }
}

impl From<&Value> for Py {
    fn from(value: &Value) -> Self {
        if let Some(object) = value.as_object() {
            return (object.downcast().map(Self::Dict))
                .or_else(|| object.downcast().map(Self::List))
                .or_else(|| object.downcast_ref::<Boxed>().map(|boxed| boxed.0.clone()))
                .or_else(|| {
                    object.downcast_ref::<Vec<Value>>().map(|items| Self::tuple(items.iter().map(Self::from)))
                })
                .unwrap_or_else(|| Self::Vm(Arc::new(value.clone())));
        }
        match value.kind() {
            ValueKind::String => value.to_str().map_or(Self::None, Self::Str),
            ValueKind::Bool => value.is_true().into(),
            ValueKind::Number if value.is_integer() => match value.as_i64() {
                Some(number) => number.into(),
                None => value.to_string().parse::<BigInt>().map_or(Self::None, Self::from),
            },
            ValueKind::Number => f64::try_from(value.clone()).map_or(Self::None, Self::Float),
            ValueKind::None => Self::None,
            _ => RenderError::undefined("a parameter of the macro was not provided").into(),
        }
    }
}

/// An attribute of a loop, a macro or an imported file.
pub fn vm_attribute(object: &Value, name: &str) -> Option<Py> {
    object.get_attr(name).ok().filter(|value| !value.is_undefined()).as_ref().map(Py::from)
}

pub fn wrap(error: RenderError) -> minijinja::Error {
    minijinja::Error::from(minijinja::ErrorKind::InvalidOperation).with_source(error)
}
