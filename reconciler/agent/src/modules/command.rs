//! `command` and `shell`.

use std::path::{Path, PathBuf};

use jiff::ZonedDateTime;
use moorline_protocol::Effect;
use serde::Deserialize;
use serde_json::Value;

use crate::args::{any_path_matches, yes};
use crate::program::split_words;
use crate::{
    Change, Depth, Failure, Host, HostPath, Listing, Module, Plan, Program, Result, Watched, fail, register,
};

register!(Listing::of::<Command<false>>("ansible.builtin.command", &[]));

register!(Listing::of::<Command<true>>("ansible.builtin.shell", &[]));

#[derive(Deserialize)]
pub struct Command<const SHELL: bool> {
    cmd: Option<String>,
    argv: Option<Vec<String>>,
    executable: Option<String>,
    stdin: Option<String>,
    #[serde(default = "yes")]
    stdin_add_newline: bool,
    #[serde(default = "yes")]
    strip_empty_ends: bool,
    #[serde(default = "yes")]
    expand_argument_vars: bool,
    #[serde(rename = "..")]
    guards: Guards,
}

/// Where a command runs, and the files that tell whether it has to.
#[derive(Deserialize)]
pub(super) struct Guards {
    chdir: Option<HostPath>,
    creates: Option<String>,
    removes: Option<String>,
}

impl Guards {
    fn directory(&self) -> Option<&Path> {
        self.chdir.as_deref().filter(|directory| !directory.as_os_str().is_empty())
    }

    /// Each guard that is given, and whether its file has to exist for the command to run.
    fn given(&self) -> impl Iterator<Item = (&str, bool)> {
        let guards = [(&self.creates, false), (&self.removes, true)];
        guards
            .into_iter()
            .filter_map(|(path, needed)| Some((path.as_deref().filter(|path| !path.is_empty())?, needed)))
    }

    fn place(&self, host: &Host, pattern: &str) -> PathBuf {
        self.directory().map_or_else(|| host.path(pattern), |directory| directory.join(host.expand(pattern)))
    }

    pub fn watched(&self, host: &Host) -> Watched {
        Depth::Attributes.of(self.given().map(|(pattern, _)| self.place(host, pattern)))
    }

    /// Why the command need not run, as a path and what is true of it.
    pub fn satisfied(&self, host: &Host) -> Result<Option<(String, &'static str)>> {
        if let Some(directory) = self.directory().filter(|directory| !directory.is_dir()) {
            fail!("can't change into {}: there is no such directory", directory.display());
        }
        let met =
            self.given().find(|(pattern, needed)| any_path_matches(&self.place(host, pattern)) != *needed);
        Ok(met.map(|(pattern, needed)| {
            (host.expand(pattern), if needed { "does not exist" } else { "exists" })
        }))
    }

    /// With a guard, the need to run is a difference that a preview can see. Without, it is an action.
    pub fn run(&self, mut plan: Plan, mut program: Program) -> Plan {
        program.directory = self.directory().map(Path::to_owned);
        let change = Change::run(program.unchecked());
        if self.given().next().is_some() {
            plan.push(change);
            return plan;
        }
        plan.push(change.effect(Effect::Action));
        plan.unpredictable()
    }
}

impl<const SHELL: bool> Module for Command<SHELL> {
    fn plan(self, host: &Host) -> Result<Plan> {
        let (shown, mut program) = self.program(host)?;
        let mut plan = Plan::new().with("cmd", shown).with("stdout", "").with("stderr", "");
        ["start", "end", "delta"].into_iter().for_each(|name| plan.set(name, Value::Null));
        if !SHELL && self.executable.is_some() {
            plan.warn("`command` ignores `executable`; `shell` takes it");
        }
        let satisfied = self
            .guards
            .satisfied(host)
            .map_err(|failure| Failure { fields: plan.fields.clone().into(), ..failure })?;
        plan.set("rc", 0);
        if let Some((path, fact)) = satisfied {
            let plan = plan.with("stdout", format!("skipped, since {path} {fact}"));
            return Ok(plan.with("msg", format!("Did not run command since '{path}' {fact}")));
        }
        if let Some(input) = self.stdin.filter(|input| !input.is_empty()) {
            program = program.input(if self.stdin_add_newline { input + "\n" } else { input });
        }
        let (start, strip) = (ZonedDateTime::now(), self.strip_empty_ends);
        Ok(self.guards.run(plan.with("msg", "check mode does not run the command"), program).then(
            move |_, mut applied| {
                let mut output = applied.outputs.pop().unwrap_or_default();
                for text in [&mut output.stdout, &mut output.stderr].into_iter().filter(|_| strip) {
                    text.truncate(text.trim_end_matches(['\r', '\n']).len());
                }
                timed(&start).with("msg", "").with_output(output)
            },
        ))
    }

    fn watched(&self, host: &Host) -> Watched {
        self.guards.watched(host)
    }
}

impl<const SHELL: bool> Command<SHELL> {
    /// The value of `cmd` in the result, and what to run.
    fn program(&self, host: &Host) -> Result<(Value, Program)> {
        let line = self.cmd.as_deref().filter(|line| !line.trim().is_empty());
        let shell = self.executable.as_deref().filter(|shell| !shell.is_empty()).unwrap_or("/bin/sh");
        let in_shell = |line: &str| Program::new(shell).arg("-c").arg(line);
        let words = match (line, self.argv.clone().filter(|argv| !argv.is_empty())) {
            (None, None) => return Err(Failure::new("there is no command to run").with("rc", 256)),
            (Some(_), Some(_)) => {
                return Err(Failure::new("give a command or `argv`, not both").with("rc", 256));
            }
            (Some(line), None) if SHELL => return Ok((line.into(), in_shell(line))),
            (Some(line), None) => split_words(line)?,
            (None, Some(words)) => words,
        };
        let program = if SHELL {
            in_shell(&words.iter().map(|word| crate::program::quote(word)).collect::<Vec<_>>().join(" "))
        } else if self.expand_argument_vars {
            Program::from_words(words.iter().map(|word| host.expand(word)))
        } else {
            Program::from_words(&words)
        };
        Ok((words.into(), program))
    }
}

fn timed(start: &ZonedDateTime) -> Plan {
    let end = ZonedDateTime::now();
    let shown = |time: &ZonedDateTime| time.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
    let taken = start.duration_until(&end).unsigned_abs();
    let (seconds, micros) = (taken.as_secs(), taken.subsec_micros());
    let delta = format!("{}:{:02}:{:02}.{micros:06}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    Plan::new().with("start", shown(start)).with("end", shown(&end)).with("delta", delta)
}
