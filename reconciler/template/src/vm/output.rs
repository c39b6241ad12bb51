//! What a template has written.

use std::cell::RefCell;

use crate::{Result, budget, py::Py};

#[derive(Default)]
enum Written {
    #[default]
    Nothing,
    One(Py),
    Text(String),
}

#[derive(Default)]
pub struct Output {
    current: RefCell<Written>,
    /// The outputs that captures have interrupted.
    outer: RefCell<Vec<Written>>,
}

impl Output {
    pub fn write(&self, value: &minijinja::Value) -> Result<()> {
        if value.is_none() {
            return Ok(());
        }
        let mut text = match self.current.take() {
            Written::Nothing => {
                self.current.replace(Written::One(Py::from(value).checked()?.clone()));
                return Ok(());
            }
            Written::One(first) => first.printed()?.to_string(),
            Written::Text(text) => text,
        };
        let start = text.len();
        match value.as_str() {
            Some(more) => text += more,
            None => text += &Py::from(value).printed()?,
        }
        budget::check_text(text.len())?;
        budget::reserve_text(text.len() - start)?;
        self.current.replace(Written::Text(text));
        Ok(())
    }

    pub fn begin(&self) {
        self.outer.borrow_mut().push(self.current.take());
    }

    /// All that was written since the last `begin`, or since the start.
    pub fn finish(&self) -> Py {
        match self.current.replace(self.outer.borrow_mut().pop().unwrap_or_default()) {
            Written::Nothing => Py::None,
            Written::One(value) => value,
            Written::Text(text) => text.into(),
        }
    }
}
