//! Posts one message.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use moorline_project::http::{HttpOptions, agent};
use tracing::warn;

use crate::service::Environment;

const PATIENCE: Duration = Duration::from_secs(10);
const ANSWER_BYTES_READ: u64 = 16 << 10;
/// GitLab's answer to `pending` or `running` for a commit that is at least as far along.
const ALREADY_THERE: &str = "Cannot transition status";

pub(super) struct Letter {
    /// It may be a secret, so it appears in no message.
    pub url: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
    /// Further answers that mean that it will never be taken.
    pub hopeless: &'static [u16],
}

impl Environment {
    /// An error means that it is worth trying again.
    pub(super) async fn deliver(&self, letter: Result<Letter>) -> Result<()> {
        let hopeless = letter.as_ref().map_or(&[][..], |letter| letter.hopeless);
        let answer = tokio::task::spawn_blocking(move || post(&letter?)).await?;
        let is_taken =
            |(code, text): &(u16, String)| (200..300).contains(code) || text.contains(ALREADY_THERE);
        if answer.as_ref().is_ok_and(is_taken) {
            self.meters.deliveries.inc();
            return Ok(());
        }
        self.meters.failed_deliveries.inc();
        let (code, _) = answer?;
        // The same message would be refused again, and would hold up the next.
        ensure!(matches!(code, 400 | 413 | 422) || hopeless.contains(&code), "it answered with {code}");
        warn!("a notification or commit status was refused with {code}, and is dropped");
        Ok(())
    }
}

/// Follows no redirect, which could take a token elsewhere.
fn post(letter: &Letter) -> Result<(u16, String)> {
    let agent = agent(&HttpOptions { follow_redirects: false, ..HttpOptions::default() })?;
    let request = agent.post(&letter.url).config().http_status_as_error(false).timeout_global(Some(PATIENCE));
    let request = request.build().content_type("application/json");
    let request = letter.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
    let mut response = request
        .send(&letter.body)
        .map_err(|error| anyhow!(error.to_string().replace(&letter.url, "its address")))?;
    let text =
        response.body_mut().with_config().limit(ANSWER_BYTES_READ).read_to_string().unwrap_or_default();
    Ok((response.status().as_u16(), text))
}
