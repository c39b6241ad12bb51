//! Values on their way out of a template: as data, or as text.

use super::{Fields, ListKind, Py};
use crate::{ErrorKind, Key, Map, Result, Text, Value, budget, display, error::failed};

impl Py {
    /// Plain data, with all that it holds rendered, and what is omitted left out.
    pub fn export(&self) -> Result<Value> {
        let is_kept = |value: &Result<Value>| !matches!(value, Ok(Value::Omit));
        Ok(match self.checked()? {
            Self::None => Value::Null,
            Self::Bool(flag) => Value::Bool(*flag),
            Self::Int(number) => Value::Int(*number),
            Self::Float(number) => Value::Float(*number),
            Self::Str(text) => Value::Text(text.clone()),
            Self::Moment(moment) => Value::Date(moment.iso().into()),
            Self::Omit => Value::Omit,
            Self::Bytes(bytes) => {
                str::from_utf8(bytes).map_err(|_| failed!("the bytes are not UTF-8 text"))?.into()
            }
            Self::Big(number) => Value::Big(number.clone()),
            Self::Blank => {
                return Err(failed!("an inline `if` is false and has no `else`, so there is no value"));
            }
            Self::List(list) if list.kind.name() == "range" => {
                return Err(failed!("a range cannot be the result of a template: add `| list`"));
            }
            Self::List(list) if let Some((value, renderer)) = list.untouched() => renderer.render(&value)?,
            Self::Dict(dict) if let Some((value, renderer)) = dict.untouched() => renderer.render(&value)?,
            Self::List(list) => {
                budget::nested(|| list.items()?.iter().map(Self::export).filter(is_kept).collect())?
            }
            Self::Dict(dict) => budget::nested(|| {
                let fields = dict.fields()?;
                let entries = fields
                    .iter()
                    .map(|(key, value)| (key, value.export()))
                    .filter(|(_, value)| is_kept(value));
                Ok(entries.map(|(key, value)| Ok((key.clone(), value?))).collect::<Result<Map>>()?.into())
            })?,
            Self::Function(function) => {
                let name = function.name;
                return Err(failed!(
                    "`{name}` is a function: call it, or write ['{name}'] for an entry of that name"
                ));
            }
            other => return Err(failed!("a '{}' cannot be the result of a template", other.type_name())),
        })
    }

    /// As [`Self::export`], with a note in the place of each part that is undefined.
    pub fn shown(&self) -> Result<Value> {
        budget::nested(|| match (self.export(), self) {
            (Err(error), _) if error.kind != ErrorKind::Undefined => Err(error),
            (Err(_), Self::List(list)) => list.items()?.iter().map(Self::shown).collect(),
            (Err(_), Self::Dict(dict)) => {
                let entry = |(key, value): (&Key, &Self)| Ok((key.clone(), value.shown()?));
                Ok(dict.fields()?.iter().map(entry).collect::<Result<Map>>()?.into())
            }
            (Err(error), _) => Ok(format!("<< {error} >>").into()),
            (value, _) => value,
        })
    }

    /// As an argument of a lookup or a plugin, which may be a range.
    pub fn export_argument(&self) -> Result<Value> {
        match self {
            Self::List(list) if list.kind.name() == "range" => {
                list.items()?.iter().map(Self::export).collect()
            }
            other => other.export(),
        }
    }

    /// As `{{ }}` prints it among other output.
    pub fn printed(&self) -> Result<Text> {
        match self {
            Self::None | Self::Omit => Ok(Text::default()),
            Self::List(list) if list.kind.name() == "range" => self.text(),
            Self::List(_) | Self::Dict(_) | Self::Bytes(_) | Self::Function(_) => {
                Self::plain(&self.export()?).text()
            }
            other => other.text(),
        }
    }

    /// Python's `str`.
    pub fn text(&self) -> Result<Text> {
        Ok(match self {
            Self::Str(text) => text.clone(),
            Self::Blank => Text::default(),
            Self::Moment(moment) => moment.iso().replace('T', " ").into(),
            Self::Duration(duration) => duration.to_string().into(),
            other => other.repr()?.into(),
        })
    }

    /// Python's `repr`.
    pub fn repr(&self) -> Result<String> {
        let text = match self.checked()? {
            Self::None => "None".to_owned(),
            Self::Bool(flag) => Value::Bool(*flag).to_string(),
            Self::Int(number) => number.to_string(),
            Self::Big(number) => number.to_string(),
            Self::Float(number) => display::float_text(*number),
            Self::Str(text) => display::quoted(text),
            Self::Bytes(bytes) => format!("b'{}'", bytes.escape_ascii()).replace("\\\"", "\""),
            Self::Moment(moment) => moment.repr(),
            Self::Duration(duration) => format!("datetime.timedelta({duration})"),
            Self::List(list) => {
                let items =
                    || budget::nested(|| list.items()?.iter().map(Self::repr).collect::<Result<Vec<_>>>());
                match list.kind {
                    ListKind::Range { start, stop, step: 1 } => format!("range({start}, {stop})"),
                    ListKind::Range { start, stop, step } => format!("range({start}, {stop}, {step})"),
                    ListKind::List => format!("[{}]", items()?.join(", ")),
                    _ => format!("({}{})", items()?.join(", "), if list.len() == 1 { "," } else { "" }),
                }
            }
            Self::Dict(dict) => entries(&*dict.fields()?)?,
            Self::Namespace(dict) => format!("<Namespace {}>", entries(&*dict.fields()?)?),
            Self::Omit => "<<Omit>>".to_owned(),
            Self::Blank => "Undefined".to_owned(),
            other => format!("<{}>", other.type_name()),
        };
        budget::reserve_text(text.len())?;
        Ok(text)
    }

    /// Nested lists without their undefined items, as `first_found` takes its terms.
    pub fn without_undefined(&self) -> Result<Self> {
        budget::nested(|| match self {
            Self::List(list) => list
                .items()?
                .iter()
                .filter(|item| !item.is_undefined())
                .map(Self::without_undefined)
                .collect(),
            Self::Dict(dict) => {
                let fields = dict.fields()?;
                let entries = fields.iter().filter(|(_, value)| !value.is_undefined());
                let entries = entries.map(|(key, value)| Ok((key.clone(), value.without_undefined()?)));
                Ok(entries.collect::<Result<Fields>>()?.into())
            }
            other => Ok(other.clone()),
        })
    }
}

fn entries(fields: &Fields) -> Result<String> {
    let entry = |(key, value): (_, &Py)| Ok(format!("{}: {}", Py::from(key).repr()?, value.repr()?));
    let entries = budget::nested(|| fields.iter().map(entry).collect::<Result<Vec<_>>>())?;
    Ok(format!("{{{}}}", entries.join(", ")))
}
