//! `sysctl`: a kernel setting, in a file and in the running kernel.

use std::path::{Path, PathBuf};

use moorline_protocol::Effect;
use serde::Deserialize;

use crate::args::yes;
use crate::files::edit::Presence;
use crate::files::lines::{join_lines, one_line, rewrite, text_to_edit};
use crate::modules::attempt::Attempt;
use crate::{
    Change, Depth, Host, HostPath, Listing, Module, Output, Plan, Program, Result, Watched, fail, register,
};

register!(Listing::of::<Sysctl>("ansible.posix.sysctl", &["ansible.builtin.sysctl"]));

#[derive(Deserialize)]
pub struct Sysctl {
    #[serde(alias = "key")]
    name: String,
    #[serde(alias = "val")]
    value: Option<String>,
    #[serde(default)]
    state: Presence,
    #[serde(default = "yes")]
    reload: bool,
    #[serde(default)]
    sysctl_set: bool,
    #[serde(default)]
    ignoreerrors: bool,
    sysctl_file: Option<HostPath>,
}

impl Module for Sysctl {
    fn plan(self, host: &Host) -> Result<Plan> {
        let name = self.name.trim();
        let wanted = self.wanted()?;
        let file = self.file();
        let text = text_to_edit(host, file)?;
        let stored = text.lines().filter_map(setting).rfind(|(key, _)| *key == name).map(|(_, value)| value);
        let sysctl = || Program::new("sysctl").flag("-e", self.ignoreerrors).c_locale();
        let mut plan = Plan::new();
        let mut reload = None;
        if let Some(wanted) = wanted.filter(|_| self.sysctl_set || self.reload) {
            let live = host.read_text(kernel_file(name)).ok().flatten();
            if !live.as_ref().is_some_and(|live| live.split_whitespace().eq(wanted.split_whitespace())) {
                // What can't be read is set at every run, whatever the host's state.
                let hopeless = live.is_none() && (self.ignoreerrors || kernel_file(name).exists());
                let effect = if hopeless { Effect::Action } else { Effect::Difference };
                let shown = |program| {
                    Change::run(program).effect(effect).property(name, live.as_deref().map(str::trim), wanted)
                };
                match self.sysctl_set {
                    true => plan.push(shown(sysctl().arg("-w").arg(format!("{name}={wanted}")))),
                    false => reload = Some(shown(sysctl().arg("-p").arg(file))),
                }
            }
        }
        if stored != wanted {
            plan.push(Change::write(rewrite(file, edited(&text, name, wanted))));
        }
        let effect = plan.changes.iter().map(|change| change.effect).max().filter(|_| self.reload);
        let reload = reload.or(effect.map(|effect| Change::run(sysctl().arg("-p").arg(file)).effect(effect)));
        Ok(match reload {
            Some(reload) => Attempt::new(reload).end(plan, |_, output| accepted(&[output])),
            None => plan.then(|_, applied| accepted(&applied.outputs)),
        })
    }

    fn watched(&self, _: &Host) -> Watched {
        Depth::Content.of([self.file()])
    }
}

/// Some versions of sysctl exit with 0 after the kernel has refused a value.
fn accepted(outputs: &[Output]) -> Result<Plan> {
    let refusals = ["Invalid argument", "Read-only file system"];
    match outputs.iter().find(|output| refusals.iter().any(|it| output.stderr.contains(it))) {
        Some(output) => fail!("the kernel refused a setting: {}", output.complaint()),
        None => Ok(Plan::new()),
    }
}

impl Sysctl {
    fn file(&self) -> &Path {
        self.sysctl_file.as_deref().unwrap_or(Path::new("/etc/sysctl.conf"))
    }

    /// `None` if the setting is to go.
    fn wanted(&self) -> Result<Option<&str>> {
        let name = self.name.trim();
        if name.is_empty() || name.starts_with('-') || name.contains(['=', '\n']) {
            fail!("{name:?} can't be the name of a kernel setting");
        }
        let value = self.value.as_deref().unwrap_or_default().trim();
        Ok(Some(match value.to_ascii_lowercase().as_str() {
            _ if self.state == Presence::Absent => return Ok(None),
            "" => fail!("`value` is required, and can't be blank"),
            "y" | "yes" | "on" | "true" | "t" => "1",
            "n" | "no" | "off" | "false" | "f" => "0",
            _ => one_line("value", value).map(|()| value)?,
        }))
    }
}

/// In a name that starts with dots, a slash stands for a dot, as in `net.ipv4.conf.eth0/100.forwarding`.
fn kernel_file(name: &str) -> PathBuf {
    let dotted = name.chars().find(|it| matches!(it, '.' | '/')) == Some('.');
    let swap = |character| match character {
        '.' if dotted => '/',
        '/' if dotted => '.',
        other => other,
    };
    format!("/proc/sys/{}", name.chars().map(swap).collect::<String>()).into()
}

fn setting(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once('=').filter(|_| !line.trim_start().starts_with(['#', ';']))?;
    Some((key.trim(), value.trim()))
}

/// The value takes the place of the setting's first line. Every line loses its spaces, as in Ansible.
fn edited(text: &str, name: &str, mut value: Option<&str>) -> String {
    let mut lines = Vec::new();
    for line in text.lines() {
        match setting(line) {
            Some((key, _)) if key == name => {
                lines.extend(value.take().map(|value| format!("{name}={value}")))
            }
            Some((key, value)) => lines.push(format!("{key}={value}")),
            None => lines.push(line.trim().to_owned()),
        }
    }
    lines.extend(value.map(|value| format!("{name}={value}")));
    join_lines(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_settings_keep_their_meaning() {
        assert_eq!(edited("b = 1\na=1\n#a=2\nb=2\na=3", "a", Some("4")), "b=1\na=4\n#a=2\nb=2\n");
    }

    #[test]
    fn finds_an_interface_with_a_dot_in_its_name() {
        for name in ["net.ipv4.conf.eth0/100.forwarding", "net/ipv4/conf/eth0.100/forwarding"] {
            assert_eq!(kernel_file(name), Path::new("/proc/sys/net/ipv4/conf/eth0.100/forwarding"));
        }
    }
}
