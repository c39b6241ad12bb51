//! Equality, order and membership.

use std::{cmp::Ordering, sync::Arc};

use num_bigint::BigInt;
use num_traits::FromPrimitive;

use super::{ListKind, Py};
use crate::{Result, budget, error::failed};

impl Py {
    pub fn equals(&self, other: &Self) -> Result<bool> {
        Ok(match (self.checked()?, other.checked()?) {
            (Self::Str(a), Self::Str(b)) => budget::reserve_text(a.len().min(b.len())).map(|()| a == b)?,
            (Self::None, Self::None) | (Self::Omit, Self::Omit) | (Self::Blank, Self::Blank) => true,
            (Self::List(a), Self::List(b)) => {
                a.kind.name() == b.kind.name()
                    && a.len() == b.len()
                    && first_difference(&a.items()?, &b.items()?)?.is_none()
            }
            (Self::Dict(a), Self::Dict(b)) if a.len() == b.len() => budget::nested(|| {
                for (key, value) in a.fields()?.iter() {
                    if !b.get(key).map_or(Ok(false), |other| value.equals(&other))? {
                        return Ok(false);
                    }
                }
                Ok(true)
            })?,
            (Self::Namespace(a), Self::Namespace(b)) => Arc::ptr_eq(a, b),
            (Self::Vm(a), Self::Vm(b)) => a == b,
            (a, b) => a.scalar_order(b) == Some(Some(Ordering::Equal)),
        })
    }

    /// `None` if the types have no order, and `Some(None)` for a NaN.
    fn scalar_order(&self, other: &Self) -> Option<Option<Ordering>> {
        Some(Some(match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Str(a), Self::Str(b)) => a.cmp(b),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::Moment(a), Self::Moment(b)) => a.since(b).ok()?.micros.cmp(&0),
            (Self::Duration(a), Self::Duration(b)) => a.micros.cmp(&b.micros),
            (Self::Float(a), Self::Float(b)) => return Some(a.partial_cmp(b)),
            (Self::Float(_), _) => return Some(other.scalar_order(self)?.map(Ordering::reverse)),
            // As a float, a large integer would lose digits.
            (_, Self::Float(b)) => match (self.as_big()?, BigInt::from_f64(b.floor())) {
                (a, Some(floor)) => a.cmp(&floor).then(b.floor().total_cmp(b)),
                (_, None) => return Some(0.0.partial_cmp(b)),
            },
            _ => self.as_big()?.cmp(&other.as_big()?),
        }))
    }

    /// `None` for a NaN.
    pub fn order(&self, other: &Self) -> Result<Option<Ordering>> {
        match (self.checked()?, other.checked()?) {
            (Self::List(a), Self::List(b)) if a.kind.name() == b.kind.name() => {
                let (a, b) = (a.items()?, b.items()?);
                match first_difference(&a, &b)? {
                    Some(index) => budget::nested(|| a[index].order(&b[index])),
                    None => Ok(Some(a.len().cmp(&b.len()))),
                }
            }
            (a, b) => a
                .scalar_order(b)
                .ok_or_else(|| failed!("'{}' and '{}' cannot be put in order", a.type_name(), b.type_name())),
        }
    }

    pub fn is_less(&self, other: &Self) -> Result<bool> {
        Ok(self.order(other)? == Some(Ordering::Less))
    }

    pub fn contains(&self, wanted: &Self) -> Result<bool> {
        match (self.checked()?, wanted) {
            (Self::Str(text), _) => {
                budget::reserve_text(text.len()).and_then(|()| Ok(text.contains(wanted.str()?)))
            }
            (Self::Dict(dict), _) => Ok(dict.contains(&wanted.key()?)),
            _ => Ok(self.index_of(wanted)?.is_some()),
        }
    }

    pub fn index_of(&self, wanted: &Self) -> Result<Option<usize>> {
        for (index, item) in self.items()?.iter().enumerate() {
            if item.equals(wanted)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Text that is the same for equal values, and only for them.
    pub fn identity(&self) -> Result<String> {
        match self {
            // Python compares no further than it must, so it seldom meets an undefined part.
            Self::Failure(error) if self.is_undefined() => Ok(format!("?{:?}", error.message)),
            Self::Bool(flag) => Ok(u8::from(*flag).to_string()),
            Self::Float(number) if number.fract() == 0.0 => Ok(format!("{:.0}", number + 0.0)),
            Self::List(list) => budget::nested(|| {
                let items = list.items()?.iter().map(Self::identity).collect::<Result<Vec<_>>>()?;
                Ok(format!("{}[{}]", if list.kind == ListKind::List { "" } else { "t" }, items.join(",")))
            }),
            Self::Dict(dict) => budget::nested(|| {
                let fields = dict.fields()?;
                let entry =
                    |(key, value): (_, &Self)| Ok(Self::from(key).identity()? + ":" + &value.identity()?);
                let mut entries = fields.iter().map(entry).collect::<Result<Vec<_>>>()?;
                entries.sort();
                Ok(format!("{{{}}}", entries.join(",")))
            }),
            other => other.repr(),
        }
    }
}

fn first_difference(a: &[Py], b: &[Py]) -> Result<Option<usize>> {
    budget::nested(|| {
        for (index, (a, b)) in a.iter().zip(b).enumerate() {
            if !a.equals(b)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    })
}

/// A stable sort by `key`.
pub fn sorted<T>(items: Vec<T>, reverse: bool, key: impl Fn(&T) -> Result<Py>) -> Result<Vec<T>> {
    let keyed = items.into_iter().map(|item| Ok((key(&item)?, item))).collect::<Result<Vec<_>>>()?;
    Ok(merge_sort(keyed, reverse)?.into_iter().map(|(_, item)| item).collect())
}

/// The standard sorts can't stop at an error, and may panic on values that have no total order.
fn merge_sort<T>(mut items: Vec<(Py, T)>, reverse: bool) -> Result<Vec<(Py, T)>> {
    let length = items.len();
    if length < 2 {
        return Ok(items);
    }
    budget::spend(length)?;
    let mut right = merge_sort(items.split_off(length / 2), reverse)?.into_iter().peekable();
    let mut left = merge_sort(items, reverse)?.into_iter().peekable();
    let mut merged = Vec::with_capacity(length);
    while let (Some((a, _)), Some((b, _))) = (left.peek(), right.peek()) {
        let is_right_first = if reverse { a.is_less(b) } else { b.is_less(a) }?;
        merged.extend(if is_right_first { right.next() } else { left.next() });
    }
    merged.extend(left.chain(right));
    Ok(merged)
}
