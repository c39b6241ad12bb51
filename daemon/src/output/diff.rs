//! A module's differences as a unified diff.

use anstyle::AnsiColor;
use moorline_protocol::Diff;
use similar::TextDiff;

use super::paint;

pub fn unified(diff: &Diff) -> String {
    let compare = |before: &str, after: &str, headers: (&str, &str)| {
        TextDiff::from_lines(before, after).unified_diff().header(headers.0, headers.1).to_string()
    };
    match diff {
        Diff::Note(note) => format!("{}\n", note.trim_end()),
        Diff::Text { before, after } => {
            let header = |side: &str, name: &str| {
                if name.is_empty() { side.to_owned() } else { format!("{side}: {name}") }
            };
            compare(
                &before.text,
                &after.text,
                (&header("before", &before.header), &header("after", &after.header)),
            )
        }
        Diff::Properties { before, after } => {
            let lines = |fields: &moorline_protocol::Fields| {
                fields.iter().map(|(name, value)| format!("{name}: {value}\n")).collect::<String>()
            };
            compare(&lines(before), &lines(after), ("before", "after"))
        }
    }
}

pub fn coloured(diff: &Diff) -> Vec<String> {
    coloured_lines(&unified(diff))
}

pub fn coloured_lines(unified: &str) -> Vec<String> {
    let colour = |line: &str| match line.chars().next() {
        Some('+') => Some(AnsiColor::Green),
        Some('-') => Some(AnsiColor::Red),
        Some('@') => Some(AnsiColor::Cyan),
        _ => None,
    };
    unified.lines().map(|line| paint(colour(line), line)).collect()
}
