//! Runs plays on hosts and emits typed events.
