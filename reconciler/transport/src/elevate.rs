//! Become: the command line for `sudo` or `su`, and the dialogue that gets past it.

use std::time::Duration;

use tokio::time::timeout;

use crate::process::Process;
use crate::{Become, Clearance, Error};

/// Printed once the new user's shell runs. `ANNOUNCE` spells it differently, because an error
/// message may quote the command.
const ELEVATED: &[u8] = b"moorline-shell-started";
const ANNOUNCE: &str = r#"echo moorline-shell-"started""#;
const SUDO_PROMPT: &str = "[moorline-sudo-password]";
/// How much a login shell may print before it gets to our command.
pub(crate) const MAX_NOISE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    Sudo,
    Su,
}

impl Method {
    fn of(user: &Become) -> Result<Self, Error> {
        let name = user.method.as_str();
        match name.strip_prefix("ansible.builtin.").or(name.strip_prefix("ansible.legacy.")).unwrap_or(name) {
            "sudo" => Ok(Self::Sudo),
            "su" => Ok(Self::Su),
            _ => {
                Err(Error::Failed(format!("the become method `{name}` is not supported; use `sudo` or `su`")))
            }
        }
    }

    /// Whether `output` ends by asking for a password. `su` does so in the host's language, and so does
    /// sudo-rs, after our prompt in brackets.
    fn is_prompting(self, output: &[u8]) -> bool {
        let line = String::from_utf8_lossy(output.rsplit(|&byte| byte == b'\n').next().unwrap_or_default());
        let asks = line.strip_suffix(' ').unwrap_or(&line).ends_with([':', '：']);
        match self {
            Self::Sudo => line.ends_with(SUDO_PROMPT) || (asks && line.contains(&format!("{SUDO_PROMPT}]"))),
            Self::Su => asks,
        }
    }
}

/// Without clearance, the executable and flags have to be such as can name no other program.
pub(crate) fn check(user: Option<&Become>, clearance: Clearance) -> Result<(), Error> {
    const PROGRAMS: [&str; 3] = ["sudo", "su", "-"];
    const FLAGS: [&str; 6] =
        ["--login", "--set-home", "--stdin", "--non-interactive", "/bin/sh", "/bin/bash"];
    let Some(user) = user.filter(|_| clearance != Clearance::Given) else { return Ok(()) };
    let is_program = |word: &str| {
        PROGRAMS.contains(&word.strip_prefix("/usr/bin/").or(word.strip_prefix("/bin/")).unwrap_or(word))
    };
    let is_flag = |word: &str| {
        FLAGS.contains(&word)
            || word.strip_prefix('-').is_some_and(|it| it.chars().all(|c| "EHPSiklmns".contains(c)))
    };
    let all = |text: &Option<String>, is_safe: &dyn Fn(&str) -> bool| {
        text.iter().flat_map(|it| it.split(' ')).filter(|it| !it.is_empty()).all(is_safe)
    };
    match (all(&user.exe, &is_program), all(&user.flags, &is_flag)) {
        (true, true) => Ok(()),
        (false, _) => Err(Error::Failed(Clearance::refusal("this become_exe"))),
        (_, false) => Err(Error::Failed(Clearance::refusal("these become_flags"))),
    }
}

/// One word for a shell. Single quotes mean the same in sh, csh and fish.
pub(crate) fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./,:".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// A command line that has `shell` run `setup`, announce itself, and run `script`, as `user`.
pub(crate) fn command_line(
    user: Option<&Become>,
    shell: &str,
    setup: &str,
    script: &str,
) -> Result<String, Error> {
    let inner = format!("{shell} -c {}", quote(&format!("{setup}{ANNOUNCE}; {script}")));
    let Some(user) = user else { return Ok(inner) };
    if user.user.starts_with('-') {
        return Err(Error::Failed(format!("`{}` is not a user name to become", user.user)));
    }
    let name = quote(&user.user);
    // `exe` is a piece of a command line, as in `sudo su -`.
    let exe = |default| user.exe.as_deref().filter(|exe| !exe.is_empty()).unwrap_or(default);
    Ok(match Method::of(user)? {
        Method::Sudo => format!("{} {} -u {name} {inner}", exe("sudo"), sudo_flags(user)?),
        Method::Su => {
            format!("{} {} {name} -c {}", exe("su"), user.flags.as_deref().unwrap_or_default(), quote(&inner))
        }
    })
}

/// The user's flags, made to ask for the password on standard input if there is one, or else never to ask.
fn sudo_flags(user: &Become) -> Result<String, Error> {
    let written = user.flags.as_deref().unwrap_or("-H");
    let mut flags = shlex::split(written)
        .ok_or_else(|| Error::Failed(format!("the become flags `{written}` have an unclosed quote")))?;
    if user.password.is_some() {
        for flag in &mut flags {
            if flag.strip_prefix('-').is_some_and(|letters| letters.chars().all(|c| "EHPSikns".contains(c))) {
                flag.retain(|letter| letter != 'n');
            }
        }
        flags.retain(|flag| flag != "-" && flag != "--non-interactive");
        flags.extend(["-S", "-p", SUDO_PROMPT].map(str::to_owned));
    } else {
        flags.push("-n".to_owned());
    }
    Ok(flags.iter().map(|flag| quote(flag)).collect::<Vec<_>>().join(" "))
}

