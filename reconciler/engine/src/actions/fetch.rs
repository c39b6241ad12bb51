//! `fetch`: a host's file, on the controller.

use std::{
    fs, io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use moorline_project::search::normalize;
use moorline_protocol::{Effect, Mode, Status};
use moorline_transport::Job;

use super::{Answer, Args, Request, Work, offers::hash_file};
use crate::{
    fault::{Fault, Result},
    task::Connection,
};

struct Fetch {
    source: String,
    destination: PathBuf,
    fails_if_missing: bool,
    validates: bool,
    mode: Mode,
}

pub(super) fn prepare(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let (source, dest) = (args.require("src")?.to_string(), args.require("dest")?.to_string());
    let is_flat = args.take_flag("flat")?.unwrap_or(false);
    let playbook_dir = &request.errand.task.context.place.playbook_dir;
    let root = normalize(&playbook_dir.join(request.project().config.expand_home(&dest)));
    let destination = destination(&root, &dest, &request.errand.host, &source, is_flat)?;
    let fetch = Fetch {
        destination: request.project().lookups.path_to_write(&destination),
        fails_if_missing: args.take_flag("fail_on_missing")?.unwrap_or(true),
        validates: args.take_flag("validate_checksum")?.unwrap_or(true),
        mode: request.mode,
        source,
    };
    args.finish()?;
    let look = [("path", (*fetch.source).into()), ("follow", true.into()), ("get_mime", false.into())];
    let mut look = request.job("ansible.builtin.stat", Args(crate::map(look)))?;
    let playbook_dir = playbook_dir.to_string_lossy().into_owned();
    Ok(Work::steps(move |connection| async move {
        look.call.work_dir = connection.is_local().then_some(playbook_dir);
        fetch.run(&connection, look).await
    }))
}

/// The source's name may come from the host, so it must not lead out of `root`.
fn destination(root: &Path, written: &str, host: &str, source: &str, is_flat: bool) -> Result<PathBuf> {
    let path = match (is_flat, written.ends_with('/')) {
        (true, true) => root.join(Path::new(source).file_name().unwrap_or_default()),
        (true, false) => root.to_owned(),
        (false, _) => normalize(&root.join(host).join(source.trim_start_matches('/'))),
    };
    let is_inside = path.starts_with(root.join(host)) && path.starts_with(root);
    if !is_flat && !is_inside {
        return Err(Fault::failed(format!("{source} would be saved outside {}", root.join(host).display())));
    }
    if path.is_dir() {
        return Err(Fault::failed(format!(
            "{} is a folder; end `dest` with a slash to fetch into it",
            path.display()
        )));
    }
    Ok(path)
}

impl Fetch {
    async fn run(self, connection: &Connection, look: Job) -> Result<Answer> {
        let reply = connection.run(look).await?;
        let stat = |name: &str| reply.fields.get("stat")?.get(name)?.as_str();
        let (Some(path), Some(checksum), Status::Done) = (stat("path"), stat("checksum"), reply.status)
        else {
            let why =
                if stat("path").is_some() { "is not a file that can be read" } else { "does not exist" };
            let message = reply.fields.get("msg").and_then(|message| message.as_str()).map(str::to_owned);
            let message = message.unwrap_or_else(|| format!("the remote file {} {why}", self.source));
            let answer = if self.fails_if_missing {
                Answer::failed(message)
            } else {
                Answer::default().with("msg", message)
            };
            return Ok(answer.with("file", self.source));
        };
        let shown = self.destination.to_string_lossy().into_owned();
        let mut answer =
            Answer::default().with("dest", shown).with("file", &*self.source).with("checksum", checksum);
        if sha1(&self.destination).await.is_ok_and(|present| present == checksum) {
            return Ok(answer);
        }
        (answer.changed, answer.effect) = (true, Some(Effect::Difference));
        if self.mode == Mode::Apply {
            answer = answer.with("checksum", self.save(connection, path, checksum).await?);
        }
        Ok(answer.with("remote_checksum", checksum))
    }

    /// Replaces the destination only with a whole copy. Returns that copy's checksum.
    async fn save(&self, connection: &Connection, path: &str, checksum: &str) -> Result<String> {
        let unwritable =
            |error: io::Error| Fault::failed(format!("can't write {}: {error}", self.destination.display()));
        let folder = self.destination.parent().unwrap_or(Path::new("/"));
        fs::create_dir_all(folder).map_err(unwritable)?;
        let present = fs::metadata(&self.destination).map(|file| file.permissions());
        let mut draft = tempfile::Builder::new();
        draft.prefix(".moorline-").permissions(present.unwrap_or_else(|_| fs::Permissions::from_mode(0o666)));
        let (file, draft) = draft.tempfile_in(folder).map_err(unwritable)?.into_parts();
        let mut file = tokio::fs::File::from_std(file);
        let Connection { pool, endpoint, become_as, .. } = connection;
        let downloaded =
            connection.in_time(pool.download(endpoint, become_as.as_ref(), path, &mut file)).await?;
        downloaded.map_err(|error| connection.fault(error))?;
        let (synced, saved) = tokio::join!(file.sync_all(), sha1(&draft));
        let saved = synced.and(saved).map_err(unwritable)?;
        if self.validates && saved != checksum {
            return Err(Fault::failed(format!("{path} changed while it was being fetched")));
        }
        draft.persist(&self.destination).map_err(|failed| unwritable(failed.error))?;
        Ok(saved)
    }
}

async fn sha1(path: &Path) -> io::Result<String> {
    let path = path.to_owned();
    Ok(tokio::task::spawn_blocking(move || hash_file(&path)).await??.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_writes_only_in_its_own_folder() {
        let place = |source| destination(Path::new("/none"), "/none", "web", source, false).ok();
        assert_eq!(place("/etc/./a/../b"), Some("/none/web/etc/b".into()));
        assert_eq!(place("/../db/etc/b"), None);
        assert_eq!(place("../../etc/b"), None);
    }
}
