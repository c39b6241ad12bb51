//! The daemon's answers as text for people.

pub mod plan;
pub mod revision;
pub mod status;

use moorline_state::Entry;

use crate::output::{paint, print};

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    print(&[serde_json::to_string_pretty(value)?]);
    Ok(())
}

pub fn entry_line(entry: &Entry, environment: Option<&str>) -> String {
    let environment = environment.map(|name| format!("{name}  ")).unwrap_or_default();
    paint(None, format!("{:.0}  {environment}{}", entry.at, indent_rest(&entry.event.to_string(), 22)))
}

fn indent_rest(text: &str, columns: usize) -> String {
    text.replace('\n', &format!("\n{:columns$}", ""))
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
