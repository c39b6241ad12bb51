//! What `user` puts in a home directory: the skeleton, and an SSH key.

use std::path::{Path, PathBuf};

use moorline_protocol::Effect;
use serde::Deserialize;

use crate::files::{self, Attributes};
use crate::host::User;
use crate::{Change, Content, FileWrite, Host, Operation, Plan, Program, Result, facts};

/// Makes the missing home of an existing user, as `useradd` would have.
pub(super) fn make(
    host: &Host,
    home: &Path,
    (uid, gid): (u32, u32),
    skeleton: Option<&str>,
    umask: Option<&str>,
    plan: &mut Plan,
) -> Result<()> {
    let settings = host.read_text("/etc/login.defs")?.unwrap_or_default();
    let octal = |text: &str| u32::from_str_radix(text.trim(), 8).ok();
    let setting = |name| settings.lines().find_map(|line| octal(line.strip_prefix(name)?));
    let unmasked = |umask: u32| 0o777 & !umask;
    let mode =
        umask.and_then(octal).map(unmasked).or(setting("HOME_MODE")).or(setting("UMASK").map(unmasked));

    plan.make_directories(host, home, &Attributes::default())?;
    let skeleton = Path::new(skeleton.unwrap_or("/etc/skel"));
    if host.stat(skeleton)?.is_some_and(|found| found.is_dir()) {
        let copy = Program::new("cp").args(["-RPp", "--"]).arg(skeleton.join(".")).arg(home);
        plan.push(Change::run(copy));
    }
    plan.push(Change::run(Program::new("chown").args(["-Rh", &format!("{uid}:{gid}"), "--"]).arg(home)));
    let attributes = Attributes::default().with_mode(mode.unwrap_or(0o755));
    let finish = Change::from(Operation::SetAttributes { path: home.to_owned(), attributes });
    plan.push(finish.property("home_directory", "absent", "present"));
    Ok(())
}

#[derive(Deserialize)]
pub(super) struct KeyOptions {
    #[serde(default)]
    generate_ssh_key: bool,
    ssh_key_bits: Option<u32>,
    ssh_key_type: Option<String>,
    ssh_key_file: Option<String>,
    ssh_key_comment: Option<String>,
    ssh_key_passphrase: Option<String>,
}

impl KeyOptions {
    /// Adds the key to a plan that has no sequel.
    pub fn ensure(&self, host: &Host, user: &User, force: bool, mut plan: Plan) -> Result<Plan> {
        if !self.generate_ssh_key {
            return Ok(plan);
        }
        let kind = self.ssh_key_type.as_deref().unwrap_or("rsa");
        let file = self.ssh_key_file.as_ref().map_or_else(|| format!(".ssh/id_{kind}"), |it| host.expand(it));
        let private = Path::new(&user.home).join(file);
        let public = PathBuf::from(format!("{}.pub", private.display()));
        let exists = host.lstat(&private)?.or(host.lstat(&public)?).is_some();
        if exists && !force {
            return describe(host, &private, &public, plan);
        }
        if private.starts_with(&user.home) && host.stat(&user.home)?.is_none() {
            plan.push(Change::blocked(format!("the home directory of `{}` does not exist", user.name)));
        }
        let owner = Attributes::owned_by(user.uid, user.gid);
        plan.make_directories(host, files::parent(&private), &owner.clone().with_mode(0o700))?;
        // Made apart and then written, so that a failure keeps the old key and no link is followed.
        let draft = host.scratch()?.join("key");
        let effect = if exists { Effect::Action } else { Effect::Difference };
        plan.push(Change::run(self.generator(kind, &draft)).effect(effect));
        for (source, path, mode) in
            [(draft.clone(), &private, 0o600), (draft.with_extension("pub"), &public, 0o644)]
        {
            let write = FileWrite::new(path, Content::File(source));
            let attributes = owner.clone().with_mode(mode);
            plan.push(Change::write(FileWrite { attributes, conceal: true, ..write }).effect(effect));
        }
        Ok(plan.then(move |host, _| describe(host, &private, &public, Plan::new())))
    }

    fn generator(&self, kind: &str, path: &Path) -> Program {
        let generator = match &self.ssh_key_passphrase {
            // Without a terminal it reads the passphrase from stdin, which keeps that off the command line.
            Some(phrase) => Program::from_words(["setsid", "-w", "ssh-keygen"])
                .env("SSH_ASKPASS_REQUIRE", "never")
                .input(format!("{phrase}\n{phrase}\n")),
            None => Program::from_words(["ssh-keygen", "-N", ""]),
        };
        let usual_comment = || format!("ansible-generated on {}", facts::node_name());
        let comment = self.ssh_key_comment.clone().unwrap_or_else(usual_comment);
        let bits = self.ssh_key_bits.filter(|bits| *bits > 0);
        generator.args(["-q", "-t", kind, "-C", &comment]).option("-b", bits).arg("-f").arg(path)
    }
}

fn describe(host: &Host, private: &Path, public: &Path, plan: Plan) -> Result<Plan> {
    let listing = host.query(Program::new("ssh-keygen").arg("-lf").arg(private).unchecked())?;
    Ok(plan
        .with(
            "ssh_fingerprint",
            if listing.succeeded() { listing.stdout.trim() } else { listing.complaint() },
        )
        .with("ssh_key_file", files::text(private))
        .with("ssh_public_key", host.read_text(public)?.as_deref().map(str::trim)))
}
