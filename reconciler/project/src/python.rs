//! Finding the controller's Python that has ansible-core.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use crate::Config;

pub const INSTALL_HINT: &str = "install ansible-core 2.19 or later (`pipx install ansible-core`), or set MOORLINE_PYTHON to a Python that has it";

/// `MOORLINE_PYTHON`, else the Python of `ansible-doc` on the path, else `python3`.
/// The better-known commands may be links to Moorline itself.
pub fn interpreter(config: &Config) -> PathBuf {
    let chosen = config.env.get("MOORLINE_PYTHON").map(PathBuf::from);
    let on_path = |name| {
        config.env.get("PATH").into_iter().flat_map(std::env::split_paths).map(move |it| it.join(name))
    };
    chosen
        .or_else(|| on_path("ansible-doc").find_map(|script| python_of(&script)))
        .or_else(|| on_path("python3").find(|program| program.is_file()))
        .unwrap_or_else(|| "/usr/bin/python3".into())
}

fn python_of(script: &Path) -> Option<PathBuf> {
    let first_line = BufReader::new(File::open(script).ok()?.take(1024)).lines().next()?.ok()?;
    let mut words = first_line.strip_prefix("#!")?.split_whitespace().map(Path::new);
    words
        .find(|word| word.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python")))
        .map(Path::to_owned)
}
