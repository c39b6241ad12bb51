//! Health checks. Each is a one-task play, so it has the host's variables and connection like any task.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use moorline_engine::{self as engine, Project, Status, TaskReport};
use moorline_rollout::{Event, Failure, GateHold, Host, Revision};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tracing::warn;

use crate::load::Loaded;
use crate::look::failure_message;
use crate::{Check, CheckKind, Controller};

/// How soon a check that gave no answer is tried again.
const AFTER_NO_ANSWER: SignedDuration = SignedDuration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
enum Health {
    Well,
    Ill(String),
    Unknown(String),
}

struct Reader {
    kind: CheckKind,
    answers: Mutex<BTreeMap<Host, Health>>,
}

impl Controller {
    /// Ends the trial of each host that passes or fails. If some did neither, says why.
    pub(crate) async fn check(
        &self,
        loaded: Result<Arc<Loaded>, String>,
        revision: &Revision,
        mut hosts: Vec<Host>,
    ) -> moorline_state::Result<Option<GateHold>> {
        let (mut events, mut unknown) = (Vec::new(), None);
        for check in &self.parts.settings.checks {
            let answers = tokio::select! {
                answers = self.ask_patiently(&loaded, check, &hosts) => answers,
                () = self.stopping() => return Ok(None),
            };
            hosts.retain(|host| !answers.contains_key(host));
            for (host, health) in answers {
                match health {
                    Health::Well => {}
                    Health::Unknown(reason) => {
                        unknown = unknown.or(Some(format!("`{}` on {host}: {reason}", check.name)))
                    }
                    Health::Ill(message) => {
                        let (revision, task) = (revision.clone(), format!("health check: {}", check.name));
                        events.push(Event::HostFailed {
                            host,
                            failure: Failure { revision, task, message, halts: true, is_check: true },
                        });
                    }
                }
            }
        }
        events.extend((!hosts.is_empty()).then(|| Event::TrialPassed { revision: revision.clone(), hosts }));
        self.record(events)?;
        Ok(unknown.map(|reason| {
            warn!("a health check can't be evaluated: {reason}");
            GateHold { reason, retry_at: Timestamp::now() + AFTER_NO_ANSWER }
        }))
    }

    /// The last answers of the hosts that never passed.
    async fn ask_patiently(
        &self,
        loaded: &Result<Arc<Loaded>, String>,
        check: &Check,
        hosts: &[Host],
    ) -> BTreeMap<Host, Health> {
        let mut left: BTreeMap<_, _> = hosts
            .iter()
            .map(|host| (host.clone(), Health::Unknown("the check did not run".into())))
            .collect();
        for attempt in 0..check.attempts {
            if left.is_empty() {
                break;
            }
            tokio::time::sleep(check.interval * attempt.min(1)).await;
            match self.ask(loaded, check, left.keys().collect()).await {
                Ok(answers) => left.extend(answers),
                Err(reason) => left.values_mut().for_each(|health| *health = Health::Unknown(reason.clone())),
            }
            left.retain(|_, health| *health != Health::Well);
        }
        left
    }

    async fn ask(
        &self,
        loaded: &Result<Arc<Loaded>, String>,
        check: &Check,
        hosts: Vec<&Host>,
    ) -> Result<BTreeMap<Host, Health>, String> {
        let loaded = loaded.as_ref().map_err(String::clone)?;
        let play = json!([{"hosts": hosts, "gather_facts": false, "become": false, "tasks": [task(check)]}]);
        let playbook = loaded.root().join(self.parts.settings.playbooks.first().map_or("", String::as_str));
        let project = moorline_project::yaml::parse(
            &play.to_string(),
            Path::new("moorline.yml").into(),
            loaded.project.files.vault(),
        )
        .and_then(|plays| {
            Project::inline(self.sources(loaded), &plays, playbook.parent().unwrap_or(loaded.root()))
        })
        .map_err(|error| loaded.explain(error))?;
        let reader = Arc::new(Reader { kind: check.kind.clone(), answers: Mutex::default() });
        let options = engine::Options { limit: None, ..self.options() };
        engine::run(&project, &self.parts.pool, options, reader.clone())
            .await
            .map_err(|error| loaded.explain(error))?;
        Ok(std::mem::take(&mut *reader.answers.lock()))
    }
}

