//! Lookups of the controller's environment and commands.

use std::path::Path;

use moorline_template::{Lookups, Marks, Value};

use super::{Call, Found, Outcome, from_diagnostic};
use crate::program;

pub fn env(call: &Call) -> Found {
    call.renderer.mark(call.admit_environment()? | Marks::EXTERNAL | Marks::UNTRUSTED);
    let read = |term: &str| {
        let name = term.split_whitespace().next().unwrap_or_default();
        let value = call.config.env.get(name).map(|value| value.as_str().into());
        value.or_else(|| call.options.get("default").cloned()).unwrap_or_else(|| "".into())
    };
    Ok(call.texts()?.into_iter().map(read).collect())
}

pub fn pipe(call: &Call) -> Found {
    call.terms.iter().map(|command| Ok(run(call, command)?.trim_end().into())).collect()
}

pub fn lines(call: &Call) -> Found {
    let outputs = call.terms.iter().map(|command| run(call, command)).collect::<Outcome<Vec<_>>>()?;
    Ok(outputs.iter().flat_map(|output| output.lines()).map(Value::from).collect())
}

fn run(call: &Call, line: &Value) -> Outcome<String> {
    call.reach_outside()?;
    let mut command = program::command(Path::new("/bin/sh"), &call.config);
    command.arg("-c").arg(line.to_string()).current_dir(call.playbook_dir()?);
    let output = program::stdout(&mut command, "its command").map_err(from_diagnostic)?;
    Ok(String::from_utf8_lossy(&output).into_owned())
}
