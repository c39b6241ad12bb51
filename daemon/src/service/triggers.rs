//! What wakes an environment: the poll, the sweep's schedule, and changes to files.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::time::sleep;
use tokio_cron_scheduler::{Job, JobScheduler};
use tracing::{debug, error};

use super::Environment;
use crate::config::values::Schedule;

/// Git writes in several steps.
const SETTLE: Duration = Duration::from_millis(20);
/// Asking the leader's ledger costs nothing, so a follower does not wait for its poll.
const FOLLOW_EVERY: Duration = Duration::from_secs(1);

impl Environment {
    /// Never ends. The first fetch is the caller's.
    pub(super) async fn keep_fetching(self: &Arc<Self>) {
        let mut watcher = None;
        loop {
            // A repository that is not there yet is watched once it is.
            if watcher.is_none() {
                watcher = self.config.remote.local_path().and_then(|path| self.watch_repository(path));
                watcher.iter().for_each(|_| self.prompt.notify_one());
            }
            let is_following = self.leader.is_some() && self.meters.fetch_error.lock().is_none();
            tokio::select! {
                () = sleep(if is_following { FOLLOW_EVERY } else { self.config.poll }) => {}
                () = self.prompt.notified() => sleep(SETTLE).await,
            }
            self.fetch().await;
        }
    }

    fn watch_repository(self: &Arc<Self>, path: &Path) -> Option<RecommendedWatcher> {
        let dir = git2::Repository::open(path).ok()?.commondir().to_owned();
        let environment = Arc::downgrade(self);
        let prompt =
            move || environment.upgrade().iter().for_each(|environment| environment.prompt.notify_one());
        let places = [(dir.join("refs"), RecursiveMode::Recursive), (dir, RecursiveMode::NonRecursive)];
        watch(&places, prompt).inspect_err(|error| debug!("{} is only polled: {error}", path.display())).ok()
    }

    /// Ends only with the controller. The loop's first round is a sweep already.
    pub(super) async fn keep_sweeping(self: &Arc<Self>) {
        match &self.config.sweep {
            // The wait starts when a sweep is done, so that a slow fleet still has rests.
            Schedule::Every(period) => loop {
                sleep(*period).await;
                _ = self.controller.sweep().await;
            },
            Schedule::Cron(expression) => {
                if let Err(error) = self.sweep_on(expression).await {
                    error!("the sweep's schedule failed: {error}");
                }
            }
        }
    }

    async fn sweep_on(&self, expression: &str) -> Result<()> {
        let (mut scheduler, controller) = (JobScheduler::new().await?, Arc::downgrade(&self.controller));
        let job = Job::new(expression, move |_, _| {
            controller.upgrade().iter().for_each(|controller| drop(controller.sweep()))
        })?;
        scheduler.add(job).await?;
        scheduler.start().await?;
        let controller = self.controller.clone();
        // A task of its own, as this one is cut off when the loop ends.
        let end = async move {
            controller.stopping().await;
            scheduler.shutdown().await
        };
        Ok(tokio::spawn(end).await??)
    }
}

/// Calls back on each change, and not on a mere read.
pub(super) fn watch(
    places: &[(PathBuf, RecursiveMode)],
    on_change: impl Fn() + Send + 'static,
) -> notify::Result<RecommendedWatcher> {
    let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
    let mut watcher = RecommendedWatcher::new(move |_: notify::Result<notify::Event>| on_change(), config)?;
    places.iter().try_for_each(|(path, mode)| watcher.watch(path, *mode))?;
    Ok(watcher)
}
