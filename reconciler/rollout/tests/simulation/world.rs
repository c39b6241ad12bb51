//! The hosts and the repository, as they really are.

use std::collections::BTreeMap;

use moorline_rollout::{Digest, Finding, Host, Revision, Seen, Sight, Survey};

/// SplitMix64.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }
}

/// It has one file, and a service that must be reloaded to use it.
#[derive(Default)]
pub struct Machine {
    pub file: u64,
    pub loaded: u64,
    pub is_down: bool,
    /// Its runs fail between writing the file and reloading.
    pub is_broken: bool,
}

pub struct World {
    pub dice: Dice,
    pub hosts: BTreeMap<Host, Machine>,
    /// What each revision wants in each host's file. An odd value fails the health check.
    pub revisions: BTreeMap<Revision, BTreeMap<Host, u64>>,
    pub checks_answer: bool,
    pub crashes: bool,
}

impl World {
    pub fn new(mut dice: Dice) -> Self {
        let hosts =
            (0..2 + dice.below(4)).map(|number| (format!("h{number}").into(), Machine::default())).collect();
        Self { dice, hosts, revisions: BTreeMap::new(), checks_answer: true, crashes: true }
    }

    /// Some hosts keep the value that they had, unless it was a bad one.
    pub fn commit(&mut self, is_bad: bool) -> Revision {
        let number = self.revisions.len() as u64 + 1;
        let before = self.revisions.values().last().cloned().unwrap_or_default();
        let mut value = |host| before.get(host).copied().filter(|old| old % 2 == 0 && self.dice.one_in(3));
        let wanted = self
            .hosts
            .keys()
            .map(|host| (host.clone(), value(host).unwrap_or(2 * number + u64::from(is_bad))));
        let (revision, wanted) = (Revision::new(&format!("{number:04}")), wanted.collect());
        self.revisions.insert(revision.clone(), wanted);
        revision
    }

    pub fn mend(&mut self) {
        self.hosts.values_mut().for_each(|machine| (machine.is_down, machine.is_broken) = (false, false));
        (self.checks_answer, self.crashes) = (true, false);
    }

    pub fn sight(&self, revision: &Revision, host: &Host) -> Sight {
        let (machine, wanted) = (&self.hosts[host], self.revisions[revision][host]);
        let seen = if machine.file == wanted { Seen::InSync } else { Seen::Differs };
        let finding = Finding {
            task: Digest(1),
            name: "Write".into(),
            fingerprint: Digest(wanted),
            seen,
            assumed: false,
            reads_host: false,
        };
        if machine.is_down { Sight::Unreachable("down".into()) } else { Sight::Seen(vec![finding]) }
    }

    pub fn survey(&self, revision: &Revision) -> Survey {
        let hosts = self.hosts.keys().map(|host| (host.clone(), self.sight(revision, host)));
        Survey { hosts: hosts.collect(), side_plays: Vec::new() }
    }
}
