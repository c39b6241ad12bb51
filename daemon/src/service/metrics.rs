//! The status as Prometheus metrics. They are made afresh for each scrape, so a host that leaves is gone.

use std::fmt;

use moorline_rollout::{Cause, EnvironmentStatus, HostState, HostStatus, RolloutState};
use prometheus_client::encoding::text;
use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use prometheus_client::registry::Registry;

use super::Status;

pub(super) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labels = Vec<(&'static str, String)>;
type Samples = Vec<(Labels, i64)>;
/// A name, its help, and how to read it from a status.
type Metric<Of, Read> = (&'static str, &'static str, fn(&Of) -> Read);

const ENVIRONMENT_GAUGES: [Metric<EnvironmentStatus, Samples>; 6] = [
    ("hosts", "Hosts in each state", |status| {
        by("state", HostState::ALL, |state| {
            status.hosts.values().filter(|host| host.state == *state).count() as i64
        })
    }),
    ("rollout", "1 for the state that the rollout is in", |status| {
        by("state", RolloutState::ALL, |state| (status.rollout == *state).into())
    }),
    ("rollout_batch", "The batch in progress, or 0", |status| {
        vec![(vec![], status.batch.unwrap_or(0).into())]
    }),
    ("revision_info", "The newest commit accepted", |status| {
        by("revision", status.revision.iter().map(|it| it.as_str()), |_| 1)
    }),
    ("error", "1 if the status has an error", |status| vec![(vec![], status.error.is_some().into())]),
    ("fetch_ok", "Whether the last fetch worked", |status| {
        status.fetched.iter().map(|ok| (vec![], (*ok).into())).collect()
    }),
];

const ENVIRONMENT_COUNTERS: [Metric<EnvironmentStatus, Samples>; 2] = [
    ("host_runs", "Real runs that succeeded on a host", |status| {
        by("cause", Cause::ALL, |cause| status.runs.get(&cause).copied().unwrap_or(0) as i64)
    }),
    ("host_failures", "Runs and health checks that failed on a host", |status| {
        vec![(vec![], status.failed_runs as i64)]
    }),
];

const HOST_GAUGES: [Metric<HostStatus, Option<i64>>; 6] = [
    ("host_converged", "1 if the host is converged", |host| {
        Some((host.state == HostState::Converged).into())
    }),
    ("host_unverified_tasks", "Tasks that a preview can't compare", |host| {
        Some(host.unverified_tasks as i64)
    }),
    ("host_restless_tasks", "Tasks that differ after every run", |host| {
        Some(host.restless_tasks.len() as i64)
    }),
    ("host_owed_handlers", "Handlers that were notified and have not run", |host| {
        Some(host.owed_handlers.len() as i64)
    }),
    ("host_verified_timestamp_seconds", "When the host last answered a preview", |host| {
        Some(host.verified_at?.as_second())
    }),
    ("host_unconverged_timestamp_seconds", "Since when the host is not converged", |host| {
        Some(host.unconverged_since?.as_second())
    }),
];

fn by<T: fmt::Display>(
    label: &'static str,
    values: impl IntoIterator<Item = T>,
    sample: impl Fn(T) -> i64,
) -> Samples {
    values.into_iter().map(|value| (vec![(label, value.to_string())], sample(value))).collect()
}

pub(super) fn encode(status: &Status) -> Result<String, fmt::Error> {
    let of_environments = |samples: &dyn Fn(&EnvironmentStatus) -> Samples| -> Samples {
        let labelled = status.environments.iter().flat_map(|(name, status)| {
            samples(status)
                .into_iter()
                .map(|(labels, value)| ([vec![("environment", name.clone())], labels].concat(), value))
        });
        labelled.collect()
    };
    let mut registry = Registry::with_prefix("moorline");
    let mut gauge = |name: &str, help: &str, samples: Samples| {
        let family = Family::<Labels, Gauge>::default();
        samples.iter().for_each(|(labels, value)| _ = family.get_or_create(labels).set(*value));
        registry.register(name, help, family);
    };
    gauge("build_info", "The version of Moorline", by("version", [env!("CARGO_PKG_VERSION")], |_| 1));
    for (name, help, samples) in ENVIRONMENT_GAUGES {
        gauge(name, help, of_environments(&samples));
    }
    for (name, help, sample) in HOST_GAUGES {
        let of_hosts = |status: &EnvironmentStatus| {
            status
                .hosts
                .iter()
                .filter_map(|(name, host)| Some((vec![("host", name.to_string())], sample(host)?)))
                .collect()
        };
        gauge(name, help, of_environments(&of_hosts));
    }
    for (name, help, samples) in ENVIRONMENT_COUNTERS {
        let family = Family::<Labels, Counter>::default();
        of_environments(&samples)
            .iter()
            .for_each(|(labels, value)| _ = family.get_or_create(labels).inc_by(value.unsigned_abs()));
        registry.register(name, help, family);
    }
    registry.register("config_error", "1 if the configuration on disk is not in use", {
        let gauge = Gauge::<i64>::default();
        gauge.set(status.error.is_some().into());
        gauge
    });
    let mut body = String::new();
    text::encode(&mut body, &registry).map(|()| body)
}
