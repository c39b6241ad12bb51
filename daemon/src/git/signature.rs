//! Whether a commit is signed by a key that the operator trusts.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use git2::{Oid, Repository};
use russh::keys::ssh_key::{HashAlg, PublicKey, SshSig};

/// With neither file, any commit is trusted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signers {
    /// In the format of Git's `gpg.ssh.allowedSignersFile`, or plain public keys.
    pub ssh: Option<PathBuf>,
    /// As `gpg --export` writes it.
    pub openpgp: Option<PathBuf>,
}

impl Signers {
    pub(super) fn verify(&self, repository: &Repository, commit: Oid) -> Result<()> {
        if *self == Self::default() {
            return Ok(());
        }
        let (signature, data) =
            repository.extract_signature(&commit, None).map_err(|_| anyhow!("it is not signed"))?;
        match (&self.ssh, &self.openpgp) {
            (Some(file), _) if signature.starts_with(b"-----BEGIN SSH SIGNATURE") => {
                verify_ssh(file, &signature, &data)
            }
            (_, Some(file)) if signature.starts_with(b"-----BEGIN PGP SIGNATURE") => {
                verify_openpgp(file, &signature, &data)
            }
            _ => bail!("it is signed with a kind of key for which no trusted keys are configured"),
        }
    }
}

fn verify_ssh(file: &Path, signature: &[u8], data: &[u8]) -> Result<()> {
    let signature = SshSig::from_pem(signature.trim_ascii())
        .map_err(|error| anyhow!("its signature can't be read: {error}"))?;
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let lines = (1..)
        .zip(text.trim_start_matches('\u{feff}').lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let keys =
        lines.map(|(number, line)| allowed_key(line).with_context(|| format!("{}:{number}", file.display())));
    let Some(key) =
        keys.collect::<Result<Vec<_>>>()?.into_iter().find(|key| key.key_data() == signature.public_key())
    else {
        bail!(
            "it is signed by {}, which is not in {}",
            signature.public_key().fingerprint(HashAlg::Sha256),
            file.display()
        );
    };
    key.verify("git", data, &signature).map_err(|_| anyhow!("its signature does not match its content"))
}

/// An option such as `valid-before` limits a key, so one that is not understood is an error.
fn allowed_key(line: &str) -> Result<PublicKey> {
    let words: Vec<_> = line.split_whitespace().collect();
    let key_at = |start: usize| PublicKey::from_openssh(&words.get(start..start + 2)?.join(" ")).ok();
    let key =
        key_at(0).or_else(|| key_at(1)).or_else(|| key_at(2).filter(|_| words[1] == "namespaces=\"git\""));
    key.context("expected a public key, after a name and no option but namespaces=\"git\"")
}

fn verify_openpgp(keyring: &Path, signature: &[u8], data: &[u8]) -> Result<()> {
    fs::metadata(keyring).with_context(|| format!("cannot read {}", keyring.display()))?;
    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join("signature"), signature)?;
    fs::write(scratch.path().join("data"), data)?;
    let mut gpgv = Command::new("gpgv");
    gpgv.current_dir(scratch.path()).args(["--homedir", ".", "--status-fd", "1", "--keyring"]).arg(keyring);
    let output = gpgv
        .args(["signature", "data"])
        .stdin(Stdio::null())
        .output()
        .context("cannot run gpgv, which checks OpenPGP signatures")?;
    // gpgv succeeds for a key that has expired or is revoked, but does not then say GOODSIG.
    let is_good =
        String::from_utf8_lossy(&output.stdout).lines().any(|line| line.starts_with("[GNUPG:] GOODSIG "));
    ensure!(output.status.success() && is_good, "it is not signed by a valid key in {}", keyring.display());
    Ok(())
}
