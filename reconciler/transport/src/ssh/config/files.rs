//! Picks out of OpenSSH's configuration files the options for one host.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use super::options::{Directive, Options, Origin};
use super::tokens::Tokens;
use crate::file_cache::FileCache;
use crate::local::expand_home;
use crate::{Clearance, local, pattern};

const MAX_INCLUDE_DEPTH: usize = 16;
pub(super) const SYSTEM_FOLDER: &str = "/etc/ssh";

static FILES: FileCache<Vec<Directive>> = FileCache::new();

struct Reader<'a> {
    options: &'a mut Options,
    /// The name that the host was asked for by.
    alias: &'a str,
    /// Where `Match exec` runs, if it may.
    work_dir: Option<&'a Path>,
    wants_final_pass: bool,
    is_final_pass: bool,
}

/// Adds to `options` from `file`, or else from the user's file and the system's.
pub(super) fn read(
    options: &mut Options,
    alias: &str,
    file: Option<&str>,
    base_dir: &Path,
    work_dir: Option<&Path>,
) -> Result<(), String> {
    let own_folder = expand_home("~/.ssh");
    let files = match file {
        Some("none") => vec![],
        Some(file) => {
            let path = base_dir.join(expand_home(file));
            path.metadata().map_err(|error| format!("can't read {}: {error}", path.display()))?;
            vec![(path, own_folder)]
        }
        None => vec![
            (own_folder.join("config"), own_folder),
            (Path::new(SYSTEM_FOLDER).join("ssh_config"), SYSTEM_FOLDER.into()),
        ],
    };
    let mut reader = Reader { options, alias, work_dir, wants_final_pass: false, is_final_pass: false };
    loop {
        files.iter().try_for_each(|(path, folder)| reader.read(path, folder, 0))?;
        if reader.is_final_pass || !reader.wants_final_pass {
            return Ok(());
        }
        reader.is_final_pass = true;
    }
}

impl Reader<'_> {
    /// Relative includes start in `folder`.
    fn read(&mut self, path: &Path, folder: &Path, depth: usize) -> Result<(), String> {
        let directives = match FILES.get(path, |text| parse(text, &path.into())) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(());
            }
            file => file.map_err(|error| format!("can't read {}: {error}", path.display()))?,
        };
        let mut active = true;
        for directive in directives.iter() {
            if directive.is("Host") {
                let name = if self.is_final_pass { self.tokens()?.host } else { self.alias.to_owned() };
                active = pattern::list_matches(directive.words()?.iter().map(String::as_str), &name);
            } else if directive.is("Match") {
                active = self.matches(directive)?;
            } else if active && directive.is("Include") {
                if depth == MAX_INCLUDE_DEPTH {
                    return Err(format!("{directive} is nested more than {MAX_INCLUDE_DEPTH} deep"));
                }
                for included in
                    directive.words()?.iter().flat_map(|word| glob(&folder.join(expand_home(word))))
                {
                    self.read(&included, folder, depth + 1)?;
                }
            } else if active {
                self.options.0.push(directive.clone());
            }
        }
        Ok(())
    }

    fn tokens(&self) -> Result<Tokens, String> {
        Tokens::new(self.options, self.alias)
    }

    fn matches(&mut self, directive: &Directive) -> Result<bool, String> {
        let tokens = self.tokens()?;
        let mut words = directive.words()?.into_iter();
        let mut matched = true;
        while let Some(word) = words.next() {
            let (word, attached) =
                word.split_once('=').map_or((&*word, None), |(word, value)| (word, Some(value)));
            let criterion = word.trim_start_matches('!').to_lowercase();
            let mut value =
                || attached.map(str::to_owned).or_else(|| words.next()).ok_or_else(|| directive.invalid());
            let names_host = |list: String, host: &str| {
                pattern::list_matches(list.to_lowercase().split(','), &host.to_lowercase())
            };
            self.wants_final_pass |= criterion == "final";
            let holds = match criterion.as_str() {
                "all" => true,
                "canonical" | "final" => self.is_final_pass,
                "host" => names_host(value()?, &tokens.host),
                "originalhost" => names_host(value()?, self.alias),
                "user" => pattern::list_matches(value()?.split(','), &tokens.user),
                "localuser" => pattern::list_matches(value()?.split(','), local::user_name()),
                "tagged" => {
                    pattern::list_matches(value()?.split(','), &self.options.word("Tag")?.unwrap_or_default())
                }
                "exec" => {
                    let command = tokens.expand(&value()?)?;
                    matched
                        && succeeds(&command, self.work_dir.ok_or_else(|| Clearance::refusal(directive))?)?
                }
                _ => {
                    return Err(format!(
                        "{directive} has the criterion `{criterion}`, which is not supported"
                    ));
                }
            };
            matched &= holds != word.starts_with('!');
        }
        Ok(matched)
    }
}

fn succeeds(command: &str, work_dir: &Path) -> Result<bool, String> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).current_dir(work_dir).stdin(Stdio::null()).stdout(Stdio::null());
    Ok(shell.status().map_err(|error| format!("can't run `Match exec`: {error}"))?.success())
}

fn parse(text: &str, path: &Arc<Path>) -> Vec<Directive> {
    text.lines()
        .zip(1..)
        .filter_map(|(line, number)| Directive::parse(line, Origin::File(path.clone(), number)))
        .collect()
}

/// The files that a path with `*` or `?` in it stands for, in order.
fn glob(path: &Path) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in path {
        let wanted = part.to_string_lossy();
        if !wanted.contains(['*', '?']) {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        }
        let fits =
            |name: &str| pattern::matches(&wanted, name) && name.starts_with('.') == wanted.starts_with('.');
        let entries = found.iter().flat_map(std::fs::read_dir).flatten().flatten();
        found = entries
            .filter(|entry| fits(&entry.file_name().to_string_lossy()))
            .map(|entry| entry.path())
            .collect();
    }
    found.retain(|path| path.is_file());
    found.sort();
    found
}
