//! The reconciliation loop of one environment.
