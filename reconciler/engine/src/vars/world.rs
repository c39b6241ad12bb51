//! The inventory and every host's variables, as one run changes them.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
    sync::Arc,
};

use moorline_plugins::VarsPlugins;
use moorline_project::{Diagnostic, Inventory, Result};
use moorline_template::{Map, Marks, Text, Value};
use parking_lot::{Mutex, RwLock};

use super::{host::HostVars, magic};
use crate::{
    Options, Project,
    effects::{Author, Change, Edit},
    rehearsal::Need,
    tags::TagFilter,
};

type Needs = BTreeMap<(usize, Text), Need>;

pub(crate) struct World {
    pub project: Arc<Project>,
    /// The magic variables that are the same all through the run.
    pub(super) constants: Map,
    source: VarsPlugins,
    state: RwLock<State>,
    /// Kept by a preview of the whole fleet.
    needs: Option<Mutex<Needs>>,
    /// A host's variable files failed to load in the middle of a render.
    fault: Mutex<Option<Diagnostic>>,
}

struct State {
    inventory: Arc<Inventory>,
    /// To make again when the inventory is read anew.
    inventory_edits: Vec<Edit>,
    play: usize,
    playbook_dir: Arc<Path>,
    layers: HashMap<Text, Arc<[Arc<Map>]>>,
    hosts: HashMap<Text, Arc<HostVars>>,
    /// What hosts really have, while `hosts` holds what a rehearsal says that they would have by now.
    set_aside: HashMap<Text, Arc<HostVars>>,
}

/// One host's variables at one moment.
#[derive(Clone, Debug)]
pub(super) struct HostView {
    pub name: Text,
    /// From the inventory, lowest precedence first.
    pub layers: Arc<[Arc<Map>]>,
    pub vars: Arc<HostVars>,
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("World").finish_non_exhaustive()
    }
}

impl World {
    pub fn new(project: &Arc<Project>, options: &Options, tags: &TagFilter, tracks_needs: bool) -> Arc<Self> {
        let state = State {
            inventory: project.inventory.clone(),
            inventory_edits: Vec::new(),
            play: 0,
            playbook_dir: project.config.base_dir.as_path().into(),
            layers: HashMap::new(),
            hosts: HashMap::new(),
            set_aside: HashMap::new(),
        };
        Arc::new(Self {
            project: project.clone(),
            constants: magic::constants(project, options, tags),
            source: project.vars_source(),
            state: RwLock::new(state),
            needs: tracks_needs.then(Mutex::default),
            fault: Mutex::default(),
        })
    }

    pub fn enter_play(&self, index: usize, playbook_dir: &Arc<Path>) {
        let mut state = self.state.write();
        state.play = index;
        if state.playbook_dir != *playbook_dir {
            state.playbook_dir = playbook_dir.clone();
            state.layers.clear();
        }
    }

    pub fn inventory(&self) -> Arc<Inventory> {
        self.state.read().inventory.clone()
    }

    pub fn playbook_dir(&self) -> Arc<Path> {
        self.state.read().playbook_dir.clone()
    }

    pub fn facts(&self, host: &str) -> Arc<Map> {
        self.state.read().hosts.get(host).map(|vars| vars.facts.clone()).unwrap_or_default()
    }

    pub(super) fn host(&self, name: &Text) -> Result<HostView> {
        let state = self.state.read();
        let vars = state.hosts.get(name).cloned().unwrap_or_default();
        if let Some(layers) = state.layers.get(name) {
            return Ok(HostView { name: name.clone(), layers: layers.clone(), vars });
        }
        let (inventory, dir) = (state.inventory.clone(), state.playbook_dir.clone());
        drop(state);
        let layers: Arc<[_]> = inventory.host_vars(name, &dir, &self.source)?.into();
        self.state.write().layers.insert(name.clone(), layers.clone());
        Ok(HostView { name: name.clone(), layers, vars })
    }

