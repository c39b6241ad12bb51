//! The methods of what `cycler(...)` gives.

use crate::{Result, args::Args, builtins::Table, py::Py};

pub const METHODS: Table = &[("next", next), ("reset", |cycler, _| turn_to(cycler, 0))];

fn next(cycler: &Py, _: &Args) -> Result<Py> {
    let current = cycler.item(&"current".into())?;
    turn_to(cycler, cycler.item(&"pos".into())?.int()? + 1)?;
    Ok(current)
}

pub fn turn_to(cycler: &Py, turn: i64) -> Result<Py> {
    let Py::Cycler(fields) = cycler else { return Err(cycler.mismatch("a cycler")) };
    let items = cycler.item(&"items".into())?;
    let position = Py::Int(turn).operate("%", &items.len()?.into())?;
    let state = [("current".into(), items.item(&position)?), ("pos".into(), position)];
    Ok(fields.change(|fields| fields.extend(state))?.into())
}
