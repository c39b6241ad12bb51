//! Attributes, items, slices and iteration.

use std::sync::Arc;

use super::{Function, List, ListKind, Py};
use crate::{Key, RenderError, Result, Text, budget, error::failed, methods, vm};

impl Py {
    /// `value.name`: as in Jinja, a method comes before an entry of that name.
    pub fn attribute(&self, name: &Text) -> Self {
        let entry = || match self {
            Self::Dict(dict) => dict.get(&Key::Text(name.clone())),
            _ => None,
        };
        self.own_attribute(name).or_else(entry).unwrap_or_else(|| self.lacks(&format!("'{name}'")))
    }

    /// An attribute that is no entry. A failure is its own attribute, so that it can be chained.
    pub fn own_attribute(&self, name: &str) -> Option<Self> {
        if let Some((name, run)) = methods::find(self, name) {
            return Some(Function { name, receiver: self.clone(), run }.into());
        }
        match (self, name) {
            (Self::Failure(_), _) => Some(self.clone()),
            (Self::Namespace(fields) | Self::Cycler(fields), _) => fields.get(&name.into()),
            (Self::Vm(object), _) => vm::vm_attribute(object, name),
            (Self::Moment(moment), _) => moment.field(name).map(Self::Int),
            (Self::Duration(duration), _) => duration.field(name).map(Self::Int),
            (Self::List(group), "grouper" | "list") if group.kind == ListKind::Group => {
                group.get(usize::from(name == "list"))
            }
            _ => None,
        }
    }

    pub fn lacks(&self, name: &str) -> Self {
        RenderError::undefined(format!("object of type '{}' has no attribute {name}", self.type_name()))
            .into()
    }

    /// `value[key]`: an entry comes before an attribute.
    pub fn item(&self, key: &Self) -> Result<Self> {
        if let Self::Failure(_) = self {
            return Ok(self.clone());
        }
        let found = match (self, key.checked()?.as_int()) {
            (Self::Dict(dict), _) => key.key().ok().and_then(|key| dict.get(&key)),
            (Self::List(list), Some(index)) => position(index, list.len()).and_then(|index| list.get(index)),
            (Self::Str(text), Some(index)) => {
                budget::reserve_text(text.len())?;
                position(index, text.chars().count())
                    .and_then(|index| text.chars().nth(index))
                    .map(Self::from)
            }
            (Self::Bytes(bytes), Some(index)) => {
                position(index, bytes.len()).map(|at| Self::Int(bytes[at].into()))
            }
            _ => None,
        };
        match found.or_else(|| self.own_attribute(key.as_str()?)) {
            Some(found) => Ok(found),
            None => Ok(self.lacks(&key.repr()?)),
        }
    }

    pub fn slice(&self, start: &Self, stop: &Self, step: &Self) -> Result<Self> {
        let positions = |length| slice_positions(length, start, stop, step);
        Ok(match self {
            Self::Failure(_) => self.clone(),
            Self::Str(text) => {
                budget::reserve_text(text.len())?;
                let chars: Vec<char> = text.chars().collect();
                positions(chars.len())?.map(|index| chars[index]).collect::<String>().into()
            }
            Self::Bytes(bytes) => Self::Bytes(positions(bytes.len())?.map(|index| bytes[index]).collect()),
            Self::List(list) => {
                let items: Vec<_> = positions(list.len())?.filter_map(|index| list.get(index)).collect();
                budget::spend(items.len())?;
                List::new(if list.kind == ListKind::Tuple { list.kind } else { ListKind::List }, items).into()
            }
            other => return Err(failed!("'{}' object cannot be sliced", other.type_name())),
        })
    }

    /// What a loop over the value gives. Some items may be failures.
    pub fn items(&self) -> Result<Arc<Vec<Self>>> {
        let items: Vec<Self> = match self.checked()? {
            Self::List(list) => return list.items(),
            Self::Dict(dict) => dict.keys().iter().map(Self::from).collect(),
            Self::Str(text) => {
                budget::check_items(text.len())?;
                text.chars().map(Self::from).collect()
            }
            Self::Bytes(bytes) => bytes.iter().map(|byte| Self::Int((*byte).into())).collect(),
            Self::Blank => Vec::new(),
            other => return Err(failed!("'{}' object is not iterable", other.type_name())),
        };
        budget::spend(items.len())?;
        Ok(Arc::new(items))
    }

    /// The items, unless one is a failure.
    pub fn checked_items(&self) -> Result<Vec<Self>> {
        self.items()?.iter().map(|item| item.checked().cloned()).collect()
    }

    pub fn len(&self) -> Result<usize> {
        Ok(match self.checked()? {
            Self::List(list) => list.len(),
            Self::Dict(dict) => dict.len(),
            Self::Str(text) => text.chars().count(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Blank => 0,
            other => return Err(failed!("object of type '{}' has no length", other.type_name())),
        })
    }
}

/// Where an index points, counting from the end if it is negative.
pub fn position(index: i64, length: usize) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 { length.checked_sub(distance) } else { Some(distance).filter(|at| *at < length) }
}

fn slice_positions(
    length: usize,
    start: &Py,
    stop: &Py,
    step: &Py,
) -> Result<impl Iterator<Item = usize> + use<>> {
    let given = |bound: &Py| if let Py::None = bound { Ok(None) } else { bound.int().map(Some) };
    let (length, step) = (i64::try_from(length).unwrap_or(i64::MAX), given(step)?.unwrap_or(1));
    let (first, last) = match step {
        0 => return Err(failed!("the step of a slice cannot be zero")),
        1.. => (0, length),
        _ => (length - 1, -1),
    };
    let clamp = |at: i64| if at < 0 { at + length } else { at }.clamp(first.min(last), first.max(last));
    let (start, stop) = (given(start)?.map_or(first, clamp), given(stop)?.map_or(last, clamp));
    let positions = std::iter::successors(Some(start), move |at| at.checked_add(step));
    Ok(positions.take_while(move |at| if step > 0 { *at < stop } else { *at > stop }).map(|at| at as usize))
}
