//! What a preview of the whole fleet leaves behind, so that a few hosts can run as if all did.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use moorline_template::Text;

use crate::{PlayId, Serial, TaskId, effects::Edit};

/// It holds variables' values, so it is kept in memory only.
#[derive(Default)]
pub struct Rehearsal {
    pub(crate) plays: Vec<RehearsedPlay>,
    /// The position of each task in the order in which the preview met them.
    pub(crate) positions: HashMap<TaskId, usize>,
    /// What hosts set, in order of position.
    pub(crate) edits: Vec<RehearsedEdit>,
    /// By the index of the play that sets the value, and the host that it belongs to.
    pub(crate) needs: BTreeMap<(usize, Text), Need>,
    /// The host that each `run_once` task ran on.
    pub(crate) runners: HashMap<TaskId, Text>,
    /// The same by batch, in plays with a `serial` of their own.
    pub(crate) batch_runners: HashMap<(TaskId, usize), Text>,
    /// Whether it could not tell what some task does to the inventory, and so who is in later plays.
    pub(crate) has_blind_groups: bool,
    /// How many steps it has taken.
    pub(crate) length: usize,
    pub(crate) down: BTreeSet<Text>,
}

impl std::fmt::Debug for Rehearsal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rehearsal").finish_non_exhaustive()
    }
}

pub(crate) struct RehearsedPlay {
    pub id: PlayId,
    pub hosts: Vec<Text>,
    pub serial: Option<Serial>,
    pub has_run_once: bool,
    /// The indexes of its edits.
    pub edits: std::ops::Range<usize>,
}

pub(crate) struct RehearsedEdit {
    pub position: usize,
    /// The host whose task made it.
    pub by: Text,
    pub edit: Edit,
}

/// Hosts read a value that comes from a task's result on another host.
pub(crate) struct Need {
    pub variable: Text,
    /// Whether the preview could not know it.
    pub uncertain: bool,
    /// Whether it is read in the play that sets it, other than as the shared result of `run_once`.
    pub within_play: bool,
    pub readers: BTreeSet<Text>,
}

/// Who runs in each play. The caller may change it, such as to add a play's hosts as joiners.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// The hosts that run every play that names them.
    pub targets: Vec<Text>,
    /// How many of the first targets go before all others.
    pub leading: usize,
    /// For plays with no `serial` of their own.
    pub serial: Serial,
    /// Every play, in order.
    pub plays: Vec<PlayLayout>,
    /// Hosts whose results the targets need, and that are down; each with the variable.
    pub missing: BTreeMap<Text, Text>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlayLayout {
    pub play: PlayId,
    /// Other hosts that run this play only, each with the reason.
    pub joiners: BTreeMap<Text, String>,
    /// Why the default `serial` can't apply, if it can't.
    pub one_batch_because: Option<String>,
    /// The batches as the preview foresees them.
    pub batches: Vec<Vec<Text>>,
}

impl Layout {
    /// Those of `hosts` that run play `index`.
    pub(crate) fn runners(&self, index: usize, hosts: &[Text]) -> Vec<Text> {
        let running: BTreeSet<_> = self.targets.iter().chain(self.plays[index].joiners.keys()).collect();
        hosts.iter().filter(|host| running.contains(host)).cloned().collect()
    }
}

impl Rehearsal {
    /// Whether a play after play `index` may have `host` in it.
    pub(crate) fn may_name_after(&self, index: usize, host: &Text) -> bool {
        self.plays[index + 1..].iter().any(|play| self.has_blind_groups || play.hosts.contains(host))
    }

    /// Each play with the hosts that it names.
    pub fn plays(&self) -> impl Iterator<Item = (&PlayId, &[Text])> {
        self.plays.iter().map(|play| (&play.id, play.hosts.as_slice()))
    }

