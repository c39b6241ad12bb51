//! The arguments of a filter, test, method or function.

use crate::{
    Map, RenderError, Renderer, Result, Text,
    error::failed,
    py::{Fields, Py},
};

/// A filter or test with its input, a method with its object, or a function with `None`.
pub type Native = fn(&Py, &Args) -> Result<Py>;

#[derive(Clone, Debug)]
pub struct Args<'a> {
    pub positional: Vec<Py>,
    pub named: Vec<(Text, Py)>,
    pub renderer: &'a Renderer,
}

impl<'a> Args<'a> {
    pub fn new(positional: Vec<Py>, renderer: &'a Renderer) -> Self {
        Self { positional, named: Vec::new(), renderer }
    }

    /// Matches the arguments to parameters, and refuses any that are left over.
    pub fn bind<const N: usize>(&self, names: [&'static str; N]) -> Result<[Param<'_>; N]> {
        if self.positional.len() > N {
            return Err(failed!("it takes at most {N} arguments, not {}", self.positional.len()));
        }
        for (name, _) in &self.named {
            match names.iter().position(|known| **known == **name) {
                None => return Err(failed!("it has no parameter `{name}`")),
                Some(index) if index < self.positional.len() => {
                    return Err(failed!("`{name}` is given twice"));
                }
                Some(_) => {}
            }
        }
        Ok(std::array::from_fn(|index| match self.positional.get(index) {
            Some(value) => Param { name: names[index], value: Some(value) },
            None => self.keyword(names[index]),
        }))
    }

    /// The one argument that the callee takes.
    pub fn only(&self, name: &'static str) -> Result<&Py> {
        let [param] = self.bind([name])?;
        param.required()
    }

    /// Binds only the named arguments, for a callee that takes any number of positional ones.
    pub fn keywords<const N: usize>(&self, names: [&'static str; N]) -> Result<[Param<'_>; N]> {
        match self.named.iter().find(|(name, _)| !names.contains(&&**name)) {
            Some((name, _)) => Err(failed!("it has no parameter `{name}`")),
            None => Ok(names.map(|name| self.keyword(name))),
        }
    }

    pub fn keyword(&self, name: &'static str) -> Param<'_> {
        Param { name, value: self.named.iter().find(|(given, _)| **given == *name).map(|(_, value)| value) }
    }

    /// The arguments after the first `count` positional ones.
    pub fn rest(&self, count: usize) -> Self {
        Self { positional: self.positional.get(count..).unwrap_or_default().to_vec(), ..self.clone() }
    }

    pub fn values(&self) -> impl Iterator<Item = &Py> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    pub fn fields(&self) -> Fields {
        self.named.iter().map(|(name, value)| (name.clone().into(), value.clone())).collect()
    }

    /// The named arguments as plain data.
    pub fn options(&self) -> Result<Map> {
        Ok(Py::from(self.fields()).export()?.as_map().cloned().unwrap_or_default())
    }
}

/// A parameter, with its argument if it has one.
#[derive(Clone, Copy)]
pub struct Param<'a> {
    name: &'static str,
    pub value: Option<&'a Py>,
}

impl<'a> Param<'a> {
    pub fn required(self) -> Result<&'a Py> {
        self.value.ok_or_else(|| failed!("it needs the argument `{}`", self.name))
    }

    /// The argument, unless it is missing or `None`.
    pub fn given(self) -> Option<&'a Py> {
        self.value.filter(|value| !matches!(value, Py::None))
    }

    pub fn or_none(self) -> Py {
        self.value.cloned().unwrap_or_default()
    }

    pub fn str(self) -> Result<&'a str> {
        self.required()?.str().map_err(|error| self.blame(error))
    }

    pub fn optional_str(self) -> Result<Option<&'a str>> {
        self.given().map(|_| self.str()).transpose()
    }

    pub fn str_or(self, default: &'a str) -> Result<&'a str> {
        Ok(self.optional_str()?.unwrap_or(default))
    }

    pub fn int(self) -> Result<i64> {
        self.required()?.int().map_err(|error| self.blame(error))
    }

    pub fn int_or(self, default: i64) -> Result<i64> {
        self.given().map_or(Ok(default), |_| self.int())
    }

    /// A width or a count, for which a negative number means none.
    pub fn size_or(self, default: i64) -> Result<usize> {
        Ok(usize::try_from(self.int_or(default)?).unwrap_or(0))
    }

    pub fn flag_or(self, default: bool) -> Result<bool> {
        self.value.map_or(Ok(default), Py::is_true)
    }

    fn blame(self, error: RenderError) -> RenderError {
        match self.value {
            Some(Py::Failure(_)) => error,
            _ => failed!("`{}`: {error}", self.name),
        }
    }
}
