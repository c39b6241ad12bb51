//! `--list-hosts`, `--list-tasks` and `--list-tags`.

use std::collections::BTreeSet;

use moorline_engine::PlayOutline;
use moorline_template::Value;

#[derive(Clone, Copy, Debug)]
pub struct Listing {
    pub hosts: bool,
    pub tasks: bool,
    pub tags: bool,
}

pub fn list(playbook: &str, plays: &[PlayOutline], listing: Listing) {
    let tags = |tags: &BTreeSet<String>| {
        format!("TAGS: [{}]", Vec::from_iter(tags.iter().map(String::as_str)).join(", "))
    };
    let mut lines = vec![format!("\nplaybook: {playbook}")];
    for (number, play) in (1..).zip(plays) {
        lines.push(format!(
            "\n  play #{number} ({}): {}\t{}",
            play.patterns.join(","),
            play.name,
            tags(&play.tags)
        ));
        if listing.hosts {
            lines.push(format!(
                "    pattern: {}",
                play.patterns.iter().map(String::as_str).collect::<Value>()
            ));
            lines.push(format!("    hosts ({}):", play.hosts.len()));
            lines.extend(play.hosts.iter().map(|host| format!("      {host}")));
        }
        if listing.tasks {
            lines.push("    tasks:".into());
            lines.extend(play.tasks.iter().map(|(title, own)| format!("      {title}\t{}", tags(own))));
        }
        if listing.tags {
            let all = play.tasks.iter().flat_map(|(_, own)| own).chain(&play.tags).cloned().collect();
            lines.push(format!("      TASK {}", tags(&all)));
        }
    }
    super::print(&lines);
}