    /// Lays out a real run for `targets`. Each play keeps its own order of hosts, except that those in
    /// `first` go before the others. `also` names plays that all their hosts join.
    pub fn layout(
        &self,
        targets: &BTreeSet<Text>,
        first: &[Text],
        serial: &Serial,
        also: &[PlayId],
    ) -> Layout {
        let mut layout = self.layout_for_preview(targets);
        layout.targets = first.iter().filter(|host| targets.contains(*host)).cloned().collect();
        layout.leading = layout.targets.len();
        layout.targets.extend(targets.iter().filter(|host| !first.contains(host)).cloned());
        layout.serial = serial.clone();
        for (play, rehearsed) in layout.plays.iter_mut().zip(&self.plays) {
            let joiners =
                rehearsed.hosts.iter().filter(|host| !targets.contains(*host) && !self.down.contains(*host));
            if also.contains(&play.play) {
                play.joiners
                    .extend(joiners.map(|host| (host.clone(), "the play belongs to every rollout".into())));
            }
        }
        self.add_needed_hosts(&mut layout, targets);
        for (index, rehearsed) in self.plays.iter().enumerate() {
            layout.plays[index].batches =
                self.batches(&layout, index, &rehearsed.hosts, rehearsed.serial.as_ref());
        }
        layout
    }

    /// Lays out a preview of `targets` alone.
    pub fn layout_for_preview(&self, targets: &BTreeSet<Text>) -> Layout {
        let bare = |play: &RehearsedPlay| PlayLayout {
            play: play.id.clone(),
            joiners: BTreeMap::new(),
            one_batch_because: None,
            batches: Vec::new(),
        };
        Layout {
            targets: targets.iter().cloned().collect(),
            plays: self.plays.iter().map(bare).collect(),
            ..Layout::default()
        }
    }

    /// A joiner has needs of its own, so this goes on until nobody is added.
    fn add_needed_hosts(&self, layout: &mut Layout, targets: &BTreeSet<Text>) {
        let mut running = targets.clone();
        running.extend(layout.plays.iter().flat_map(|play| play.joiners.keys().cloned()));
        loop {
            let before = running.len();
            for ((index, owner), need) in &self.needs {
                let Some(reader) = need.readers.intersection(&running).next().cloned() else { continue };
                let (play, variable) = (&mut layout.plays[*index], &need.variable);
                let reason = format!("{reader} needs `{variable}` from {owner}");
                if self.down.contains(owner) {
                    layout.missing.insert(owner.clone(), variable.clone());
                    continue;
                }
                if need.uncertain && !targets.contains(owner) {
                    play.joiners.entry(owner.clone()).or_insert_with(|| reason.clone());
                    running.insert(owner.clone());
                }
                let runs = targets.contains(owner) || play.joiners.contains_key(owner);
                if runs && need.within_play && self.plays[*index].serial.is_none() {
                    play.one_batch_because.get_or_insert(reason);
                }
            }
            if running.len() == before {
                return;
            }
        }
    }

    /// The host that a run of the whole fleet would give the play's `run_once` tasks.
    pub(crate) fn leader<'a>(&self, hosts: &'a [Text]) -> Option<&'a Text> {
        hosts.iter().find(|host| !self.down.contains(*host))
    }

    /// The batches of play `index`, whose whole host list is `hosts`.
    pub(crate) fn batches(
        &self,
        layout: &Layout,
        index: usize,
        hosts: &[Text],
        own: Option<&Serial>,
    ) -> Vec<Vec<Text>> {
        let play = &layout.plays[index];
        let leading = &layout.targets[..layout.leading];
        let leader = self.leader(hosts).filter(|_| own.is_none() && self.plays[index].has_run_once);
        let mut running = layout.runners(index, hosts);
        // Later batches use the results of `run_once` tasks, so the host that runs those goes first.
        running.sort_by_key(|host| (Some(host) != leader, !leading.contains(host)));
        let whole = Serial::default();
        let default = if play.one_batch_because.is_some() { &whole } else { &layout.serial };
        own.unwrap_or(default).batches(&running, hosts.len())
    }
}
