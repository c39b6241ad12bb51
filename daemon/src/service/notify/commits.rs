//! The status that each commit should have on the forge.

use std::collections::BTreeMap;

use anyhow::Result;
use moorline_rollout::{Fleet, OnCommit, Policy, Revision, some_of};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::delivery::Letter;
use crate::config::notify::{Forge, ForgeKind};
use crate::config::read_secret;

/// GitHub's limit, and the lowest of the three.
const DESCRIPTION_CHARS: usize = 140;
/// What GitLab and Gitea answer for a commit that a force-push has taken away.
const NO_SUCH_COMMIT: [u16; 2] = [404, 500];

pub(super) type Posted = BTreeMap<Revision, CommitStatus>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CommitStatus {
    stage: Stage,
    description: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    Waiting,
    Running,
    Converged,
    Failed,
    Overtaken,
}

impl Stage {
    fn says(self, description: impl Into<String>) -> CommitStatus {
        CommitStatus { stage: self, description: description.into() }
    }

    fn is_open(self) -> bool {
        matches!(self, Self::Waiting | Self::Running)
    }
}

/// Commits from before the forge was configured are left as they are.
pub(super) fn old_news(fleet: &Fleet) -> Posted {
    let earlier = fleet.completed.iter().filter(|revision| Some(*revision) != fleet.accepted.as_ref());
    earlier.map(|revision| (revision.clone(), Stage::Converged.says("Converged"))).collect()
}

/// What has to be posted. Commits of which there is no more to say leave `posted`.
pub(super) fn news(fleet: &Fleet, policy: &Policy, posted: &mut Posted) -> Posted {
    let refused = fleet.refusal.iter().map(|refusal| {
        let stage = if refusal.approvable { Stage::Waiting } else { Stage::Failed };
        (refusal.revision.clone(), stage.says(format!("Refused: {}", refusal.reason)))
    });
    let accepted =
        fleet.accepted.iter().map(|revision| (revision.clone(), progress(fleet, policy, revision)));
    let current: Posted = accepted.chain(refused).collect();
    posted.retain(|revision, status| {
        status.stage.is_open() || current.contains_key(revision) || fleet.completed.contains(revision)
    });
    let is_unsettled = |revision: &&Revision| {
        !current.contains_key(*revision) && posted.get(*revision).is_none_or(|status| status.stage.is_open())
    };
    let settled = fleet.completed.iter().chain(posted.keys()).filter(is_unsettled).map(|revision| {
        let status = match fleet.completed.contains(revision) {
            true => Stage::Converged.says("Converged"),
            false => Stage::Overtaken.says("Another commit took its place"),
        };
        (revision.clone(), status)
    });
    // What becomes of the hosts after a commit has converged is not that commit's doing.
    let is_new = |(revision, status): &(&Revision, &CommitStatus)| {
        let is_same =
            |old: &CommitStatus| old == *status || [old.stage, status.stage] == [Stage::Converged; 2];
        !posted.get(*revision).is_some_and(is_same)
    };
    current
        .iter()
        .filter(is_new)
        .map(|(revision, status)| (revision.clone(), status.clone()))
        .chain(settled)
        .collect()
}

/// The descriptions hold no count that moves, as GitHub takes only 1,000 statuses for a commit.
fn progress(fleet: &Fleet, policy: &Policy, revision: &Revision) -> CommitStatus {
    let records = || fleet.hosts.iter();
    let failed = records().filter(|(_, it)| it.failure.as_ref().is_some_and(|it| it.revision == *revision));
    let failed = some_of(failed.map(|(host, _)| host));
    if let Some(pinned) = fleet.pinned.as_ref().filter(|pinned| *pinned != revision) {
        Stage::Failed.says(format!("Rolled back to {pinned}"))
    } else if fleet.completed_at.is_some() {
        let done = records().filter(|(_, record)| record.completed.as_ref() == Some(revision)).count();
        Stage::Converged.says(format!("Converged on {done} of {} hosts", fleet.hosts.len()))
    } else if !failed.is_empty() {
        Stage::Failed.says(format!("Failed on {failed}"))
    } else if fleet.rollout.as_ref().is_some_and(|rollout| rollout.revision == *revision) {
        Stage::Running.says("Rolling out")
    } else if fleet.waiting.is_some() {
        Stage::Waiting.says("Waits for approval")
    } else if fleet.paused.is_some() {
        Stage::Waiting.says("The environment is paused")
    } else if policy.on_commit == OnCommit::Report {
        Stage::Waiting.says("Not applied: this environment only reports")
    } else {
        Stage::Waiting.says("Not on every host yet")
    }
}

pub(super) fn letter(
    forge: &Forge,
    revision: &Revision,
    status: &CommitStatus,
    link: Option<&str>,
) -> Result<Letter> {
    let state = match (status.stage, forge.kind) {
        (Stage::Running, ForgeKind::GitLab) => "running",
        (Stage::Waiting | Stage::Running, _) => "pending",
        (Stage::Converged, _) => "success",
        (Stage::Failed, ForgeKind::GitLab) => "failed",
        (Stage::Failed, _) => "failure",
        (Stage::Overtaken, ForgeKind::GitLab) => "canceled",
        (Stage::Overtaken, ForgeKind::Gitea) => "warning",
        (Stage::Overtaken, ForgeKind::GitHub) => "error",
    };
    // GitHub refuses characters that take four bytes.
    let line = status.description.lines().next().unwrap_or_default();
    let description: String = line.chars().filter(|c| c.len_utf8() < 4).take(DESCRIPTION_CHARS).collect();
    let mut body = json!({"state": state, "context": forge.name, "description": description});
    if let Some(link) = link {
        body["target_url"] = link.into();
    }
    Ok(Letter {
        url: format!("{}{}", forge.endpoint, revision.as_str()),
        headers: vec![("Authorization", format!("Bearer {}", read_secret(&forge.token_file)?))],
        body: body.to_string(),
        hopeless: if status.stage == Stage::Overtaken { &NO_SUCH_COMMIT } else { &[] },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_one_that_github_takes() {
        let token = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&token, "sesame").unwrap();
        let (endpoint, token_file, name) = (String::new(), token.path().to_owned(), String::new());
        let forge = Forge { kind: ForgeKind::GitHub, endpoint, token_file, name };
        let sent = |description: &str| {
            let letter =
                letter(&forge, &Revision::new("abcd"), &Stage::Failed.says(description), None).unwrap();
            serde_json::from_str::<serde_json::Value>(&letter.body).unwrap()["description"].take()
        };
        assert_eq!(sent(&"é".repeat(141)), "é".repeat(140));
        assert_eq!(sent("Refused: 🔥 site.yml\n  | a line of the file"), "Refused:  site.yml");
    }
}
