//! Turns jobs into changes, by what dnf says that it would do or has done.

use moorline_protocol::{Diff, Effect};

use super::Dnf;
use super::jobs::{Job, Verb, Work, is_group, names_version_of};
use super::transaction::{self, Row, Step};
use crate::modules::packages::rpm::{self, Package};
use crate::{Change, Failure, Host, Operation, Output, Plan, Result};

impl Dnf {
    /// A start of dnf takes seconds, and none is needed to know that a missing package is a difference.
    pub(super) fn install_directly(self, job: &Job, work: Work) -> Plan {
        let install = self.command(job).arg("--assumeyes").flag("--refresh", self.update_cache);
        let (before, notes, fields) = (work.installed.clone(), work.notes.clone(), work.plan.fields.clone());
        let mut plan = Plan::new().then(move |_, mut applied| {
            let output = applied.outputs.pop().unwrap_or_default();
            let rows = transaction::parse(&output.stdout);
            let mut done = Plan { fields, ..Plan::new() }.overruling();
            if !output.succeeded() {
                // Without a table, dnf has not begun.
                let failure = refusal(&output);
                return if rows.is_empty() { Ok(done.then(|_, _| Err(failure))) } else { Err(failure) };
            }
            done.changes.extend((!rows.is_empty()).then(|| Operation::Implied.into()));
            Ok(describe(done, &rows, &before, notes))
        });
        plan.push(Change::run(install.unchecked()));
        plan.forecasting(move |host| self.try_first(host, work))
    }

    pub(super) fn try_first(
        &self,
        host: &Host,
        Work { jobs, installed, notes, mut plan }: Work,
    ) -> Result<Plan> {
        let mut rows = Vec::new();
        for job in jobs {
            rows.extend(self.try_job(host, job, &mut plan)?);
        }
        Ok(describe(plan, &rows, &installed, notes))
    }

    /// Adds the job to the plan if it changes anything, and returns what it changes.
    fn try_job(&self, host: &Host, job: Job, plan: &mut Plan) -> Result<Vec<Row>> {
        let trial = self.command(&job).arg("--assumeno").flag("--refresh", self.update_cache);
        let output = host.query(trial.unchecked())?;
        let says = |words| output.stdout.contains(words) || output.stderr.contains(words);
        if !output.succeeded() && !says("Operation aborted") {
            if job.specs.iter().any(|spec| is_group(spec)) && says("marked for upgrade") {
                return Ok(Vec::new());
            }
            let failure = refusal(&output);
            if job.verb != Verb::Install {
                return Err(failure);
            }
            // An earlier task may yet add the repository.
            plan.fields.extend(*failure.fields);
            plan.push(Change::blocked(failure.message));
            return Ok(Vec::new());
        }
        let rows = transaction::parse(&output.stdout);
        match self.without_downgrades(host, &job.specs, &rows)? {
            kept if kept.len() == job.specs.len() => {}
            kept if kept.is_empty() => return Ok(Vec::new()),
            kept => return self.try_job(host, Job { specs: kept, ..job }, plan),
        }
        // A transaction without packages only notes a group as installed.
        let effect = if rows.is_empty() { Effect::Unreported } else { Effect::Difference };
        if !output.succeeded() {
            plan.push(Change::run(self.command(&job).arg("--assumeyes")).effect(effect));
        }
        Ok(rows)
    }

    /// dnf goes back to an older version that it is asked for. Ansible does so only with `allow_downgrade`.
    fn without_downgrades(&self, host: &Host, specs: &[String], rows: &[Row]) -> Result<Vec<String>> {
        let lowered = || rows.iter().filter(|row| row.step == Step::Downgrade && !self.allow_downgrade);
        let mut kept = Vec::new();
        for spec in specs {
            let in_file = if spec.ends_with(".rpm") { rpm::in_file(host, spec.as_ref())? } else { None };
            let name = in_file.map(|package| package.name);
            if !lowered().any(|row| name.as_ref() == Some(&row.name) || names_version_of(spec, &row.name)) {
                kept.push(spec.clone());
            }
        }
        Ok(kept)
    }
}

fn refusal(output: &Output) -> Failure {
    let said = format!("{}{}", output.stdout, output.stderr);
    let unknown = said.lines().filter_map(|line| line.strip_prefix("No match for argument: "));
    let failures: Vec<_> = unknown.map(|spec| format!("No package {spec} available.")).collect();
    let cause = if failures.is_empty() { output.complaint().to_owned() } else { failures.join(" ") };
    Failure::new(format!("dnf can't do this: {cause}")).with("rc", 1).with("failures", failures)
}

/// Adds the transaction to the plan's results and diff. `notes` come first among the results.
fn describe(mut plan: Plan, rows: &[Row], installed: &[Package], notes: Vec<String>) -> Plan {
    if !rows.is_empty() {
        plan.set("msg", "");
    }
    let replaced = |row: &&Row| matches!(row.step, Step::Upgrade | Step::Downgrade);
    let old = installed.iter().filter(|it| rows.iter().filter(replaced).any(|row| row.name == it.name));
    let line = |row: &Row| {
        format!("{}: {}", if row.step == Step::Remove { "Removed" } else { "Installed" }, row.package)
    };
    let mut lines: Vec<_> = rows.iter().map(line).chain(old.map(|it| format!("Removed: {it}"))).collect();
    lines.sort_unstable();
    lines.dedup();
    if let Some(last) = plan.changes.last_mut().filter(|_| !lines.is_empty()) {
        last.diffs.push(Diff::Note(lines.join("\n")));
    }
    plan.with("results", [notes, lines].concat())
}
