//! The order of precedence.

use std::{iter::once, path::Path, sync::Arc};

use indexmap::IndexSet;
use moorline_project::{HashBehaviour, Result, merge_vars, playbook::Context};
use moorline_template::{Map, Renderer, Scope, Text, Unknown, Value};

use super::{PlayView, World, is_setting, magic, world::HostView};
use crate::effects::Change;

/// What a template sees: for a task on a host, for a play with no host, or in `hostvars` with no play.
#[derive(Clone, Debug)]
pub(crate) struct Variables {
    pub(super) world: Arc<World>,
    pub(super) host: Option<HostView>,
    pub(super) setting: Option<Setting>,
    /// The host whose task is being rendered, which in `hostvars` is another than `host`.
    pub(super) reader: Option<Text>,
}

#[derive(Clone, Debug)]
pub(super) struct Setting {
    pub view: Arc<PlayView>,
    pub context: Arc<Context>,
    pub file: Arc<Path>,
    pub subdir: &'static str,
    /// The play's `vars_files`, in order.
    pub files: Vec<Arc<Map>>,
}

#[derive(Clone, Copy)]
enum Layer<'a> {
    Plain(&'a Map),
    Set(&'a HostView),
    Facts(&'a HostView),
}

impl Variables {
    pub(super) fn new(world: &Arc<World>, host: Option<&Text>, setting: Option<Setting>) -> Result<Self> {
        let view = host.map(|name| world.host(name)).transpose()?;
        Ok(Self { world: world.clone(), host: view, setting, reader: host.cloned() })
    }

    pub(super) fn add_file(&mut self, vars: Arc<Map>) {
        self.setting.iter_mut().for_each(|setting| setting.files.push(vars.clone()));
    }

    pub fn renderer(self) -> Renderer {
        self.world.project.loader.templar.clone().renderer(Arc::new(self))
    }

    /// Shows a change to these variables alone, before it is committed for all.
    pub fn apply(&mut self, change: &Change) {
        if let Some(host) = &mut self.host {
            let behaviour = self.world.project.config.hash_behaviour;
            Arc::make_mut(&mut host.vars).apply(change, &self.world.author(&host.name), behaviour);
        }
    }

    /// Highest precedence first.
    fn layers(&self) -> impl Iterator<Item = Layer<'_>> {
        let (host, setting) = (self.host.as_ref(), self.setting.as_ref());
        let role = setting.and_then(|it| it.context.place.role.as_deref());
        let over_set = once(&*self.world.project.loader.extra_vars)
            .chain(setting.into_iter().flat_map(|it| it.context.params()))
            .chain(role.map(|role| &*role.params));
        let over_facts = (host.map(|host| &host.vars.included).into_iter())
            .chain(setting.into_iter().flat_map(|it| it.context.vars()))
            .chain(role.map(|role| &*role.vars))
            .chain(setting.map(|it| &*it.view.exported_vars))
            .chain(setting.into_iter().flat_map(|it| it.files.iter().rev().map(|vars| &**vars)))
            .chain(setting.map(|it| &*it.view.vars));
        let lowest = (host.into_iter().flat_map(|host| host.layers.iter().rev().map(|vars| &**vars)))
            .chain(role.map(|role| &*role.defaults))
            .chain(setting.map(|it| &*it.view.exported_defaults));
        (over_set.map(Layer::Plain))
            .chain(host.map(Layer::Set))
            .chain(over_facts.map(Layer::Plain))
            .chain(host.map(Layer::Facts))
            .chain(lowest.map(Layer::Plain))
    }

    fn in_layer(&self, layer: Layer, name: &str) -> Option<Value> {
        match layer {
            Layer::Plain(vars) => vars.get(name).cloned(),
            Layer::Set(host) => {
                let (value, author) = host.vars.set.get(name)?;
                self.reader.iter().for_each(|reader| self.world.note_need(reader, name, value, author));
                Some(value.clone())
            }
            Layer::Facts(host) if name == "ansible_facts" => {
                Some(self.missing_fact(name).unwrap_or_else(|| host.vars.namespace()))
            }
            Layer::Facts(host) if self.injects(name) => host.vars.fact(name),
            Layer::Facts(_) => None,
        }
    }

    fn injects(&self, fact: &str) -> bool {
        self.world.project.config.inject_facts_as_vars || fact == "ansible_local"
    }

    /// Any name that a fact could have is unknown on a host whose facts could not be had.
    fn missing_fact(&self, name: &str) -> Option<Value> {
        let host = self.host.as_ref()?;
        let unknown =
            host.vars.missing_facts.clone().filter(|_| name.starts_with("ansible_") && !is_setting(name))?;
        let value = Value::Unknown(unknown);
        let author = self.world.author(&host.name);
        self.reader.iter().for_each(|reader| self.world.note_need(reader, name, &value, &author));
        Some(value)
    }

    /// A variable that something has set, as opposed to a magic one.
    pub(super) fn stored(&self, name: &str) -> Option<Value> {
        let mut found = self.layers().filter_map(|layer| self.in_layer(layer, name));
        let first = found.next()?;
        if self.world.project.config.hash_behaviour == HashBehaviour::Replace || first.as_map().is_none() {
            return Some(first);
        }
        let maps: Vec<Value> =
            once(first).chain(found.take_while(|value| value.as_map().is_some())).collect();
        let mut merged = Map::new();
        maps.iter()
            .rev()
            .filter_map(Value::as_map)
            .for_each(|map| merge_vars(&mut merged, map, HashBehaviour::Merge));
        Some(merged.into())
    }
}

impl Scope for Variables {
    fn get(&self, name: &str) -> Option<Value> {
        (magic::get(self, name))
            .or_else(|| self.stored(name))
            .or_else(|| magic::default(self, name))
            .or_else(|| self.missing_fact(name))
    }

    fn names(&self) -> Vec<Text> {
        let mut names: IndexSet<Text> = IndexSet::new();
        let keys = |vars: &Map| vars.keys().map(|key| Text::from(key.to_string())).collect::<Vec<_>>();
        for layer in self.layers().collect::<Vec<_>>().into_iter().rev() {
            match layer {
                Layer::Plain(vars) => names.extend(keys(vars)),
                Layer::Set(host) => names.extend(host.vars.set.keys().cloned()),
                Layer::Facts(host) => {
                    names.insert("ansible_facts".into());
                    names.extend(
                        keys(&host.vars.facts)
                            .into_iter()
                            .filter(|name| self.injects(name) && !is_setting(name)),
                    );
                }
            }
        }
        names.extend(keys(&self.world.constants));
        names.extend(magic::NAMES.split(' ').filter(|name| magic::get(self, name).is_some()).map(Text::from));
        names.into_iter().collect()
    }
}

/// The value of `hostvars`.
#[derive(Debug)]
pub(super) struct Fleet {
    pub world: Arc<World>,
    pub reader: Option<Text>,
}

impl Scope for Fleet {
    fn get(&self, name: &str) -> Option<Value> {
        let host = self.world.inventory().resolve(name)?;
        Some(match Variables::new(&self.world, Some(&host), None) {
            Ok(variables) => Value::Scope(Arc::new(Variables { reader: self.reader.clone(), ..variables })),
            Err(fault) => {
                self.world.report(fault);
                Value::Unknown(Arc::new(Unknown { host, task: "reading its variables".into() }))
            }
        })
    }

    fn names(&self) -> Vec<Text> {
        self.world.inventory().hosts().cloned().collect()
    }
}
