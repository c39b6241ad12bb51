//! One environment's events, and the fleet that they add up to.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::{SignedDuration, Timestamp};
use moorline_rollout::{Digest, Event, Fleet};
use parking_lot::{Mutex, RwLock};

use crate::clock::Clock;
use crate::index::Index;
use crate::journal::{FORMAT, Journal, Reader, Start};
use crate::{Entry, Error, Key, Query, Result, at};

pub struct Ledger {
    /// Or else the damage, which lasts until an operator has mended the file.
    journal: std::result::Result<Mutex<Journal>, String>,
    fleet: RwLock<Fleet>,
    clock: Mutex<Clock>,
    index: Index,
    /// False at first, and after the index missed a write. The next query then checks it.
    is_indexed: AtomicBool,
}

impl Ledger {
    pub(crate) fn open(path: &Path, key: &Key, index: Index) -> Result<Self> {
        let key = key.digest(b"journal");
        if !path.try_exists().map_err(at(path))? {
            Journal::create(path, &Start { format: FORMAT, key, seq: 0, fleet: Fleet::default() })?;
        }
        let (journal, fleet, last_entry) = match replay(path, key) {
            Ok((journal, fleet, last_entry)) => (Ok(Mutex::new(journal)), fleet, last_entry),
            Err(Error::Damaged(damage)) => (Err(damage), Fleet::default(), None),
            Err(error) => return Err(error),
        };
        let clock = Clock::new(last_entry).into();
        Ok(Self { journal, fleet: RwLock::new(fleet), clock, index, is_indexed: AtomicBool::new(false) })
    }

    /// An error if the journal is damaged. The fleet is then empty, and nothing can be recorded.
    pub fn check(&self) -> Result<()> {
        self.journal().map(drop)
    }

    pub fn with_fleet<T>(&self, read: impl FnOnce(&Fleet) -> T) -> T {
        read(&self.fleet.read_recursive())
    }

    /// The events take effect only once they are on disk.
    pub fn record(&self, events: Vec<Event>) -> Result<Vec<Entry>> {
        self.decide(|_| Ok(events))
    }

    /// Records what `decide` returns, with nothing else recorded in between.
    pub fn decide<E: From<Error>>(
        &self,
        decide: impl FnOnce(&Fleet) -> std::result::Result<Vec<Event>, E>,
    ) -> std::result::Result<Vec<Entry>, E> {
        let mut journal = self.journal()?.lock();
        let mut clock = self.clock.lock();
        if let Some(by) = clock.step() {
            self.append(&mut journal, vec![Event::ClockStepped { by }])?;
            clock.take(by);
        }
        Ok(self.append(&mut journal, self.with_fleet(decide)?)?)
    }

    fn append(&self, journal: &mut Journal, events: Vec<Event>) -> Result<Vec<Entry>> {
        let at = Timestamp::now();
        let entries: Vec<_> =
            (journal.last_seq + 1..).zip(events).map(|(seq, event)| Entry { seq, at, event }).collect();
        if entries.is_empty() {
            return Ok(entries);
        }
        journal.append(&entries)?;
        let mut fleet = self.fleet.write();
        entries.iter().for_each(|entry| fleet.apply(entry.at, &entry.event));
        drop(fleet);
        if self.index.add(&entries).is_err() {
            self.is_indexed.store(false, Ordering::Relaxed);
        }
        Ok(entries)
    }

    pub fn history(&self, query: &Query) -> Result<Vec<Entry>> {
        let journal = self.journal()?.lock();
        if !self.is_indexed.load(Ordering::Relaxed) {
            self.index.mirror(journal.path())?;
            self.is_indexed.store(true, Ordering::Relaxed);
        }
        drop(journal);
        self.index.find(query)
    }

    /// Drops the entries before `cutoff`, and keeps what they add up to. Returns how many went.
    pub fn forget_before(&self, cutoff: Timestamp) -> Result<usize> {
        let mut journal = self.journal()?.lock();
        // A clock that has jumped ahead makes nothing older.
        let cutoff =
            cutoff.checked_sub(self.clock.lock().stepped.max(SignedDuration::ZERO)).unwrap_or(Timestamp::MIN);
        let (mut start, mut reader) = Reader::open(journal.path())?;
        let (mut count, mut length) = (0, 0);
        while let Some(entry) = reader.next().transpose()?.filter(|entry| entry.at < cutoff) {
            start.fleet.apply(entry.at, &entry.event);
            (start.seq, count, length) = (entry.seq, count + 1, reader.journal.length);
        }
        if count > 0 {
            journal.cut(&start, length)?;
            self.is_indexed.store(self.index.mirror(journal.path()).is_ok(), Ordering::Relaxed);
        }
        Ok(count)
    }

    fn journal(&self) -> Result<&Mutex<Journal>> {
        self.journal.as_ref().map_err(|damage| Error::Damaged(damage.clone()))
    }
}

/// Returns also the time of the last entry.
fn replay(path: &Path, key: Digest) -> Result<(Journal, Fleet, Option<Timestamp>)> {
    let (Start { mut fleet, key: written_with, .. }, mut reader) = Reader::open(path)?;
    if written_with != key {
        return Err(Error::Damaged(format!("{} was written with another `key` file", path.display())));
    }
    let mut last = None;
    while let Some(entry) = reader.next().transpose()? {
        fleet.apply(entry.at, &entry.event);
        last = Some(entry.at);
    }
    Ok((reader.journal, fleet, last))
}
