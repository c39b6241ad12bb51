//! The status as Prometheus metrics. They are made afresh for each scrape, so a host that leaves is gone.

mod catalog;
mod meters;

use std::fmt;
use std::sync::Arc;

use catalog::{ENVIRONMENT_COUNTERS, ENVIRONMENT_GAUGES, HISTOGRAMS, HOST_GAUGES, Reading};
pub use meters::Meters;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType::{Counter, Gauge, Histogram};
use prometheus_client::registry::Registry;

use super::Service;

/// Of the two text formats, this is the one that every scraper and `promtool` read.
pub(super) const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

struct Scrape {
    has_config_error: bool,
    environments: Vec<Reading>,
}

pub(super) fn encode(service: &Arc<Service>) -> Result<String, fmt::Error> {
    let has_config_error = service.config_error.lock().is_some();
    let scrape =
        Scrape { has_config_error, environments: service.all().into_iter().map(Reading::of).collect() };
    let (mut registry, mut body) = (Registry::with_prefix("moorline"), String::new());
    registry.register_collector(Box::new(scrape));
    prometheus_text::encode(&mut body, &registry).map(|()| body)
}

impl Collector for Scrape {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        encoder
            .encode_descriptor("build_info", "The version of Moorline", None, Gauge)?
            .encode_family(&[("version", env!("CARGO_PKG_VERSION"))])?
            .encode_gauge(&1_i64)?;
        encoder
            .encode_descriptor("config_error", "1 if the configuration on disk is not in use", None, Gauge)?
            .encode_gauge(&i64::from(self.has_config_error))?;
        self.encode_environments(&mut encoder)?;
        self.encode_hosts(&mut encoder)
    }
}

impl Scrape {
    fn encode_environments(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        for (kind, metrics) in [(Gauge, ENVIRONMENT_GAUGES), (Counter, ENVIRONMENT_COUNTERS)] {
            for (name, help, read) in metrics {
                let mut family = encoder.encode_descriptor(name, help, None, kind)?;
                for reading in &self.environments {
                    for (label, value) in read(reading) {
                        let labels: Vec<_> =
                            [("environment", reading.name().to_owned())].into_iter().chain(label).collect();
                        let mut sample = family.encode_family(&labels)?;
                        match kind {
                            Counter => sample.encode_counter::<NoLabelSet, _, f64>(&(value as u64), None)?,
                            _ if value.fract() == 0.0 => sample.encode_gauge(&(value as i64))?,
                            _ => sample.encode_gauge(&value)?,
                        }
                    }
                }
            }
        }
        for (name, help, read) in HISTOGRAMS {
            let mut family = encoder.encode_descriptor(name, help, None, Histogram)?;
            for reading in &self.environments {
                read(reading).encode(family.encode_family(&[("environment", reading.name())])?)?;
            }
        }
        Ok(())
    }

    fn encode_hosts(&self, encoder: &mut DescriptorEncoder) -> fmt::Result {
        let hosts = self.environments.iter().flat_map(|reading| {
            let hosts = reading.status.hosts.iter();
            hosts.map(|(name, host)| ([("environment", reading.name()), ("host", &**name)], host))
        });
        for (name, help, read) in HOST_GAUGES {
            let mut family = encoder.encode_descriptor(name, help, None, Gauge)?;
            for (labels, value) in hosts.clone().filter_map(|(labels, host)| Some((labels, read(host)?))) {
                family.encode_family(&labels)?.encode_gauge(&value)?;
            }
        }
        let mut family = encoder.encode_descriptor("host_state", "1 for the host's state", None, Gauge)?;
        for ([environment, name], host) in hosts {
            family
                .encode_family(&[environment, name, ("state", &host.state.to_string())])?
                .encode_gauge(&1_i64)?;
        }
        Ok(())
    }
}

impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Scrape").finish_non_exhaustive()
    }
}