    pub(super) fn report(&self, fault: Diagnostic) {
        self.fault.lock().get_or_insert(fault);
    }

    pub fn check(&self) -> Result<()> {
        self.fault.lock().take().map_or(Ok(()), Err)
    }

    /// Makes an edit that a task really made.
    pub fn commit(&self, edit: &Edit, author: &Author) -> Result<()> {
        if let Some(real) = self.state.write().set_aside.get_mut(&edit.host) {
            Arc::make_mut(real).apply(&edit.change, author, self.project.config.hash_behaviour);
        }
        self.apply(edit, author)
    }

    /// Makes an edit that `restore` takes back, if its host is set aside.
    pub fn apply(&self, edit: &Edit, author: &Author) -> Result<()> {
        let mut state = self.state.write();
        if edit.change.is_to_variables() {
            let vars = state.hosts.entry(edit.host.clone()).or_default();
            Arc::make_mut(vars).apply(&edit.change, author, self.project.config.hash_behaviour);
        } else if state.edit_inventory(edit)? {
            state.inventory_edits.push(edit.clone());
        }
        Ok(())
    }

    pub fn set_aside<'a>(&self, hosts: impl Iterator<Item = &'a Text>) {
        let mut state = self.state.write();
        state.set_aside =
            hosts.map(|host| (host.clone(), state.hosts.get(host).cloned().unwrap_or_default())).collect();
    }

    pub fn restore(&self) {
        let mut state = self.state.write();
        let real = std::mem::take(&mut state.set_aside);
        state.hosts.extend(real);
    }

    pub fn reload_inventory(&self) -> Result<()> {
        let Project { config, files, inventory, .. } = &*self.project;
        let fresh = Inventory::load(inventory.sources(), config, files)?;
        let mut state = self.state.write();
        state.inventory = Arc::new(fresh);
        state.layers.clear();
        for edit in state.inventory_edits.clone() {
            if matches!(edit.change, Change::AddHost { .. }) || state.inventory.contains(&edit.host) {
                state.edit_inventory(&edit)?;
            }
        }
        Ok(())
    }

    /// Notes that `reader` used a value that it takes a task on another host to get.
    pub fn note_need(&self, reader: &Text, variable: &str, value: &Value, author: &Author) {
        let Some(needs) = self.needs.as_ref().filter(|_| *reader != author.host) else { return };
        let marks = match value {
            Value::Marked(marked) => marked.marks,
            _ => Marks::empty(),
        };
        let uncertain = matches!(value.unmarked(), Value::Unknown(_)) || marks.contains(Marks::ASSUMED);
        if !uncertain && !marks.contains(Marks::REGISTERED) {
            return;
        }
        let within_play = !author.is_shared && author.play == self.state.read().play;
        let mut needs = needs.lock();
        let need = needs.entry((author.play, author.host.clone())).or_insert_with(|| Need {
            variable: variable.into(),
            uncertain,
            within_play,
            readers: BTreeSet::new(),
        });
        need.uncertain |= uncertain;
        need.within_play |= within_play;
        need.readers.insert(reader.clone());
    }

    pub fn author(&self, host: &Text) -> Author {
        Author { host: host.clone(), play: self.state.read().play, is_shared: false }
    }

    pub fn take_needs(&self) -> Needs {
        self.needs.as_ref().map(|needs| std::mem::take(&mut *needs.lock())).unwrap_or_default()
    }
}

impl State {
    /// Returns whether anything changed.
    fn edit_inventory(&mut self, edit: &Edit) -> Result<bool> {
        let changed = match &edit.change {
            Change::AddHost { name, groups, vars } => {
                Arc::make_mut(&mut self.inventory).add_host(name, groups, vars)?
            }
            Change::Group { group, parents } => {
                Arc::make_mut(&mut self.inventory).add_to_group(&edit.host, group, parents)?
            }
            _ => false,
        };
        if changed {
            self.layers.clear();
        }
        Ok(changed)
    }
}
