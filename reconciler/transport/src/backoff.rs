//! The pause between two attempts.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

/// Sleeps for about `pause`, and doubles it. Those who were refused together must not come back together.
pub(crate) async fn sleep(pause: &mut Duration, longest: Duration) {
    let jitter = RandomState::new().hash_one(()) % 1000;
    tokio::time::sleep(pause.mul_f64(0.5 + jitter as f64 / 1000.0)).await;
    *pause = longest.min(*pause * 2);
}
