//! The ledger on a real disk, with a real sled.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use moorline_rollout::{Event, Failure, Fleet, Revision};
use moorline_state::{Error, Query, Store};
use tempfile::TempDir;

fn events() -> Vec<Event> {
    let revision = Revision::new("0123456789abcdef");
    let failure = Failure {
        revision: revision.clone(),
        task: "Copy".into(),
        message: "no\nroom".into(),
        halts: true,
        is_check: false,
    };
    vec![
        Event::RevisionAccepted {
            revision,
            subject: "Start".into(),
            author: "ops".into(),
            requirements: vec![],
        },
        Event::InventoryChanged { joined: vec!["a".into(), "ab".into()], left: vec![] },
        Event::HostFailed { host: "a".into(), failure },
        Event::HostUnreachable { host: "ab".into(), message: "down".into() },
    ]
}

fn recorded() -> (TempDir, PathBuf, Fleet) {
    let dir = TempDir::new().unwrap();
    let ledger = Store::open(dir.path()).unwrap().ledger("prod").unwrap();
    ledger.record(events()).unwrap();
    let journal = dir.path().join("environments/prod/journal.jsonl");
    (dir, journal, ledger.with_fleet(Fleet::clone))
}

fn numbers(store: &Store, query: &Query) -> Vec<u64> {
    store.ledger("prod").unwrap().history(query).unwrap().iter().map(|entry| entry.seq).collect()
}

fn edit(path: &Path, change: impl Fn(String) -> String) {
    fs::write(path, change(fs::read_to_string(path).unwrap())).unwrap();
}

#[test]
fn everything_comes_back_from_the_journal_alone() {
    let (dir, _, fleet) = recorded();
    fs::remove_dir_all(dir.path().join("sled")).unwrap();
    let store = Store::open(dir.path()).unwrap();
    assert_eq!(store.ledger("prod").unwrap().with_fleet(Fleet::clone), fleet);
    assert_eq!(numbers(&store, &Query::default()), [1, 2, 3, 4]);
    assert_eq!(numbers(&store, &Query { host: Some("a".into()), ..Query::default() }), [2, 3]);
    assert_eq!(
        numbers(&store, &Query { revision: Some("0123".into()), limit: Some(1), ..Query::default() }),
        [3]
    );
}

#[test]
fn a_torn_last_line_is_dropped_and_written_over() {
    for cut in [1, 2, 40] {
        let (dir, journal, _) = recorded();
        edit(&journal, |text| text[..text.len() - cut].to_owned());
        let store = Store::open(dir.path()).unwrap();
        assert_eq!(numbers(&store, &Query::default()), [1, 2, 3]);
        store.ledger("prod").unwrap().record(vec![Event::RefusalWithdrawn]).unwrap();
        drop(store);
        let history =
            Store::open(dir.path()).unwrap().ledger("prod").unwrap().history(&Query::default()).unwrap();
        assert_eq!(history[3].event, Event::RefusalWithdrawn);
    }
}

#[test]
fn damage_elsewhere_stops_all_recording() {
    type Damage = fn(String) -> String;
    let cases: [(Damage, &str); 3] = [
        (|text| text.replace("Start", "Stars"), "line 2 of"),
        (
            |text| text.split_inclusive('\n').filter(|line| !line.contains("joined")).collect(),
            "out of sequence",
        ),
        (|_| String::new(), "line 1 of"),
    ];
    for (damage, message) in cases {
        let (dir, journal, _) = recorded();
        edit(&journal, damage);
        let before = fs::read(&journal).unwrap();
        let error = Store::open(dir.path()).unwrap().ledger("prod").unwrap().record(events()).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
        assert_eq!(fs::read(&journal).unwrap(), before);
    }
}

#[test]
fn a_lost_key_is_damage_rather_than_a_reason_to_run_every_action_again() {
    let (dir, ..) = recorded();
    fs::remove_file(dir.path().join("key")).unwrap();
    assert!(matches!(
        Store::open(dir.path()).unwrap().ledger("prod").unwrap().check(),
        Err(Error::Damaged(_))
    ));
}

#[test]
fn retention_forgets_entries_and_keeps_their_effect() {
    let (dir, _, mut fleet) = recorded();
    let store = Store::open(dir.path()).unwrap();
    assert_eq!(store.ledger("prod").unwrap().forget_before(Timestamp::now()).unwrap(), 4);
    let later = store.ledger("prod").unwrap().record(vec![Event::RefusalWithdrawn]).unwrap();
    fleet.apply(later[0].at, &later[0].event);
    drop(store);
    let store = Store::open(dir.path()).unwrap();
    assert_eq!(store.ledger("prod").unwrap().with_fleet(Fleet::clone), fleet);
    assert_eq!(numbers(&store, &Query::default()), [5]);
}

#[test]
fn the_directory_is_private_and_has_one_user_at_a_time() {
    let dir = TempDir::new().unwrap();
    let store = Store::open(dir.path()).unwrap();
    assert!(matches!(Store::open(dir.path()), Err(Error::Busy(_))));
    assert_eq!(fs::metadata(dir.path()).unwrap().permissions().mode() & 0o777, 0o700);
    let (cache, facts) =
        (store.facts("prod").unwrap(), serde_json::json!({"ansible_env": {"TOKEN": "hunter2"}}));
    let facts =
        moorline_state::StoredFacts { gathered_at: jiff::Timestamp::now(), facts, left_out: Vec::new() };
    cache.put("a", &facts).unwrap();
    cache.flush().unwrap();
    assert_eq!(cache.all().collect::<Vec<_>>(), [("a".into(), facts)]);
    assert!(!String::from_utf8_lossy(&fs::read(dir.path().join("sled/db")).unwrap()).contains("hunter2"));
}

/// Only the last line may ever be dropped, unless the file is cut short.
#[test]
fn any_damage_gives_a_true_past_or_says_so() {
    let (dir, journal, _) = recorded();
    let (sound, mut random) = (fs::read(&journal).unwrap(), fastrand::Rng::with_seed(10));
    let breaks: Vec<_> = (0..sound.len()).filter(|at| sound[*at] == b'\n').collect();
    let store = Store::open(dir.path()).unwrap();
    for case in 0..1500 {
        let mut bytes = sound.clone();
        let at = if case % 3 == 0 {
            random.choice(&breaks).copied().unwrap()
        } else {
            random.usize(..sound.len())
        };
        let span = at..(at + random.usize(1..9)).min(sound.len());
        let how = random.u8(..5);
        match how {
            0 => bytes.truncate(at),
            1 => bytes[at] ^= 1 << random.u8(..8),
            2 => bytes[span].fill(0),
            3 => _ = bytes.drain(span),
            _ => bytes.insert(at, *random.choice(b"\n{}\"\\\xff").unwrap()),
        }
        let name = format!("case-{}", case);
        fs::write(store.environment_dir(&name).unwrap().join("journal.jsonl"), &bytes).unwrap();
        match store.ledger(&name).unwrap().history(&Query { all: true, ..Query::default() }) {
            Err(error) => assert!(matches!(error, Error::Damaged(_)), "case {case}: {error}"),
            Ok(entries) => {
                let read: Vec<_> = entries.into_iter().map(|entry| entry.event).collect();
                let whole = breaks.iter().filter(|end| **end < at).count().saturating_sub(1);
                assert!(events().starts_with(&read), "case {case}");
                assert!(
                    read.len() >= if how == 0 { whole } else { events().len() - 1 },
                    "case {case} lost an entry"
                );
            }
        }
    }
}
