//! Which members are extracted and under what names, as tar's and unzip's options say.

use std::path::{Component, Path, PathBuf};

use moorline_pyregex::{Flags, Regex, Wildcard, wildcard};

use crate::{Result, fail};

/// Options that ask for what is done anyway, or that only alter what the program prints.
const WITHOUT_EFFECT: [&str; 20] = [
    "",
    "-z",
    "--gzip",
    "--gunzip",
    "-J",
    "--xz",
    "--bzip2",
    "--zstd",
    "-a",
    "-v",
    "--verbose",
    "-q",
    "-qq",
    "--overwrite",
    "--same-owner",
    "--show-stored-names",
    "--show-transformed-names",
    "--keep-directory-symlink",
    "--no-selinux",
    "--no-xattrs",
];

#[derive(Default)]
pub struct Rules {
    zip: bool,
    include: Vec<(String, Wildcard)>,
    exclude: Vec<Wildcard>,
    unanchored: bool,
    strip: usize,
    flatten: bool,
    /// With the most replacements to make, or 0 for all.
    transforms: Vec<(Regex, String, usize)>,
    top_level: Option<PathBuf>,
    pub keep_newer: bool,
    pub keep_existing: bool,
    pub keep_directories: bool,
    /// Whether members get the archive's owners, and its modes whatever the umask. Root's do.
    pub same_owner: bool,
    pub same_mode: bool,
    pub numeric_owner: bool,
    pub same_time: bool,
}

impl std::fmt::Debug for Rules {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Rules")
            .field("include", &self.include)
            .field("exclude", &self.exclude)
            .finish_non_exhaustive()
    }
}

impl Rules {
    pub fn new(zip: bool, include: &[String], exclude: &[String], options: &[String]) -> Result<Self> {
        let root = rustix::process::geteuid().is_root();
        let mut rules =
            Self { zip, same_owner: root, same_mode: root || zip, same_time: true, ..Self::default() };
        include.iter().for_each(|name| rules.add_member(name));
        rules.exclude.extend(exclude.iter().map(|name| wildcard(name.trim_end_matches('/'))));
        let mut options = options.iter().map(String::as_str);
        while let Some(option) = options.next() {
            let (name, attached) = option.split_once('=').map_or((option, None), |(a, b)| (a, Some(b)));
            let mut value = || match attached.or_else(|| options.next()) {
                Some(value) => Ok(value),
                None => fail!("`extra_opts`: {name} needs a value"),
            };
            match name {
                "-j" => rules.flatten = zip,
                "-o" => rules.same_owner &= zip,
                "-n" if zip => rules.keep_existing = true,
                "--skip-old-files" => rules.keep_existing = true,
                "--keep-newer-files" => rules.keep_newer = true,
                "--no-overwrite-dir" => rules.keep_directories = true,
                "--no-same-owner" => rules.same_owner = false,
                "--numeric-owner" => rules.numeric_owner = true,
                "--no-same-permissions" => rules.same_mode = false,
                "-p" | "--preserve-permissions" | "--same-permissions" => rules.same_mode = true,
                "-m" | "--touch" => rules.same_time = false,
                "--no-anchored" => rules.unanchored = true,
                "--wildcards" => {}
                // tar heeds these only when it makes an archive.
                "--owner" | "--group" => drop(value()?),
                "--add-file" => rules.add_member(value()?),
                "--exclude" => rules.exclude.push(wildcard(value()?.trim_end_matches('/'))),
                "--one-top-level" if attached.is_some() => rules.top_level = attached.map(PathBuf::from),
                "--transform" | "--xform" => rules.transforms.push(transform(value()?)?),
                _ if name.starts_with("--strip") && "--strip-components".starts_with(name) => {
                    match value()?.parse() {
                        Ok(count) => rules.strip = count,
                        Err(_) => fail!("`extra_opts`: {name} needs a number"),
                    }
                }
                _ if WITHOUT_EFFECT.contains(&name) => {}
                _ if !name.starts_with('-') => rules.add_member(option),
                _ => fail!("`extra_opts`: {option} is not supported"),
            }
        }
        Ok(rules)
    }

    fn add_member(&mut self, name: &str) {
        self.include.push((name.to_owned(), wildcard(name.trim_end_matches('/'))));
    }

