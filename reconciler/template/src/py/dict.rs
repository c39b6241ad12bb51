//! Dictionaries, which a template may change. One from a variable renders each value when it is first read.

use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;

use super::Py;
use crate::{Key, Map, Marks, Renderer, Result, Value, budget};

pub type Fields = IndexMap<Key, Py, foldhash::fast::RandomState>;

#[derive(Debug)]
pub struct Dict {
    /// See [`Py::passed`].
    pub is_literal: bool,
    state: Mutex<State>,
}

#[derive(Clone, Debug)]
enum State {
    /// Without a map, the entries are the renderer's variables.
    Stored {
        map: Option<Arc<Map>>,
        renderer: Renderer,
        read: Fields,
    },
    Own(Arc<Fields>),
}

impl Dict {
    pub fn new(fields: Fields) -> Self {
        Self::of(State::Own(Arc::new(fields)))
    }

    pub fn stored(map: Arc<Map>, renderer: &Renderer) -> Self {
        Self::of(State::Stored { map: Some(map), renderer: renderer.clone(), read: Fields::default() })
    }

    pub fn scope(renderer: Renderer) -> Self {
        Self::of(State::Stored { map: None, renderer, read: Fields::default() })
    }

    fn of(state: State) -> Self {
        Self { is_literal: false, state: Mutex::new(state) }
    }

    pub fn literal(fields: Fields) -> Self {
        Self { is_literal: true, state: Mutex::new(State::Own(Arc::new(fields))) }
    }

    pub fn copy(&self) -> Self {
        Self { is_literal: self.is_literal, state: Mutex::new(self.state.lock().clone()) }
    }

    pub fn len(&self) -> usize {
        match &*self.state.lock() {
            State::Stored { map: Some(map), .. } => map.len(),
            State::Stored { renderer, .. } => renderer.scope().names().len(),
            State::Own(fields) => fields.len(),
        }
    }

    pub fn keys(&self) -> Vec<Key> {
        self.state.lock().keys()
    }

    pub fn contains(&self, key: &Key) -> bool {
        match &*self.state.lock() {
            State::Stored { map: Some(map), .. } => map.contains_key(key),
            State::Stored { renderer, .. } => {
                key.as_str().is_some_and(|name| renderer.scope().get(name).is_some())
            }
            State::Own(fields) => fields.contains_key(key),
        }
    }

    pub fn get(&self, key: &Key) -> Option<Py> {
        self.state.lock().get(key)
    }

    /// The entries as they are now. Some values may be failures.
    pub fn fields(&self) -> Result<Arc<Fields>> {
        let fields = self.state.lock().own().clone();
        budget::spend(fields.len())?;
        Ok(fields)
    }

    /// The entries, unless a value is a failure.
    pub fn checked_fields(&self) -> Result<Arc<Fields>> {
        let fields = self.fields()?;
        fields.values().try_for_each(|value| value.checked().map(drop))?;
        Ok(fields)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Fields) -> T) -> Result<T> {
        let mut state = self.state.lock();
        let fields = Arc::make_mut(state.own());
        let result = change(fields);
        budget::check_items(fields.len())?;
        Ok(result)
    }

    /// What it was made from, if nothing has read or changed it.
    pub fn untouched(&self) -> Option<(Value, Renderer)> {
        match &*self.state.lock() {
            State::Stored { map: Some(map), renderer, read } if read.is_empty() => {
                Some((Value::Map(map.clone()), renderer.clone()))
            }
            _ => None,
        }
    }
}

impl State {
    fn keys(&self) -> Vec<Key> {
        match self {
            Self::Stored { map: Some(map), renderer, .. } => {
                // A key is as secret as its value: both come from one encrypted file.
                if map.values().any(|value| value.marks().contains(Marks::SECRET)) {
                    renderer.mark(Marks::SECRET);
                }
                map.keys().cloned().collect()
            }
            Self::Stored { renderer, .. } => renderer.scope().names().into_iter().map(Key::Text).collect(),
            Self::Own(fields) => fields.keys().cloned().collect(),
        }
    }

    fn get(&mut self, key: &Key) -> Option<Py> {
        let (map, renderer, read) = match self {
            Self::Own(fields) => return fields.get(key).cloned(),
            Self::Stored { map, renderer, read } => (map, renderer, read),
        };
        if let Some(known) = read.get(key) {
            return Some(known.clone());
        }
        let variable;
        let value = match map {
            Some(map) => map.get(key)?,
            None => {
                variable = renderer.scope().get(key.as_str()?)?;
                &variable
            }
        };
        let adopted = renderer.adopt(value);
        // A plain scalar can't be changed, and reads the same each time.
        if !matches!(value.unmarked(), Value::Null | Value::Bool(_) | Value::Int(_) | Value::Text(_)) {
            read.insert(key.clone(), adopted.clone());
        }
        Some(adopted)
    }

    fn own(&mut self) -> &mut Arc<Fields> {
        match self {
            Self::Own(fields) => fields,
            Self::Stored { .. } => {
                let keys = self.keys();
                let entry = |key| self.get(&key).map(|value| (key, value));
                let fields = keys.into_iter().filter_map(entry).collect();
                *self = Self::Own(Arc::new(fields));
                self.own()
            }
        }
    }
}

/// A loop can nest dictionaries to any depth, and dropping them recurses.
impl Drop for Dict {
    fn drop(&mut self) {
        if let State::Own(fields) = self.state.get_mut()
            && let Some(fields) = Arc::get_mut(fields)
        {
            budget::with_stack(|| fields.clear());
        }
    }
}
