//! A plan for the terminal or for a pull request. Both come from one list of blocks.

use std::collections::{BTreeMap, BTreeSet};

use anstyle::AnsiColor;
use moorline_controller::{Plan, PlayPlan, TaskPlan};
use moorline_rollout::{Host, Verdict, some_of};

use super::count;
use crate::output::diff::coloured_lines;
use crate::output::paint;

enum Block {
    Title(String),
    Heading(String),
    Item(Option<AnsiColor>, String),
    Diff(String),
}

pub fn text(plan: &Plan) -> Vec<String> {
    let lines = blocks(plan).into_iter().flat_map(|block| match block {
        Block::Title(title) => vec![paint(None, title)],
        Block::Heading(heading) => vec![String::new(), paint(None, format!("{heading}:"))],
        Block::Item(colour, item) => vec![format!("  {}", paint(colour, item))],
        Block::Diff(diff) => coloured_lines(&diff).iter().map(|line| format!("      {line}")).collect(),
    });
    lines.collect()
}

pub fn markdown(plan: &Plan) -> Vec<String> {
    let lines = blocks(plan).into_iter().map(|block| match block {
        Block::Title(title) => format!("### {}", escaped(&title)),
        Block::Heading(heading) => format!("\n#### {}\n", escaped(&heading)),
        Block::Item(_, item) => format!("- {}", escaped(&item)),
        Block::Diff(diff) => {
            // A fence ends only at one that is as long.
            let longest = diff.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest.max(2) + 1);
            format!("\n{fence}diff\n{}\n{fence}\n", diff.trim_end())
        }
    });
    lines.map(|line| paint(None, line)).collect()
}

fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '#' | '|' | '~' | '&' | '$' => format!("\\{c}"),
        // A forge would notify whoever has that name.
        '@' => "@\u{200b}".to_owned(),
        '\n' | '\r' => " ".to_owned(),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}

pub fn task_line(task: &TaskPlan) -> String {
    let verdict = match task.verdict {
        Verdict::InSync => "in sync",
        Verdict::Differs => "differs",
        Verdict::Action => "action",
        Verdict::Unverified => "unverified",
        Verdict::Restless => "restless",
    };
    let notes = [
        task.cause.map(|cause| cause.to_string()),
        task.assumed.then(|| "assumed".to_owned()),
        task.view.note.clone(),
    ];
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    if notes.is_empty() {
        format!("{verdict}: {}", task.name)
    } else {
        format!("{verdict}: {} ({})", task.name, notes.join("; "))
    }
}

fn blocks(plan: &Plan) -> Vec<Block> {
    let mut blocks = vec![Block::Title(title(plan))];
    let mut groups: BTreeMap<_, Vec<&Host>> = BTreeMap::new();
    for (name, host) in &plan.hosts {
        // A run repeats every action, not only those that start it.
        let runs = |task: &&TaskPlan| {
            task.cause.is_some() || matches!(task.verdict, Verdict::Action | Verdict::Restless)
        };
        if let Some(cause) = host.cause {
            groups
                .entry((cause, host.tasks.iter().filter(runs).collect::<Vec<_>>(), &host.handlers))
                .or_default()
                .push(name);
        }
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, hosts)| hosts[0]);
    for ((cause, tasks, handlers), hosts) in groups {
        blocks.push(Block::Heading(format!("{} ({cause})", listed(hosts))));
        for task in tasks {
            let line = if plan.offline { format!("touched: {}", task.name) } else { task_line(task) };
            blocks.push(Block::Item(task.cause.map(|_| AnsiColor::Yellow), line));
            blocks.extend(task.view.diffs.iter().cloned().map(Block::Diff));
        }
        blocks.extend(handlers.iter().map(|handler| Block::Item(None, format!("handler: {handler}"))));
    }
    let mut section = |heading: &str, colour, items: Vec<String>| {
        blocks.extend((!items.is_empty()).then(|| Block::Heading(heading.to_owned())));
        blocks.extend(items.into_iter().map(|item| Block::Item(colour, item)));
    };
    section("Batches", None, plan.plays.iter().flat_map(batches).collect());
    section("Held up", Some(AnsiColor::Red), plan.obstacles.clone());
    section(
        "Leaving the fleet",
        None,
        (!plan.leaving.is_empty()).then(|| listed(&plan.leaving)).into_iter().collect(),
    );
    section(
        "Commands that this preview ran",
        None,
        by_task(plan, |task| task.view.probed.then(|| task.name.clone())),
    );
    let is_blind = |task: &TaskPlan| {
        !plan.offline
            && task.cause.is_none()
            && (task.assumed || !matches!(task.verdict, Verdict::InSync | Verdict::Differs))
    };
    section("Blind spots", None, by_task(plan, |task| is_blind(task).then(|| task_line(task))));
    let errors =
        plan.hosts.iter().filter_map(|(name, host)| Some(format!("{name}: {}", host.error.as_ref()?)));
    section("Not previewed", Some(AnsiColor::Red), errors.collect());
    blocks
}

fn title(plan: &Plan) -> String {
    let to_run = plan.hosts.values().filter(|host| host.cause.is_some()).count();
    let unseen = plan.hosts.values().filter(|host| host.error.is_some()).count();
    let (changed, unchanged) = if plan.offline { ("touched", "untouched") } else { ("to run", "in sync") };
    let parts =
        [(to_run, changed), (plan.hosts.len() - to_run - unseen, unchanged), (unseen, "not previewed")];
    let parts: Vec<_> = parts
        .iter()
        .filter(|(hosts, _)| *hosts > 0)
        .map(|(hosts, what)| format!("{} {what}", count(*hosts, "host")))
        .collect();
    let offline = if plan.offline { " (offline: no host was asked)" } else { "" };
    format!("{} at {}: {}{offline}", plan.environment, plan.revision, parts.join(", "))
}

fn batches(play: &PlayPlan) -> Vec<String> {
    let batches = play
        .batches
        .iter()
        .enumerate()
        .map(|(index, hosts)| format!("{}, batch {}: {}", play.name, index + 1, listed(hosts)));
    let joiners =
        play.joiners.iter().map(|(host, reason)| format!("{}: {host} joins, as {reason}", play.name));
    let single = play.one_batch_because.iter().map(|reason| format!("{}: one batch, as {reason}", play.name));
    batches.chain(joiners).chain(single).collect()
}

/// One line for each text that `describe` gives, with the hosts that it is about.
fn by_task(plan: &Plan, describe: impl Fn(&TaskPlan) -> Option<String>) -> Vec<String> {
    let mut lines: BTreeMap<String, BTreeSet<&Host>> = BTreeMap::new();
    for (name, host) in &plan.hosts {
        host.tasks
            .iter()
            .filter_map(&describe)
            .for_each(|line| _ = lines.entry(line).or_default().insert(name));
    }
    lines.into_iter().map(|(line, hosts)| format!("{line}, on {}", some_of(hosts))).collect()
}

/// All of them: this is what an operator approves.
fn listed<T: AsRef<str>>(hosts: impl IntoIterator<Item = T>) -> String {
    hosts.into_iter().map(|host| host.as_ref().to_owned()).collect::<Vec<_>>().join(", ")
}
