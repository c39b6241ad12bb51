//! The output of `moorline adhoc`.

use moorline_engine::{Event, Outcome, Status, Supervisor, TaskReport};
use moorline_template::Value;

use super::{colour, diff, paint, print, result};

pub struct AdhocPrinter {
    pub is_one_line: bool,
}

impl AdhocPrinter {
    fn text(&self, report: &TaskReport) -> String {
        let (host, outcome) = (&report.host, &report.outcome);
        let word = match outcome.status {
            Status::Ok if outcome.changed => "CHANGED",
            Status::Ok => "SUCCESS",
            Status::Skipped => return format!("{host} | SKIPPED"),
            Status::Failed => "FAILED",
            Status::Unreachable => "UNREACHABLE",
        };
        let is_command = matches!(report.task.module.rsplit('.').next(), Some("command" | "shell" | "raw"));
        match outcome
            .result
            .get("rc")
            .filter(|_| is_command && !outcome.result.contains_key("ansible_job_id"))
        {
            Some(code) => format!("{host} | {word} | rc={code}{}", self.streams(outcome)),
            None => {
                let json = result::json(result::shown(outcome, &report.task.module), !self.is_one_line);
                format!("{host} | {word}{} => {json}", if outcome.status == Status::Ok { "" } else { "!" })
            }
        }
    }

    fn streams(&self, outcome: &Outcome) -> String {
        let [stdout, stderr, message] = ["stdout", "stderr", "msg"]
            .map(|name| outcome.result.get(name).map(Value::to_string).unwrap_or_default());
        if !self.is_one_line {
            return format!(" >>\n{stdout}{stderr}{message}");
        }
        let folded = |text: &str| text.replace('\n', "\\n").replace('\r', "\\r");
        let stderr = if stderr.is_empty() { stderr } else { format!(" (stderr) {}", folded(&stderr)) };
        format!(" | (stdout) {}{stderr}", folded(&stdout))
    }
}

impl Supervisor for AdhocPrinter {
    fn event(&self, event: Event) {
        match event {
            Event::TaskFinished(report) => {
                let mut lines: Vec<_> = report.outcome.diffs.iter().flat_map(diff::coloured).collect();
                lines.push(paint(colour(&report.outcome), self.text(&report)));
                print(&lines);
            }
            Event::NoHostsMatched => eprintln!("warning: no host matches, so there is nothing to do"),
            Event::Warning(warning) => super::print_error(format_args!("warning: {warning}")),
            _ => {}
        }
    }

    fn prompt(&self, question: &str, echo: bool) -> Option<String> {
        super::prompt(question, echo)
    }
}
