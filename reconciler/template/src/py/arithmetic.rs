//! Operators.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, ToPrimitive, Zero};

use super::{Duration, List, Py, percent};
use crate::{RenderError, Result, budget, error::failed};

/// A little more than the 4,300 digits that Python will print.
const MAX_INTEGER_BITS: u64 = 1 << 14;

impl Py {
    pub fn operate(&self, symbol: &str, right: &Self) -> Result<Self> {
        let is = |wanted: fn(Ordering) -> bool| Ok(self.order(right)?.is_some_and(wanted).into());
        match symbol {
            "==" => Ok(self.equals(right)?.into()),
            "!=" => Ok((!self.equals(right)?).into()),
            "<" => is(Ordering::is_lt),
            "<=" => is(Ordering::is_le),
            ">" => is(Ordering::is_gt),
            ">=" => is(Ordering::is_ge),
            "in" => Ok(right.contains(self)?.into()),
            "not in" => Ok((!right.contains(self)?).into()),
            "~" => concatenate(&self.text()?, &right.text()?),
            _ => self.checked()?.calculate(symbol, right.checked()?),
        }
    }

    fn calculate(&self, symbol: &str, right: &Self) -> Result<Self> {
        let unsupported =
            || failed!("`{symbol}` does not work between '{}' and '{}'", self.type_name(), right.type_name());
        match (self, symbol, right) {
            (Self::Int(a), _, Self::Int(b)) if let Some(result) = small_integers(*a, symbol, *b) => {
                Ok(result.into())
            }
            (Self::Str(a), "+", Self::Str(b)) => concatenate(a, b),
            (Self::Str(pattern), "%", _) => Ok(percent::format(pattern, right)?.into()),
            (Self::Bytes(a), "+", Self::Bytes(b)) => {
                budget::reserve_text(a.len() + b.len())?;
                Ok(Self::Bytes([&**a, &**b].concat().into()))
            }
            (Self::List(a), "+", Self::List(b)) if a.kind == b.kind && a.kind.name() != "range" => {
                budget::check_items(a.len() + b.len())?;
                Ok(List::new(a.kind, [&a.items()?[..], &b.items()?].concat())
                    .literal(a.is_literal && b.is_literal)
                    .into())
            }
            (Self::Str(_) | Self::List(_), "*", _) => self.repeat(right.as_int().ok_or_else(unsupported)?),
            (_, "*", Self::Str(_) | Self::List(_)) => right.repeat(self.as_int().ok_or_else(unsupported)?),
            (Self::Moment(a), "-", Self::Moment(b)) => Ok(Self::Duration(a.since(b)?)),
            (Self::Moment(moment), "+", Self::Duration(by))
            | (Self::Duration(by), "+", Self::Moment(moment)) => Ok(moment.shifted(by.micros)?.into()),
            (Self::Moment(moment), "-", Self::Duration(by)) => {
                Ok(moment.shifted(by.micros.saturating_neg())?.into())
            }
            (Self::Duration(a), "+" | "-", Self::Duration(b)) => {
                let micros = small_integers(a.micros, symbol, b.micros).ok_or_else(too_large)?;
                Ok(Self::Duration(Duration { micros }))
            }
            _ => match (self.as_big(), right.as_big()) {
                (Some(a), Some(b)) if symbol != "/" && !(symbol == "**" && b.is_negative()) => {
                    integers(&a, symbol, &b)
                }
                _ => {
                    let (a, b) = self.as_float().zip(right.as_float()).ok_or_else(unsupported)?;
                    if matches!(self, Self::Big(_)) && a.is_infinite()
                        || matches!(right, Self::Big(_)) && b.is_infinite()
                    {
                        return Err(too_large());
                    }
                    floats(a, symbol, b).map(Self::Float)
                }
            },
        }
    }

    fn repeat(&self, times: i64) -> Result<Self> {
        let times = usize::try_from(times).unwrap_or(0);
        if let Self::Str(text) = self {
            budget::reserve_text(text.len().saturating_mul(times))?;
            return Ok(text.repeat(times).into());
        }
        let (list, items) = (self.list()?, self.items()?);
        let length = items.len().saturating_mul(times);
        budget::reserve_items(length)?;
        Ok(List::new(list.kind, items.iter().cycle().take(length).cloned().collect()).into())
    }

    pub fn negative(&self) -> Result<Self> {
        match self {
            Self::Float(number) => Ok(Self::Float(-number)),
            other => Ok((-other.as_big().ok_or_else(|| other.mismatch("a number after `-`"))?).into()),
        }
    }
}

fn concatenate(a: &str, b: &str) -> Result<Py> {
    budget::reserve_text(a.len() + b.len())?;
    Ok([a, b].concat().into())
}

fn too_large() -> RenderError {
    failed!("the number is too large")
}

fn division_by_zero() -> RenderError {
    failed!("division by zero")
}

fn small_integers(a: i64, symbol: &str, b: i64) -> Option<i64> {
    match symbol {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "//" if b > 0 => Some(a.div_euclid(b)),
        "%" if b > 0 => Some(a.rem_euclid(b)),
        _ => None,
    }
}

fn integers(a: &BigInt, symbol: &str, b: &BigInt) -> Result<Py> {
    budget::spend(((a.bits() + b.bits()) / 64) as usize)?;
    let result = match symbol {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "//" | "%" if b.is_zero() => return Err(division_by_zero()),
        "//" => a.div_floor(b),
        "%" => a.mod_floor(b),
        _ => {
            let fits = |power: &u32| a.bits().saturating_sub(1) * u64::from(*power) <= MAX_INTEGER_BITS;
            a.pow(b.to_u32().filter(fits).ok_or_else(too_large)?)
        }
    };
    if result.bits() > MAX_INTEGER_BITS { Err(too_large()) } else { Ok(result.into()) }
}

fn floats(a: f64, symbol: &str, b: f64) -> Result<f64> {
    // Python's remainder takes the sign of the divisor.
    let remainder = || match a % b {
        0.0 => 0.0_f64.copysign(b),
        rest if (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    };
    Ok(match symbol {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" | "//" | "%" if b == 0.0 => return Err(division_by_zero()),
        "/" => a / b,
        "//" => ((a - remainder()) / b).round(),
        "%" => remainder(),
        _ if a == 0.0 && b < 0.0 => return Err(division_by_zero()),
        _ => Some(a.powf(b))
            .filter(|power| power.is_finite())
            .ok_or_else(|| failed!("the power is out of range"))?,
    })
}
