//! What holds now, by topic, and how that differs from what a receiver was told.

use std::collections::{BTreeMap, BTreeSet};

use moorline_rollout::{EnvironmentStatus, Fleet, Host, HostRecord, HostState, HostStatus, Revision};
use serde::Serialize;

use crate::config::notify::Topic;

/// By host, or under an empty name for the environment as a whole. A new mark makes it news again.
pub(super) type Marks = BTreeMap<Host, String>;
pub(super) type Told = BTreeMap<Topic, Marks>;

#[derive(Clone, PartialEq)]
pub(super) struct Faults {
    pub environment: Option<String>,
    pub config: Option<String>,
    pub git: Option<String>,
}

pub(super) struct Conditions {
    topics: BTreeMap<Topic, BTreeMap<Host, Item>>,
    status: EnvironmentStatus,
}

struct Item {
    mark: String,
    reason: String,
    /// If not, it only keeps what was told from clearing, as for a drifted host whose heal has begun.
    is_news: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Change {
    Firing,
    Cleared,
    /// It is not a state that ends.
    Happened,
}

pub(super) struct News {
    pub topic: Topic,
    pub change: Change,
    pub revision: Option<Revision>,
    /// Each reason, with the hosts that it holds for.
    pub reasons: BTreeMap<String, Vec<Host>>,
    /// What the receiver knows, once it has this.
    pub marks: Marks,
}

fn is_happening(topic: Topic) -> bool {
    matches!(topic, Topic::Healed | Topic::RolledBack | Topic::Converged)
}

impl Conditions {
    pub fn of(fleet: &Fleet, status: EnvironmentStatus, faults: Faults) -> Self {
        let mut topics: BTreeMap<Topic, BTreeMap<Host, Item>> = BTreeMap::new();
        let of_hosts = fleet.hosts.iter().filter_map(|(host, record)| {
            let items = of_host(record, status.hosts.get(host)?).into_iter();
            Some(items.map(|(topic, item)| (topic, host.clone(), item)))
        });
        let of_plan = fleet.waiting.iter().flat_map(|plan| {
            let hosts = plan.hosts.union(&plan.removals).cloned().chain([Host::default()]);
            hosts.map(|host| (Topic::Approval, host, Item::new(plan.revision.as_str(), &plan.reason)))
        });
        let whole = of_environment(fleet, faults).map(|(topic, item)| (topic, Host::default(), item));
        for (topic, host, item) in of_hosts.flatten().chain(of_plan).chain(whole) {
            topics.entry(topic).or_default().insert(host, item);
        }
        // A fault holds up every host, and is one cause.
        if topics.contains_key(&Topic::Fault) {
            let stuck = topics.get_mut(&Topic::Stuck).into_iter().flat_map(BTreeMap::values_mut);
            stuck.for_each(|item| item.is_news = false);
        }
        Self { topics, status }
    }

    /// What a new receiver need not hear, as it happened before its time.
    pub fn old_news(&self) -> Told {
        let news = self.news(&mut Told::new()).into_iter();
        news.filter(|news| is_happening(news.topic)).map(|news| (news.topic, news.marks)).collect()
    }

    /// A topic that has only lost some of its hosts is no news, and `told` is brought up to date for it.
    pub fn news(&self, told: &mut Told) -> Vec<News> {
        let topics: BTreeSet<Topic> = self.topics.keys().chain(told.keys()).copied().collect();
        topics.into_iter().filter_map(|topic| self.news_of(topic, told.entry(topic).or_default())).collect()
    }

