//! A lock for attempts to open something, under which those who wait share a failure.

use std::time::Instant;

use tokio::sync::{Mutex, MutexGuard};

use crate::Error;

/// Without the sharing, a hundred callers would each wait out the timeout of one dead bastion.
#[derive(Default)]
pub(crate) struct OneAtATime(Mutex<Option<(Instant, Error)>>);

pub(crate) struct Turn<'a>(MutexGuard<'a, Option<(Instant, Error)>>);

impl OneAtATime {
    /// Fails if another attempt did so during the wait.
    pub async fn turn(&self) -> Result<Turn<'_>, Error> {
        let arrived = Instant::now();
        let failure = self.0.lock().await;
        match &*failure {
            Some((when, error)) if *when > arrived => Err(error.clone()),
            _ => Ok(Turn(failure)),
        }
    }
}

impl Turn<'_> {
    pub fn finish<T>(mut self, outcome: Result<T, Error>) -> Result<T, Error> {
        outcome.inspect_err(|error| *self.0 = Some((Instant::now(), error.clone())))
    }
}
