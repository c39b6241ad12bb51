//! Notices when the wall clock is set, by comparing it with one that can't be.

use std::time::Instant;

use jiff::{SignedDuration, Timestamp};

/// A smaller step makes no wait much shorter or longer.
const NOTICEABLE: SignedDuration = SignedDuration::from_secs(10);

pub(crate) struct Clock {
    /// The last reading of both.
    anchor: (Timestamp, Instant),
    /// What all the steps so far add up to.
    pub stepped: SignedDuration,
}

impl Clock {
    /// Time does not run back, so if `last_entry` is still to come, the clock was set in between.
    pub fn new(last_entry: Option<Timestamp>) -> Self {
        let now = Timestamp::now();
        Self { anchor: (last_entry.unwrap_or(now).max(now), Instant::now()), stepped: SignedDuration::ZERO }
    }

    /// The step since the last one that was taken, if there is one.
    pub fn step(&mut self) -> Option<SignedDuration> {
        let (wall, steady) = (Timestamp::now(), Instant::now());
        let passed = SignedDuration::try_from(steady - self.anchor.1).unwrap_or_default();
        let step = wall.duration_since(self.anchor.0) - passed;
        if step.abs() >= NOTICEABLE {
            return Some(step);
        }
        self.anchor = (wall, steady);
        None
    }

    /// Once it is in the journal.
    pub fn take(&mut self, step: SignedDuration) {
        self.anchor.0 = self.anchor.0.checked_add(step).unwrap_or(self.anchor.0);
        self.stepped += step;
    }
}