    fn news_of(&self, topic: Topic, told: &mut Marks) -> Option<News> {
        let items = self.topics.get(&topic).into_iter().flatten();
        let items: Vec<_> = items.filter(|(host, item)| item.is_news || told.contains_key(*host)).collect();
        let marks: Marks = items.iter().map(|(host, item)| ((*host).clone(), item.mark.clone())).collect();
        let is_fresh = |(host, item): &&(&Host, &Item)| told.get(*host) != Some(&item.mark);
        let reason = |(host, item): &(&Host, &Item)| ((*host).clone(), item.reason.clone());
        let (change, reasons): (_, Vec<_>) = match items.iter().any(|item| is_fresh(&item)) {
            true if is_happening(topic) => {
                (Change::Happened, items.iter().filter(is_fresh).map(reason).collect())
            }
            true => (Change::Firing, items.iter().map(reason).collect()),
            false if marks.is_empty() && !told.is_empty() && !is_happening(topic) => {
                let hosts = told.keys().filter(|host| !host.is_empty());
                (Change::Cleared, hosts.map(|host| (host.clone(), self.fate(host))).collect())
            }
            false => {
                *told = marks;
                return None;
            }
        };
        let mut grouped: BTreeMap<String, Vec<Host>> = BTreeMap::new();
        for (host, reason) in reasons {
            grouped.entry(reason).or_default().extend((!host.is_empty()).then_some(host));
        }
        let revision = self.status.pinned.clone().or(self.status.revision.clone());
        Some(News { topic, change, revision, reasons: grouped, marks })
    }

    /// A hold ends a topic too, and must not read as a recovery.
    fn fate(&self, host: &Host) -> String {
        self.status
            .hosts
            .get(host)
            .map_or("left the fleet".to_owned(), |status| format!("now {}", status.state))
    }
}

impl Item {
    fn new(mark: impl ToString, reason: impl ToString) -> Self {
        Self { mark: mark.to_string(), reason: reason.to_string(), is_news: true }
    }
}

/// From the record where it can be, since the state of a failed host passes through `applying` at each retry.
fn of_host(record: &HostRecord, status: &HostStatus) -> Vec<(Topic, Item)> {
    let detail = status.detail.as_deref().unwrap_or_default();
    let healed = record.heals.values().flatten().max().map(|time| (Topic::Healed, Item::new(time, "healed")));
    let lasting = |topic, state| {
        (topic, Item { is_news: status.needs_attention && status.state == state, ..Item::new("", detail) })
    };
    let troubles = match (status.state, &record.failure) {
        (HostState::Held, _) => vec![],
        (_, Some(failure)) => {
            let topic = if failure.halts { Topic::Halted } else { Topic::Failed };
            vec![(
                topic,
                Item::new(failure.revision.as_str(), format!("{}: {}", failure.task, failure.message)),
            )]
        }
        (HostState::Converged, _) => vec![],
        (HostState::Unreachable, _) => vec![(Topic::Unreachable, Item::new("", detail))],
        (HostState::Flapping, _) => vec![(Topic::Flapping, Item::new("", detail))],
        _ => vec![lasting(Topic::Drifted, HostState::Drifted), lasting(Topic::Stuck, HostState::Pending)],
    };
    troubles.into_iter().chain(healed).collect()
}

fn of_environment(fleet: &Fleet, faults: Faults) -> impl Iterator<Item = (Topic, Item)> {
    let lasting = |reason: Option<String>| reason.map(|reason| Item::new("", reason));
    let commit = fleet.chronicle.commit.as_ref().filter(|_| fleet.pinned.is_none());
    let subject =
        commit.map_or("the rollback is done".to_owned(), |it| format!("{} ({})", it.subject, it.author));
    let refused = |it: &moorline_rollout::Refusal| {
        Item::new(it.revision.as_str(), format!("{}: {}", it.revision, it.reason))
    };
    let items = [
        (Topic::Fault, lasting(faults.environment)),
        (Topic::Config, lasting(faults.config)),
        (Topic::Git, lasting(faults.git)),
        (Topic::Refused, fleet.refusal.as_ref().map(refused)),
        (Topic::Paused, lasting(fleet.paused.clone())),
        (
            Topic::RolledBack,
            fleet.pinned.as_ref().map(|it| Item::new(it.as_str(), "it stays there until the next commit")),
        ),
        (Topic::Converged, fleet.completed_at.map(|time| Item::new(time, subject))),
    ];
    items.into_iter().filter_map(|(topic, item)| Some((topic, item?)))
}