fn task(check: &Check) -> Value {
    let seconds = check.timeout.as_secs().max(1);
    let request = |uri: Value| json!({"ansible.builtin.uri": uri, "delegate_to": "localhost", "vars": {"ansible_become": false}});
    let mut task = match &check.kind {
        CheckKind::Command { line, as_root } => {
            json!({"ansible.builtin.shell": {"cmd": line}, "become": as_root, "timeout": seconds})
        }
        CheckKind::Http { url } => {
            request(json!({"url": url, "status_code": Vec::from_iter(200..300), "timeout": seconds}))
        }
        CheckKind::Prometheus { url, query, .. } => request(json!({
            "url": format!("{}/api/v1/query", url.trim_end_matches('/')),
            "method": "POST",
            "body_format": "form-urlencoded",
            "body": {"query": query},
            "timeout": seconds,
        })),
    };
    (task["name"], task["tags"]) = (json!(check.name), json!("always"));
    task
}

impl engine::Supervisor for Reader {
    fn event(&self, event: engine::Event) {
        if let engine::Event::TaskFinished(report) = event {
            self.answers.lock().insert(report.host.clone(), self.health(&report));
        }
    }
}

impl Reader {
    fn health(&self, report: &TaskReport) -> Health {
        let result = &report.outcome.result;
        let answer = result.get("json").map(|json| json.to_json()).unwrap_or_default();
        match (&self.kind, report.outcome.status) {
            (CheckKind::Prometheus { min, max, .. }, Status::Ok) => within(&answer, *min, *max),
            (CheckKind::Prometheus { .. }, _) => Health::Unknown(
                answer["error"].as_str().map_or_else(|| failure_message(report), str::to_owned),
            ),
            (_, Status::Ok) => Health::Well,
            // Without these, the task failed before it asked anything, as on an undefined variable.
            (_, Status::Failed)
                if ["rc", "status", "timedout"].iter().any(|name| result.contains_key(*name)) =>
            {
                Health::Ill(failure_message(report))
            }
            _ => Health::Unknown(failure_message(report)),
        }
    }
}

fn within(answer: &Value, min: Option<f64>, max: Option<f64>) -> Health {
    let result = &answer["data"]["result"];
    let samples: Vec<&Value> = match answer["data"]["resultType"].as_str() {
        Some("scalar") => vec![&result[1]],
        Some("vector") => result.as_array().into_iter().flatten().map(|sample| &sample["value"][1]).collect(),
        _ => return Health::Unknown("the answer is neither a scalar nor an instant vector".into()),
    };
    let number = |sample: &Value| sample.as_str()?.parse::<f64>().ok().filter(|value| !value.is_nan());
    let values: Vec<_> = samples.into_iter().map(number).collect();
    let breach = values.iter().flatten().find_map(|value| {
        let below = min.filter(|min| value < min).map(|min| format!("{value} is below {min}"));
        below.or(max.filter(|max| value > max).map(|max| format!("{value} is above {max}")))
    });
    match breach {
        Some(breach) => Health::Ill(breach),
        None if values.is_empty() => Health::Unknown("the query has no samples".into()),
        None if values.contains(&None) => Health::Unknown("a sample is not a number".into()),
        None => Health::Well,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_within_the_bounds_are_well() {
        let cases: [(&[&str], Health); 5] = [
            (&["0", "0.5"], Health::Well),
            (&["0", "0.6"], Health::Ill("0.6 is above 0.5".into())),
            (&["NaN", "-Inf"], Health::Ill("-inf is below 0".into())),
            (&["0", "NaN"], Health::Unknown("a sample is not a number".into())),
            (&[], Health::Unknown("the query has no samples".into())),
        ];
        for (values, expected) in cases {
            let result: Vec<_> = values.iter().map(|value| json!({"value": [1, value]})).collect();
            let answer = json!({"data": {"resultType": "vector", "result": result}});
            assert_eq!(within(&answer, Some(0.0), Some(0.5)), expected);
        }
    }
}
