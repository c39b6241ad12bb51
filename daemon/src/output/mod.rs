//! A run's events as text, in the forms that Ansible's users and their scripts know.

mod adhoc;
pub mod diff;
mod listing;
mod playbook;
pub mod progress;
mod result;

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    sync::LazyLock,
};

pub use adhoc::AdhocPrinter;
use anstyle::{AnsiColor, Style};
pub use listing::{Listing, list};
use moorline_engine::{Outcome, Status};
pub use playbook::PlaybookPrinter;

const WIDTH: usize = 79;

static IS_COLOURED: LazyLock<bool> =
    LazyLock::new(|| is_on("ANSIBLE_FORCE_COLOR") || takes_colour(&io::stdout()));

/// As Ansible reads its switches.
fn is_on(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| !matches!(&*value.to_lowercase(), "" | "0" | "false" | "no"))
}

fn is_dumb_terminal() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}

pub fn takes_colour(stream: &impl IsTerminal) -> bool {
    let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    stream.is_terminal() && !is_refused && !is_on("ANSIBLE_NOCOLOR") && !is_dumb_terminal()
}

pub fn paint(colour: Option<AnsiColor>, text: impl Display) -> String {
    let text = inert(text);
    let style = Style::new().fg_color(colour.filter(|_| *IS_COLOURED).map(Into::into));
    format!("{style}{text}{style:#}")
}

/// Text from a host or a repository keeps its lines and tabs, and can't steer the terminal. That takes a lone
/// carriage return too, after which the rest of a line would hide its start.
fn inert(text: impl Display) -> String {
    let is_steering = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    text.to_string().replace("\r\n", "\n").replace(is_steering, "\u{fffd}")
}

fn colour(outcome: &Outcome) -> Option<AnsiColor> {
    Some(match outcome.status {
        Status::Ok if outcome.changed => AnsiColor::Yellow,
        Status::Ok => AnsiColor::Green,
        Status::Skipped => AnsiColor::Cyan,
        Status::Failed => AnsiColor::Red,
        Status::Unreachable => AnsiColor::BrightRed,
    })
}

/// One write, so that hosts' lines do not mix. A closed pipe must not stop a run half way.
pub fn print(lines: &[String]) {
    let text: String = lines.iter().flat_map(|line| [line.as_str(), "\n"]).collect();
    _ = progress::above(|| io::stdout().lock().write_all(text.as_bytes()));
}

pub fn print_error(line: impl Display) {
    _ = progress::above(|| writeln!(io::stderr(), "{}", inert(line)));
}

fn banner(title: &str) -> String {
    paint(None, format!("\n{title} {}", "*".repeat(WIDTH.saturating_sub(title.chars().count()).max(3))))
}

/// Asks at the terminal, if standard input is one.
fn prompt(question: &str, echo: bool) -> Option<String> {
    if !io::stdin().is_terminal() {
        return None;
    }
    if !echo {
        return rpassword::prompt_password(question).ok();
    }
    io::stderr().write_all(question.as_bytes()).ok()?;
    io::stdin().lines().next()?.ok()
}
