//! Lists, which a template may change. One from a variable renders each item when it is first read.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;

use super::Py;
use crate::{Renderer, Result, Value, budget};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListKind {
    List,
    Tuple,
    /// The tuple of `groupby`, whose items are also named `grouper` and `list`.
    Group,
    Range {
        start: i64,
        stop: i64,
        step: i64,
    },
}

impl ListKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::List => "list",
            Self::Tuple | Self::Group => "tuple",
            Self::Range { .. } => "range",
        }
    }
}

#[derive(Debug)]
pub struct List {
    pub kind: ListKind,
    /// See [`Py::passed`].
    pub is_literal: bool,
    state: Mutex<State>,
}

#[derive(Clone, Debug)]
enum State {
    Stored { values: Arc<Vec<Value>>, renderer: Renderer, read: BTreeMap<usize, Py> },
    Own(Arc<Vec<Py>>),
}

impl List {
    pub fn new(kind: ListKind, items: Vec<Py>) -> Self {
        Self { kind, is_literal: false, state: Mutex::new(State::Own(Arc::new(items))) }
    }

    pub fn stored(values: Arc<Vec<Value>>, renderer: &Renderer) -> Self {
        let state = State::Stored { values, renderer: renderer.clone(), read: BTreeMap::new() };
        Self { kind: ListKind::List, is_literal: false, state: Mutex::new(state) }
    }

    pub fn literal(mut self, is_literal: bool) -> Self {
        self.is_literal = is_literal;
        self
    }

    pub fn copy(&self) -> Self {
        Self { state: Mutex::new(self.state.lock().clone()), ..*self }
    }

    pub fn len(&self) -> usize {
        match &*self.state.lock() {
            State::Stored { values, .. } => values.len(),
            State::Own(items) => items.len(),
        }
    }

    pub fn get(&self, index: usize) -> Option<Py> {
        match &mut *self.state.lock() {
            State::Stored { values, renderer, read } => {
                let value = values.get(index)?;
                Some(read.entry(index).or_insert_with(|| renderer.adopt(value)).clone())
            }
            State::Own(items) => items.get(index).cloned(),
        }
    }

    /// The items as they are now. Some may be failures.
    pub fn items(&self) -> Result<Arc<Vec<Py>>> {
        budget::spend(self.len())?;
        Ok(self.state.lock().own().clone())
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Vec<Py>) -> T) -> Result<T> {
        let mut state = self.state.lock();
        let items = Arc::make_mut(state.own());
        let result = change(items);
        budget::check_items(items.len())?;
        Ok(result)
    }

    /// What it was made from, if nothing has read or changed it.
    pub fn untouched(&self) -> Option<(Value, Renderer)> {
        match &*self.state.lock() {
            State::Stored { values, renderer, read } if read.is_empty() => {
                Some((Value::List(values.clone()), renderer.clone()))
            }
            _ => None,
        }
    }
}

impl State {
    fn own(&mut self) -> &mut Arc<Vec<Py>> {
        match self {
            Self::Own(items) => items,
            Self::Stored { values, renderer, read } => {
                let item = |(index, value)| read.remove(&index).unwrap_or_else(|| renderer.adopt(value));
                *self = Self::Own(Arc::new(values.iter().enumerate().map(item).collect()));
                self.own()
            }
        }
    }
}

/// A loop can nest lists to any depth, and dropping them recurses.
impl Drop for List {
    fn drop(&mut self) {
        if let State::Own(items) = self.state.get_mut()
            && let Some(items) = Arc::get_mut(items)
        {
            budget::with_stack(|| items.clear());
        }
    }
}
