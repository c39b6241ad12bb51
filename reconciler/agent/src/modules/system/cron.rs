//! `cron`: a job or a variable in a user's crontab, or in a file of /etc/cron.d.

use std::path::{Path, PathBuf};

use moorline_protocol::{Diff, DiffSide};
use serde::Deserialize;

use crate::files::edit::Presence;
use crate::files::lines::{join_lines, one_line, rewrite, text_to_edit};
use crate::files::{self, Attributes};
use crate::{
    Change, Content, Depth, FileWrite, Host, Listing, Module, Plan, Program, Result, Watched, fail, register,
};

register!(Listing::of::<Cron>("ansible.builtin.cron", &[]));

/// Starts the comment that names the job below it.
const MARKER: &str = "#Ansible: ";
const SPECIAL_TIMES: [&str; 7] = ["reboot", "yearly", "annually", "monthly", "weekly", "daily", "hourly"];

#[derive(Default, Deserialize)]
pub struct Cron {
    name: String,
    #[serde(default)]
    state: Presence,
    user: Option<String>,
    #[serde(alias = "value")]
    job: Option<String>,
    cron_file: Option<String>,
    minute: Option<String>,
    hour: Option<String>,
    #[serde(alias = "dom")]
    day: Option<String>,
    month: Option<String>,
    #[serde(alias = "dow")]
    weekday: Option<String>,
    special_time: Option<String>,
    #[serde(default)]
    disabled: bool,
    #[serde(default)]
    backup: bool,
    #[serde(default)]
    env: bool,
    insertafter: Option<String>,
    insertbefore: Option<String>,
}

impl Module for Cron {
    fn plan(self, host: &Host) -> Result<Plan> {
        self.vet()?;
        let mut plan = Plan::new();
        let file = self.cron_file.as_deref().map(|file| Path::new("/etc/cron.d").join(host.expand(file)));
        if file.as_deref() == Some(Path::new("/etc/crontab")) {
            fail!("/etc/crontab is not managed; name a file of /etc/cron.d");
        }
        let old = match &file {
            Some(path) => text_to_edit(host, path)?,
            None => self.read_crontab(host, &mut plan)?,
        };
        let mut lines: Vec<_> = old.lines().map(str::to_owned).collect();
        if self.env {
            self.edit_variable(&mut lines)?
        } else {
            self.edit_job(&mut lines)
        }
        let unterminated = !old.is_empty() && !old.ends_with('\n');
        if unterminated || !old.lines().eq(&lines) {
            let new = join_lines(Some(lines.join("\n").trim_end_matches('\n')).filter(|it| !it.is_empty()));
            self.save(host, file.as_deref(), old, new, &mut plan);
        }
        if let Some(name) = file.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy()) {
            if !name.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '_' | '-')) {
                plan.warn(format!(
                    "cron may skip `{name}`: use only letters, digits, `_` and `-` in its name"
                ));
            }
            plan.set("cron_file", self.cron_file.clone());
            plan.set("state", self.state.word());
        }
        let jobs: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix(MARKER)).collect();
        let variables: Vec<_> = lines.iter().filter_map(|line| variable_name(line)).collect();
        Ok(plan.with("jobs", jobs).with("envs", variables))
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Entries.of(["/etc/cron.d", "/var/spool/cron", "/var/spool/cron/crontabs"])
    }
}

impl Cron {
    fn vet(&self) -> Result<()> {
        let present = self.state == Presence::Present;
        if present && self.job.is_none() {
            fail!("`job` is required to install a job or a variable");
        }
        if present && !self.env && self.cron_file.is_some() && self.user.is_none() {
            fail!("`cron_file` needs `user`");
        }
        if let Some(time) = self.special_time.as_deref() {
            if !SPECIAL_TIMES.contains(&time) {
                fail!("`special_time`: `{time}` is not one of {}", SPECIAL_TIMES.join(", "));
            }
            if self.times() != ["*"; 5] {
                fail!("`special_time` can't be combined with `minute`, `hour`, `day`, `month` or `weekday`");
            }
        }
        match (&self.insertafter, &self.insertbefore) {
            (Some(_), Some(_)) => fail!("give `insertafter` or `insertbefore`, not both"),
            (Some(_), _) | (_, Some(_)) if present && !self.env => {
                fail!("`insertafter` and `insertbefore` need `env: true`")
            }
            _ if self.env && self.name.contains(' ') => fail!("a variable's name can't contain a space"),
            _ => one_line("name", &self.name).and(one_line("job", &self.job_line())),
        }
    }

    fn times(&self) -> [&str; 5] {
        [&self.minute, &self.hour, &self.day, &self.month, &self.weekday]
            .map(|it| it.as_deref().unwrap_or("*"))
    }

    fn command(&self) -> &str {
        self.job.as_deref().unwrap_or_default().trim_matches(['\r', '\n'])
    }

    fn job_line(&self) -> String {
        let when =
            self.special_time.as_ref().map_or_else(|| self.times().join(" "), |time| format!("@{time}"));
        let user = self.cron_file.as_ref().and(self.user.as_ref()).map(|user| format!("{user} "));
        format!(
            "{}{when} {}{}",
            if self.disabled { "#" } else { "" },
            user.unwrap_or_default(),
            self.command()
        )
    }

