//! Reading, writing and editing files of secrets, so that none is ever half written or open to others.

use std::fs::{self, Permissions};
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// The file name that stands for standard input or output.
pub const STANDARD_STREAM: &str = "-";

/// Who may read a file once it is written.
#[derive(Clone, Copy)]
pub enum Access {
    Private,
    Unchanged,
}

pub fn read(file: &Path) -> Result<Vec<u8>> {
    if file != Path::new(STANDARD_STREAM) {
        return fs::read(file).with_context(|| format!("cannot read {}", file.display()));
    }
    if io::stdin().is_terminal() {
        eprintln!("Reading from standard input. End it with Ctrl-D, twice if the last line is not ended.");
    }
    let mut data = Vec::new();
    io::stdin().read_to_end(&mut data).context("cannot read standard input")?;
    Ok(data)
}

pub fn write(file: &Path, data: &[u8], access: Access) -> Result<()> {
    if file == Path::new(STANDARD_STREAM) {
        let mut output = io::stdout().lock();
        return Ok(output.write_all(data).and_then(|()| output.flush())?);
    }
    replace(file, data, access).with_context(|| format!("cannot write {}", file.display()))
}

fn replace(file: &Path, data: &[u8], access: Access) -> io::Result<()> {
    let old = fs::metadata(file).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(file, data);
    }
    // A link stays a link.
    let file = if old.is_some() { file.canonicalize()? } else { std::path::absolute(file)? };
    let mut new = NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    new.write_all(data)?;
    if let Some(old) = old {
        // Only root may give a file away. For others it becomes their own, as it does under any editor.
        fchown(&new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&new, None, Some(old.gid()))).ok();
        if matches!(access, Access::Unchanged) {
            new.as_file().set_permissions(old.permissions())?;
        }
    }
    new.as_file().sync_all()?;
    new.persist(file)?;
    Ok(())
}

/// Lets the user change `plain`, in a private folder that takes the editor's swap files with it when it goes.
pub fn edit(plain: &[u8], file: &Path, editor: &str) -> Result<Vec<u8>> {
    let dir = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
    let dir = dir.context("cannot make a folder for the editor")?;
    let draft = dir.path().join(file.file_name().unwrap_or("secret".as_ref()));
    write(&draft, plain, Access::Private)?;
    // Ctrl-C reaches the editor too, and must not end this process while the plain text is on disk.
    let _interrupts = crate::runtime::block_on(async {
        tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())
    })?;
    let status =
        Command::new("/bin/sh").arg("-c").arg(format!("exec {editor} \"$0\"")).arg(&draft).status()?;
    ensure!(
        status.success(),
        "the editor `{editor}` failed ({status}), so {} is not changed",
        file.display()
    );
    read(&draft)
}
