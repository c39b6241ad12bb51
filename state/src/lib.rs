//! The ledger and the fact cache.