    fn edit_job(&self, lines: &mut Vec<String>) {
        let (comment, job) = (format!("{MARKER}{}", self.name), self.job_line());
        let present = self.state == Presence::Present;
        let mut found = false;
        let mut rest = std::mem::take(lines).into_iter();
        while let Some(line) = rest.next() {
            if line == comment {
                rest.next();
                lines.extend([line, job.clone()].into_iter().filter(|_| present));
                found = true;
            } else {
                lines.push(line);
            }
        }
        if found || !present {
            return;
        }
        // The same job, written by hand, is given the name and not added twice.
        let unnamed = |at: &usize| lines[*at] == job && (*at == 0 || !lines[at - 1].starts_with(MARKER));
        match (0..lines.len()).find(unnamed) {
            Some(at) => lines.insert(at, comment),
            None => lines.extend([comment, job]),
        }
    }

    fn edit_variable(&self, lines: &mut Vec<String>) -> Result<()> {
        let sets = |line: &String, name: &str| variable_name(line) == Some(name);
        let declaration = format!("{}=\"{}\"", self.name, self.command());
        if self.state == Presence::Absent {
            lines.retain(|line| !sets(line, &self.name));
        } else if lines.iter().any(|line| sets(line, &self.name)) {
            lines
                .iter_mut()
                .filter(|line| sets(line, &self.name))
                .for_each(|line| line.clone_from(&declaration));
        } else if let Some(other) = self.insertafter.as_ref().or(self.insertbefore.as_ref()) {
            let Some(at) = lines.iter().position(|line| sets(line, other)) else {
                fail!("the crontab has no variable `{other}`")
            };
            lines.insert(at + usize::from(self.insertafter.is_some()), declaration);
        } else {
            lines.insert(0, declaration);
        }
        Ok(())
    }

    /// Only root may name a user, even itself.
    fn crontab(&self, host: &Host) -> Program {
        let own_name = host.user_label(rustix::process::getuid().as_raw());
        Program::new("crontab").option("-u", self.user.as_ref().filter(|user| **user != own_name)).c_locale()
    }

    fn read_crontab(&self, host: &Host, plan: &mut Plan) -> Result<String> {
        let obstacle = match &self.user {
            _ if host.find_program("crontab").is_none() => Some("`crontab` is not installed".to_owned()),
            Some(user) if host.user(user)?.is_none() => Some(format!("there is no user `{user}`")),
            _ => None,
        };
        if let Some(obstacle) = obstacle {
            plan.changes.extend((self.state == Presence::Present).then(|| Change::blocked(obstacle)));
            return Ok(String::new());
        }
        let listing = self.crontab(host).arg("-l").unchecked();
        let output = host.query(listing)?;
        if !output.succeeded() && !["no crontab", "No such file"].iter().any(|it| output.stderr.contains(it))
        {
            return Err(output.failure(format!("can't read the crontab: {}", output.complaint())));
        }
        if output.stdout.contains(char::REPLACEMENT_CHARACTER) {
            fail!("can't edit the crontab, as it is not UTF-8");
        }
        // SUSE's crontab lists the three lines that it adds at each install.
        let own_lines = if output.stdout.starts_with("# DO NOT EDIT THIS FILE") { 3 } else { 0 };
        Ok(output.stdout.split_inclusive('\n').skip(own_lines).collect())
    }

    fn save(&self, host: &Host, file: Option<&Path>, old: String, new: String, plan: &mut Plan) {
        if self.backup {
            // Not beside the file, where cron would run its jobs too.
            let stamp = jiff::Timestamp::now().as_nanosecond();
            let path = PathBuf::from(format!("/tmp/crontab{stamp}"));
            let copy = FileWrite::new(&path, Content::Bytes(old.clone().into_bytes()));
            let attributes = Attributes::default().with_mode(0o600);
            plan.push(Change::write(FileWrite { attributes, conceal: true, ..copy }));
            plan.set("backup_file", files::text(&path));
        }
        let side = |header: &str, text| DiffSide { header: header.to_owned(), text };
        let diff =
            |header: &str| Diff::Text { before: side(header, old.clone()), after: side(header, new.clone()) };
        plan.push(match file {
            Some(path) if new.trim().is_empty() => Change::remove(path).diff(diff(&files::text(path))),
            Some(path) => {
                // cron skips a file that others can write, whatever the umask was.
                let attributes = Attributes {
                    mode: (!path.exists()).then_some(files::FileMode::Bits(0o644)),
                    ..Attributes::default()
                };
                Change::write(FileWrite { attributes, ..rewrite(path, new) })
            }
            None => {
                let header =
                    self.user.as_ref().map_or("crontab".into(), |it| format!("crontab for user \"{it}\""));
                Change::run(self.crontab(host).arg("-").input(new.clone())).diff(diff(&header))
            }
        });
    }
}

fn variable_name(line: &str) -> Option<&str> {
    line.split_once('=').map(|(name, _)| name).filter(|name| !name.is_empty() && !name.contains([' ', '\t']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_only_the_named_job() {
        let cases = [
            (Presence::Present, "", "#Ansible: a|* * * * * run"),
            (Presence::Present, "X=1|* * * * * run", "X=1|#Ansible: a|* * * * * run"),
            (
                Presence::Present,
                "#Ansible: a|old|#Ansible: ab|other",
                "#Ansible: a|* * * * * run|#Ansible: ab|other",
            ),
            (
                Presence::Present,
                "#Ansible: b|* * * * * run",
                "#Ansible: b|* * * * * run|#Ansible: a|* * * * * run",
            ),
            (Presence::Absent, "one|#Ansible: a|old|two", "one|two"),
        ];
        for (state, before, after) in cases {
            let mut lines = before.split_terminator('|').map(str::to_owned).collect();
            Cron { name: "a".into(), job: Some("run\n".into()), state, ..Cron::default() }
                .edit_job(&mut lines);
            assert_eq!(lines.join("|"), after);
        }
    }
}