/// Whether nothing will read standard input before the new user's shell does.
pub(crate) fn never_prompts(user: Option<&Become>) -> bool {
    user.is_none_or(|user| user.password.is_none() && Method::of(user) == Ok(Method::Sudo))
}

/// Answers a password prompt, and returns once the shell of [`command_line`] has announced itself.
/// What was printed up to then is removed.
pub(crate) async fn wait_for_shell(
    process: &mut Process,
    user: Option<&Become>,
    patience: Duration,
) -> Result<(), Error> {
    let failed = |reason: String| match user {
        Some(user) => Error::Failed(format!("can't become {} with {}: {reason}", user.user, user.method)),
        None => Error::Failed(format!("can't start /bin/sh on the host: {reason}")),
    };
    let method = user.map(Method::of).transpose()?;
    let mut answered = false;
    loop {
        let heard = &mut process.heard;
        if take_line(&mut heard.stdout, ELEVATED).is_some() {
            heard.stderr.clear();
            return Ok(());
        }
        if heard.len() > MAX_NOISE {
            return Err(failed("the login shell prints without end".to_owned()));
        }
        let prompts = |output: &&mut Vec<u8>| method.is_some_and(|method| method.is_prompting(output));
        let prompt = [&mut heard.stderr, &mut heard.stdout].into_iter().find(prompts);
        if let Some(prompt) = prompt {
            prompt.clear();
            match user.and_then(|user| user.password.as_ref()) {
                None => return Err(failed("a password is required, and none is set".to_owned())),
                Some(_) if answered => return Err(failed("the password was refused".to_owned())),
                Some(password) if password.0.contains(['\n', '\r']) => {
                    return Err(failed("the password has a line break in it".to_owned()));
                }
                Some(password) => answered = process.write(format!("{}\n", password.0).as_bytes()).await,
            }
            continue;
        }
        match timeout(patience, process.listen()).await {
            Ok(true) => {}
            Ok(false) => {
                return Err(process.lost_connection().unwrap_or_else(|| failed(process.last_words())));
            }
            Err(_) => return Err(failed(format!("no answer in {patience:?} ({})", process.last_words()))),
        }
    }
}

/// Removes everything up to the end of the first whole line that has `marker`, and returns the rest
/// of that line.
pub(crate) fn take_line(output: &mut Vec<u8>, marker: &[u8]) -> Option<String> {
    let start = output.windows(marker.len()).position(|window| window == marker)? + marker.len();
    let end = start + output[start..].iter().position(|&byte| byte == b'\n')?;
    let rest = crate::process::printable(&output[start..end]);
    output.drain(..=end);
    Some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Password;

    fn line(method: &str, user: &str, password: Option<&str>, flags: Option<&str>) -> Result<String, Error> {
        let password = password.map(|password| Password(password.into()));
        let user = Become {
            method: method.into(),
            user: user.into(),
            password,
            exe: None,
            flags: flags.map(Into::into),
        };
        command_line(Some(&user), "sh", "", "id").map(|line| line.replace(ANNOUNCE, "HI"))
    }

    #[test]
    fn command_lines() {
        let cases = [
            (line("sudo", "root", None, None), "sudo -H -n -u root sh -c 'HI; id'"),
            (line("sudo", "a b;", None, Some("-i")), "sudo -i -n -u 'a b;' sh -c 'HI; id'"),
            (
                line("ansible.builtin.sudo", "app", Some("s3cret"), Some("-Hn -n -gnobody")),
                "sudo -H -gnobody -S -p '[moorline-sudo-password]' -u app sh -c 'HI; id'",
            ),
            (line("su", "app", Some("s3cret"), Some("-l")), r"su -l app -c 'sh -c '\''HI; id'\'''"),
        ];
        for (line, expected) in cases {
            assert_eq!(line.unwrap(), expected);
        }
    }

    #[test]
    fn prompts_of_sudo_and_sudo_rs() {
        let prompts = |output: &str| Method::Sudo.is_prompting(output.replace('@', SUDO_PROMPT).as_bytes());
        assert_eq!(["lecture\n@", "[sudo: @] Password: "].map(prompts), [true; 2]);
        assert_eq!(
            ["Last login: ", "[sudo: @] Pass", "[sudo: @] Password: \nsudo-rs: "].map(prompts),
            [false; 3]
        );
    }

    #[test]
    fn refusals() {
        let message = |line: Result<String, Error>| line.unwrap_err().to_string();
        assert_eq!(
            message(line("pbrun", "root", None, None)),
            "the become method `pbrun` is not supported; use `sudo` or `su`"
        );
        assert_eq!(message(line("su", "--help", None, None)), "`--help` is not a user name to become");
    }
}
