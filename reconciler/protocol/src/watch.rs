//! Tells the controller when something that a preview looked at has changed.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::Call;
use crate::link::Link;

/// Watchers that have gone never say so, so the oldest makes room.
const MAX_WATCHERS: usize = 32;

/// One look at a host by one watcher. Its next round replaces all that this one watches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Round {
    pub watcher: u64,
    pub number: u64,
}

/// Sends the one notice that a round may have.
pub type Alarm = Box<dyn FnOnce() + Send>;

/// Watches what calls name, until it is dropped.
pub trait Watch {
    fn new(alarm: Alarm) -> Self;

    /// Comes before the call runs, so that no change can fall between the look and the watch.
    fn add(&mut self, call: &Call);
}

pub(crate) struct Watches<W>(pub VecDeque<(Round, W)>);

impl<W: Watch> Watches<W> {
    pub fn of(&mut self, round: Round, link: &Link) -> &mut W {
        let found = self.0.iter().position(|(known, _)| *known == round).unwrap_or_else(|| {
            self.0.retain(|(known, _)| known.watcher != round.watcher);
            self.0.push_front((round, W::new(link.alarm(round))));
            self.0.truncate(MAX_WATCHERS);
            0
        });
        &mut self.0[found].1
    }
}
