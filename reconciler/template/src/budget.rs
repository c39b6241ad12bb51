//! The limits of one render. A render never leaves its thread, so the thread keeps the count.

use std::cell::Cell;

use crate::{Result, error::failed};

const MAX_STEPS: usize = 50_000_000;
const MAX_DEPTH: usize = 256;
const MAX_ITEMS: usize = 5_000_000;
const MAX_TEXT_MIB: usize = 64;
const BYTES_PER_STEP: usize = 32;

/// The stack that any one level may use, with a wide margin for unoptimised builds.
const STACK_RESERVE: usize = 256 << 10;
const STACK_SEGMENT: usize = 4 << 20;

thread_local! {
    static STEPS: Cell<usize> = const { Cell::new(0) };
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

pub fn spend(steps: usize) -> Result<()> {
    STEPS.set(STEPS.get().saturating_add(steps));
    if STEPS.get() > MAX_STEPS {
        return Err(failed!("the template takes more than {MAX_STEPS} steps"));
    }
    Ok(())
}

/// Call before making a list of `count` items.
pub fn reserve_items(count: usize) -> Result<()> {
    check_items(count)?;
    spend(count)
}

/// Call as a list grows to `count` items.
pub fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        return Err(failed!("the template makes a list of more than {MAX_ITEMS} items"));
    }
    Ok(())
}

/// Call as text grows to `length` bytes.
pub fn check_text(length: usize) -> Result<()> {
    if length > MAX_TEXT_MIB << 20 {
        return Err(failed!("the template makes more than {MAX_TEXT_MIB} MiB of text"));
    }
    Ok(())
}

/// Call before making or reading text of `length` bytes.
pub fn reserve_text(length: usize) -> Result<()> {
    check_text(length)?;
    spend(length / BYTES_PER_STEP)
}

/// Runs one level of recursion. The outermost level starts a new count.
pub fn nested<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Level(usize);
    impl Drop for Level {
        fn drop(&mut self) {
            DEPTH.set(self.0);
        }
    }
    let level = Level(DEPTH.replace(DEPTH.get() + 1));
    match level.0 {
        0 => STEPS.set(0),
        MAX_DEPTH.. => {
            return Err(failed!("variables, macros or data nest more than {MAX_DEPTH} deep, or in a loop"));
        }
        _ => spend(1)?,
    }
    with_stack(work)
}

pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_RESERVE, STACK_SEGMENT, work)
}
