//! The output of `moorline playbook`.

use anstyle::AnsiColor;
use moorline_engine::{Event, Forgiven, Outcome, Recap, Report, Status, Supervisor, TaskInfo, TaskReport};
use moorline_project::Config;
use parking_lot::Mutex;

use super::{banner, colour, diff, paint, print, result};

pub struct PlaybookPrinter {
    shows_ok: bool,
    shows_skipped: bool,
    verbosity: u8,
    /// The last task whose banner was printed.
    current: Mutex<Option<std::sync::Arc<TaskInfo>>>,
}

impl PlaybookPrinter {
    pub fn new(config: &Config, verbosity: u8) -> Self {
        Self {
            shows_ok: config.display_ok_hosts,
            shows_skipped: config.display_skipped_hosts,
            verbosity,
            current: Mutex::default(),
        }
    }

    /// Puts the task's banner before `lines`, unless it is the last one printed.
    fn print_under(&self, task: &std::sync::Arc<TaskInfo>, mut lines: Vec<String>) {
        let mut current = self.current.lock();
        if !current.replace(task.clone()).is_some_and(|last| std::sync::Arc::ptr_eq(&last, task)) {
            let mut heading = vec![banner(&format!(
                "{} [{}]",
                if task.is_handler { "RUNNING HANDLER" } else { "TASK" },
                task.title.trim()
            ))];
            heading.extend(
                (self.verbosity >= 2)
                    .then(|| format!("task path: {}:{}", task.origin.file.display(), task.origin.line)),
            );
            lines.splice(..0, heading);
        }
        print(&lines);
    }

    fn finished(&self, report: &TaskReport) {
        let mut lines = Vec::new();
        let is_summed_up =
            !report.items.is_empty() && matches!(report.outcome.status, Status::Ok | Status::Failed);
        for outcome in report.items.iter().chain((!is_summed_up).then_some(&report.outcome)) {
            lines.extend(outcome.diffs.iter().filter(|_| outcome.changed).flat_map(diff::coloured));
            lines.extend(self.line(report, outcome).map(|line| paint(colour(outcome), line)));
            // It names a file and a line, which JSON would fold into one.
            let long = outcome
                .message()
                .filter(|message| message.contains("\n  | ") || message.contains("\n  hint: "));
            lines.extend(
                long.filter(|_| outcome.status == Status::Failed)
                    .map(|message| paint(colour(outcome), format!("error: {message}"))),
            );
        }
        lines.extend(
            (report.forgiven == Some(Forgiven::Ignored)).then(|| paint(Some(AnsiColor::Cyan), "...ignoring")),
        );
        if !lines.is_empty() {
            self.print_under(&report.task, lines);
        }
    }

    fn line(&self, report: &TaskReport, outcome: &Outcome) -> Option<String> {
        let delegate = outcome.delegate.as_ref().filter(|delegate| **delegate != report.host);
        let host = delegate.map_or_else(
            || format!("[{}]", report.host),
            |delegate| format!("[{} -> {delegate}]", report.host),
        );
        let json = || {
            result::json(
                result::shown(outcome, &report.task.module),
                outcome.always_shown || self.verbosity >= 3,
            )
        };
        let item = outcome.label.as_ref().map(|label| format!("(item={label})"));
        let word = match (outcome.status, &item) {
            (Status::Failed | Status::Unreachable, Some(item)) => {
                return Some(format!("failed: {host} {item} => {}", json()));
            }
            (Status::Failed, None) => return Some(format!("fatal: {host}: FAILED! => {}", json())),
            (Status::Unreachable, None) => return Some(format!("fatal: {host}: UNREACHABLE! => {}", json())),
            (Status::Ok, _) if outcome.changed => "changed",
            (Status::Ok, _) => self.shows_ok.then_some("ok")?,
            (Status::Skipped, _) => self.shows_skipped.then_some("skipping")?,
        };
        let is_gathering = report.task.module.ends_with("gather_facts");
        let is_detailed = outcome.always_shown || (self.verbosity > 0 && !is_gathering);
        let parts = [Some(format!("{word}: {host}")), item, is_detailed.then(json)];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(" => "))
    }

    pub fn recap(&self, report: &Report) {
        let mut lines = vec![banner("PLAY RECAP")];
        lines.extend(report.recap.iter().map(|(host, recap)| recap_line(host, recap)));
        for (host, data) in &report.statistics {
            lines.push(paint(
                None,
                format!(
                    "statistics of {}: {}",
                    host.as_deref().unwrap_or("the run"),
                    result::json(data.clone(), false)
                ),
            ));
        }
        lines.push(String::new());
        print(&lines);
    }
}

fn recap_line(host: &str, recap: &Recap) -> String {
    use AnsiColor::{BrightMagenta, BrightRed, Cyan, Green, Red, Yellow};
    let counters = [
        ("ok", recap.ok, Green),
        ("changed", recap.changed, Yellow),
        ("unreachable", recap.unreachable, BrightRed),
        ("failed", recap.failed, Red),
        ("skipped", recap.skipped, Cyan),
        ("rescued", recap.rescued, Green),
        ("ignored", recap.ignored, BrightMagenta),
    ];
    let counters = counters
        .map(|(name, count, colour)| paint((count > 0).then_some(colour), format!("{name}={count:<4}")));
    let colour = match recap {
        _ if recap.failed + recap.unreachable > 0 => Red,
        _ if recap.changed > 0 => Yellow,
        _ => Green,
    };
    format!("{} : {}", paint(Some(colour), format!("{host:<26}")), counters.join(" "))
}

impl Supervisor for PlaybookPrinter {
    fn event(&self, event: Event) {
        match event {
            Event::PlayStarted { name, .. } => print(&[banner(&format!("PLAY [{}]", name.trim()))]),
            Event::NoHostsMatched => print(&[paint(Some(AnsiColor::Cyan), "skipping: no hosts matched")]),
            Event::TaskStarted(task) if self.shows_ok && self.shows_skipped => {
                self.print_under(&task, Vec::new())
            }
            Event::Retrying { host, task, attempts_left } => {
                let line =
                    format!("FAILED - RETRYING: [{host}]: {} ({attempts_left} retries left).", task.title);
                self.print_under(&task, vec![paint(Some(AnsiColor::BrightBlack), line)]);
            }
            Event::TaskFinished(report) => self.finished(&report),
            Event::Included { what, hosts, label } => {
                let item = label.map(|label| format!(" => (item={label})")).unwrap_or_default();
                print(&[paint(
                    Some(AnsiColor::Cyan),
                    format!("included: {what} for {}{item}", hosts.join(", ")),
                )]);
            }
            Event::Aborted => print(&[banner("NO MORE HOSTS LEFT")]),
            Event::Warning(warning) => super::print_error(format_args!("warning: {warning}")),
            Event::TaskStarted(_) | Event::FactsGathered { .. } | Event::DebtSettled { .. } => {}
        }
    }

    fn prompt(&self, question: &str, echo: bool) -> Option<String> {
        super::prompt(question, echo)
    }
}
