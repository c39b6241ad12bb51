//! Reads what a foreign module printed.

use moorline_protocol::{Fields, Reply};

use crate::{Failure, Output, Result};

pub(super) fn read(name: &str, output: &Output) -> Result<Reply> {
    let Some(fields) = first_object(&output.stdout) else {
        let why = output.complaint().lines().next_back().unwrap_or("it printed nothing");
        let failure = Failure::new(format!("`{name}` gave no result: {why}")).with("rc", output.rc);
        return Err(failure.with("module_stdout", &*output.stdout).with("module_stderr", &*output.stderr));
    };
    Ok(Reply::from_result(fields))
}

/// There may be other text before and after it.
fn first_object(text: &str) -> Option<Fields> {
    let mut starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.find_map(|start| serde_json::Deserializer::from_str(&text[start..]).into_iter().next()?.ok())
}
