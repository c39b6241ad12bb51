//! Pure decisions about a rollout: no I/O and no clock.
