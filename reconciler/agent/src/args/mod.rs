//! Reads a module's arguments into a plain `#[derive(Deserialize)]` struct, as leniently as Ansible.
//!
//! - An unknown parameter is an error, and a null one counts as not given.
//! - `bool`, integers, `f64`, `String`, `Vec`, maps and unit enums are coerced: `"yes"`, `"5"`, `"a,b"`.
//! - A [`HostPath`] has `~` and `$VAR` expanded. A `serde_json::Value` arrives untouched.
//! - A field renamed to `..` (or `..name`) is a struct of further parameters, such as
//!   [`FileOptions`](crate::files::FileOptions). Use that in place of `#[serde(flatten)]`, which
//!   bypasses all of the above.

mod coerce;
mod names;
mod path;
mod pattern;

use std::fmt::{self, Display};

use moorline_protocol::Fields;
use serde::de::{self, DeserializeOwned};
use serde_json::Value;

pub use coerce::python_text;
pub(crate) use names::parameters;
pub use path::HostPath;
pub use pattern::{Pattern, any_path_matches};

use crate::{Host, Result, fail};

/// For `#[serde(default = "yes")]`.
pub fn yes() -> bool {
    true
}

pub(crate) fn read<T: DeserializeOwned>(module: &str, args: &Fields, host: &Host) -> Result<T> {
    let module = module.rsplit('.').next().unwrap_or(module);
    let known = parameters::<T>();
    if let Some(unknown) = args.keys().find(|name| !known.contains(&name.as_str())) {
        fail!("`{module}` has no parameter `{unknown}`{}", suggestion(unknown, &known));
    }
    let mut given = args.clone();
    loop {
        match T::deserialize(coerce::Parameters { given: &given, host }) {
            Ok(arguments) => return Ok(arguments),
            // Where a parameter is given under its name and an alias, the alias wins.
            Err(Error::Twice(name)) if given.remove(name).is_some() => {}
            Err(error) => fail!("`{module}`: {error}"),
        }
    }
}

/// Coerces one value, for a parameter whose type depends on the others.
pub fn coerce<T: DeserializeOwned>(name: &str, value: &Value, host: &Host) -> Result<T> {
    T::deserialize(coerce::Lenient { value, host }).or_else(|error| fail!("`{name}`: {error}"))
}

/// The parameters of a module that stands for several others.
pub(crate) fn union<const N: usize>(parameters: [Vec<&'static str>; N]) -> Vec<&'static str> {
    let mut names = parameters.concat();
    names.sort_unstable();
    names.dedup();
    names
}

/// Takes out `use`, and gives the short name of the module that it asks for, unless that is `auto`.
pub(crate) fn take_backend(given: &mut Fields) -> Option<String> {
    let name = given.shift_remove("use")?.as_str()?.rsplit('.').next()?.to_lowercase();
    (name != "auto").then_some(name)
}

fn suggestion(unknown: &str, known: &[&str]) -> String {
    let closest = known.iter().map(|name| (strsim::damerau_levenshtein(unknown, name), name)).min();
    match closest {
        Some((distance, name)) if distance <= unknown.len().div_ceil(3) => {
            format!("; did you mean `{name}`?")
        }
        _ => format!("; it takes {}", known.join(", ")),
    }
}

#[derive(Debug)]
enum Error {
    Twice(&'static str),
    Other(String),
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Twice(name) => write!(f, "`{name}` is given under two of its aliases"),
            Self::Other(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::Other(message.to_string())
    }

    fn duplicate_field(name: &'static str) -> Self {
        Self::Twice(name)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::Other(format!("`{name}` is required"))
    }

    fn unknown_variant(given: &str, choices: &'static [&'static str]) -> Self {
        Self::Other(format!("`{given}` is not one of {}", choices.join(", ")))
    }
}
