//! Inventory plugins in Python. The user's own ansible-core runs one, and prints its hosts as a script would.

use std::{
    fs::File,
    io::{self, Write},
    os::fd::AsRawFd,
    path::Path,
    process::{self, Command},
};

use super::{Inventory, script};
use crate::{Config, Diagnostic, Files, Result, program, python, vault::Secret};

const MAIN: &str = "from ansible.cli.inventory import main; main()";

pub fn read(inventory: &mut Inventory, name: &str, file: &Path, files: &Files) -> Result<()> {
    let what = format!("the inventory plugin `{name}`");
    script::permit(inventory, &what)?;
    let failed = |error: io::Error| Diagnostic::new(format!("cannot run {what}: {error}"));
    let passwords =
        files.vault().secrets().iter().map(password_file).collect::<io::Result<Vec<_>>>().map_err(failed)?;
    let mut command = command(&inventory.config, file, &passwords).map_err(failed)?;
    let output = program::stdout(&mut command, &what).map_err(|error| {
        let lacks_ansible =
            error.message.contains("No module named 'ansible") || error.message.starts_with("cannot run");
        if lacks_ansible { error.hint(python::INSTALL_HINT) } else { error }
    })?;
    let listing = script::parse(output, &what, files)?;
    script::read_listing(inventory, &listing, |_, _| Ok(Default::default()))
}

/// A file with no name, which the child opens through /proc.
fn password_file(secret: &Secret) -> io::Result<(&str, File)> {
    let mut file = tempfile::tempfile()?;
    file.write_all(&secret.password)?;
    Ok((&secret.id, file))
}

fn command(config: &Config, file: &Path, passwords: &[(&str, File)]) -> io::Result<Command> {
    let path = |file: &File| format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd());
    let mut command = program::command(&python::interpreter(config), config);
    // It writes no bytecode into the repository, and imports nothing from the folder that it runs in.
    command
        .args(["-B", "-P", "-c", MAIN, "--list", "--export", "--playbook-dir"])
        .arg(&config.base_dir)
        .arg("-i")
        .arg(file);
    command.env(
        "ANSIBLE_COLLECTIONS_PATH",
        std::env::join_paths(&config.collections_path).map_err(io::Error::other)?,
    );
    command.envs([
        ("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true"),
        ("ANSIBLE_INVENTORY_ENABLED", "auto"),
        // group_vars and host_vars are ours to read, at their own precedence.
        ("ANSIBLE_VARS_ENABLED", ""),
        ("ANSIBLE_ASK_VAULT_PASS", "false"),
        ("ANSIBLE_VERBOSITY", "0"),
        ("ANSIBLE_NOCOLOR", "true"),
    ]);
    if let Some((_, first)) = passwords.first() {
        let ids: Vec<_> = passwords.iter().map(|(id, file)| format!("{id}@{}", path(file))).collect();
        command
            .env("ANSIBLE_VAULT_IDENTITY_LIST", ids.join(","))
            .env("ANSIBLE_VAULT_PASSWORD_FILE", path(first));
    }
    Ok(command)
}
