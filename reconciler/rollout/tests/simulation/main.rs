//! Seeded histories of commits, drift, failures, lost hosts, orders and crashes, with the real planner.
//!
//! `world` is the hosts and the repository. `driver` takes the planner's steps there as the controller
//! would, and checks each against what really happened.

#![allow(clippy::unwrap_used)]

mod driver;
mod world;

use driver::Driver;
use jiff::SignedDuration;
use jiff::civil::{Time, Weekday};
use jiff::tz::TimeZone;
use moorline_rollout::{OnCommit, OnDrift, Order, Policy, Share, Window};
use world::{Dice, World};

const HISTORIES: u64 = 10_000;
const THREADS: usize = 4;
const INCIDENTS: usize = 14;

fn policy(dice: &mut Dice) -> Policy {
    let mut policy = Policy {
        on_commit: if dice.one_in(4) { OnCommit::Approve } else { OnCommit::Apply },
        on_drift: if dice.one_in(5) { OnDrift::Approve } else { OnDrift::Heal },
        heal_limit: Share::Percent(if dice.one_in(4) { 30 } else { 100 }),
        soak: SignedDuration::from_mins(if dice.one_in(3) { 20 } else { 0 }),
        has_checks: dice.one_in(2),
        rollback_on_failed_check: dice.one_in(3),
        ..Policy::default()
    };
    if dice.one_in(3) {
        let days = Weekday::Monday.cycle_forward().take(7).collect();
        let (from, to) = (Time::midnight(), Time::new(12, 0, 0, 0).unwrap());
        policy.calendar.windows.push(Window { days, from, to, zone: TimeZone::UTC });
    }
    policy
}

fn incident(driver: &mut Driver) {
    let World { dice, hosts, .. } = &mut driver.world;
    let host = hosts.keys().nth(dice.below(hosts.len())).unwrap().clone();
    let machine = hosts.get_mut(&host).unwrap();
    match dice.below(16) {
        0..=2 => driver.commit(false),
        3 => driver.commit(true),
        4 | 5 => machine.file = 0,
        6 => machine.is_down ^= true,
        7 => machine.is_broken ^= true,
        8 => driver.world.checks_answer ^= true,
        9 => driver.order(if driver.fleet.paused.is_some() {
            Order::Resume {}
        } else {
            Order::Pause { reason: String::new() }
        }),
        10 => driver.order(Order::Hold {
            host,
            reason: String::new(),
            until: Some(driver.now + SignedDuration::from_hours(5)),
        }),
        11 => driver.order(Order::Retry { hosts: Vec::new() }),
        12 => driver.order(Order::Rollback { revision: None }),
        _ => driver.approve(),
    }
}

/// Returns how many batches it had.
fn history(seed: u64) -> usize {
    let mut dice = Dice(seed);
    let mut driver = Driver::new(policy(&mut dice), World::new(dice), seed);
    driver.commit(false);
    for _ in 0..INCIDENTS {
        driver.work();
        driver.now += SignedDuration::from_mins(driver.world.dice.below(200) as i64);
        incident(&mut driver);
    }
    driver.world.mend();
    driver.order(Order::Resume {});
    driver.commit(false);
    for _ in 0..60 {
        let next = driver.work();
        if driver.is_converged() {
            return driver.batches;
        }
        driver.approve();
        driver.now = next.unwrap_or(driver.now + SignedDuration::from_hours(1));
    }
    panic!("seed {seed}: the fleet did not converge once the faults had stopped:\n{}", driver.transcript());
}

#[test]
fn no_history_breaks_a_rule_and_every_fleet_converges() {
    let share =
        |first| std::thread::spawn(move || (first..HISTORIES).step_by(THREADS).map(history).sum::<usize>());
    let threads: Vec<_> = (0..THREADS as u64).map(share).collect();
    let batches: usize = threads.into_iter().map(|thread| thread.join().unwrap()).sum();
    assert!(batches > 5 * HISTORIES as usize, "only {batches} batches ran");
}
