//! What holds now, worked out once for all receivers, and again only after a change.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::news::{Conditions, Faults};
use crate::service::Environment;

/// For what time alone changes, such as the end of a hold.
const LONGEST_KEPT: Duration = Duration::from_secs(60);

pub(super) struct Board<'a> {
    environment: &'a Environment,
    has_changed: Mutex<Box<dyn FnMut() -> bool + Send>>,
    latest: Mutex<Option<(Instant, Faults, Arc<Conditions>)>>,
}

impl<'a> Board<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        let has_changed = Mutex::new(Box::new(environment.controller.changes()) as Box<_>);
        Self { environment, has_changed, latest: Mutex::default() }
    }

    /// `None` until the first look, when a fault that is not known yet would seem to have cleared.
    pub fn conditions(&self) -> Option<Arc<Conditions>> {
        let is_ready = self.environment.controller.is_ready();
        let faults = Some(self.environment.faults()).filter(|it| is_ready || it.environment.is_some())?;
        let (has_changed, mut latest) = (self.has_changed.lock()(), self.latest.lock());
        latest.take_if(|(at, known, _)| has_changed || *known != faults || at.elapsed() > LONGEST_KEPT);
        let look = || (Instant::now(), faults.clone(), Arc::new(self.environment.conditions(faults)));
        Some(latest.get_or_insert_with(look).2.clone())
    }
}

impl Environment {
    pub(super) fn faults(&self) -> Faults {
        Faults {
            environment: self.controller.fault(),
            config: self.config_error.lock().clone(),
            git: self.meters.fetch_error.lock().clone(),
        }
    }

    pub(super) fn conditions(&self, faults: Faults) -> Conditions {
        let status = self.controller.status();
        self.controller.ledger().with_fleet(|fleet| Conditions::of(fleet, status, faults))
    }
}