    /// For tar, a pattern also names all that is below what it matches.
    fn names(&self, pattern: &Wildcard, name: &str, anchored: bool) -> bool {
        if self.zip {
            return pattern.matches(name);
        }
        let name = name.trim_end_matches('/');
        let slashes = || name.match_indices('/').map(|(at, _)| at);
        let mut starts = std::iter::once(0).chain(slashes().map(|at| at + 1).filter(|_| !anchored));
        starts.any(|start| {
            slashes()
                .chain([name.len()])
                .any(|end| name.get(start..end).is_some_and(|part| pattern.matches(part)))
        })
    }

    /// Those of the names asked for that pick this member.
    pub fn asking_for<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let picking =
            self.include.iter().filter(move |(_, pattern)| self.names(pattern, name, !self.unanchored));
        picking.map(|(text, _)| text.as_str())
    }

    pub fn asked_for(&self) -> impl Iterator<Item = &str> {
        self.include.iter().map(|(text, _)| text.as_str())
    }

    pub fn selects(&self, name: &str) -> bool {
        (self.include.is_empty() || self.asking_for(name).next().is_some())
            && !self.exclude.iter().any(|pattern| self.names(pattern, name, false))
    }

    /// A member's name below the destination, as tar lists it; `None` if nothing is left of it.
    pub fn rename(&self, name: &Path) -> Result<Option<PathBuf>> {
        let mut name = name.to_owned();
        for (pattern, replacement, limit) in &self.transforms {
            name = pattern.sub(replacement, &name.to_string_lossy(), *limit)?.0.into();
        }
        if name.components().any(|part| part == Component::ParentDir) {
            fail!("the archive's member {} leads out of the destination", name.display());
        }
        let parts: Vec<_> = name.components().filter(|part| *part != Component::RootDir).collect();
        let dropped = if self.flatten { parts.len().saturating_sub(1) } else { self.strip };
        let Some(kept) = parts.get(dropped..).filter(|kept| !kept.is_empty()) else { return Ok(None) };
        let kept = PathBuf::from_iter(kept);
        Ok(Some(
            self.top_level
                .as_ref()
                .filter(|top| !kept.starts_with(top))
                .map_or(kept.clone(), |top| top.join(&kept)),
        ))
    }

    pub fn flattens(&self) -> bool {
        self.flatten
    }
}

/// Reads sed's `s/pattern/replacement/flags`.
fn transform(expression: &str) -> Result<(Regex, String, usize)> {
    let mut characters = expression.strip_prefix('s').unwrap_or_default().chars();
    let delimiter = characters.next();
    let mut parts = vec![Vec::new()];
    while let Some(character) = characters.next() {
        let piece = match character {
            '\\' => characters.next().map(|next| (next, Some(next) != delimiter)),
            _ if Some(character) == delimiter => None,
            _ => Some((character, false)),
        };
        match (piece, parts.last_mut()) {
            (Some(piece), Some(part)) => part.push(piece),
            _ => parts.push(Vec::new()),
        }
    }
    let [pattern, replacement, flags] = &parts[..] else {
        fail!("`extra_opts`: {expression} is not of the form s/pattern/replacement/")
    };
    if let Some((flag, _)) = flags.iter().find(|(flag, _)| !"gixS".contains(*flag)) {
        fail!("`extra_opts`: the flag {flag} in {expression} is not supported");
    }
    let has = |flag| flags.contains(&(flag, false));
    let spelt =
        |character: char, escaped: bool| if escaped { format!("\\{character}") } else { character.into() };
    // In a basic expression, these are special only with a backslash.
    let swapped = |character| !has('x') && "(){}+?|".contains(character);
    let pattern: String = pattern.iter().map(|&(it, escaped)| spelt(it, escaped != swapped(it))).collect();
    let replacement = replacement.iter().map(|&piece| match piece {
        ('&', false) | ('0', true) => r"\g<0>".to_owned(),
        (character, escaped) => {
            spelt(character, escaped && (character.is_ascii_digit() || character == '\\'))
        }
    });
    let regex = if has('i') { Regex::with_flags(&pattern, Flags::IGNORECASE) } else { Regex::new(&pattern) };
    Ok((regex?, replacement.collect(), usize::from(!has('g'))))
}
