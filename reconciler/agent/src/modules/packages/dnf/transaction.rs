//! Reads the table in which dnf lists what it would do.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    Install,
    Upgrade,
    Downgrade,
    Remove,
    /// Enables or switches a module's stream.
    Stream,
}

#[derive(Debug, PartialEq)]
pub(super) struct Row {
    pub step: Step,
    pub name: String,
    /// `name-version-release.architecture`
    pub package: String,
}

/// The rows that change the host. Skipped packages, and groups apart from their packages, do not.
pub(super) fn parse(output: &str) -> Vec<Row> {
    let mut rows: Vec<(Step, Vec<&str>)> = Vec::new();
    let mut step = None;
    for line in output.lines().take_while(|line| !line.starts_with("Transaction Summary")) {
        match (step, rows.last_mut()) {
            _ if !line.starts_with(' ') => step = heading(line),
            // A long name pushes the rest of its row onto the next line.
            (Some(_), Some((_, words))) if line.starts_with("  ") => words.extend(line.split_whitespace()),
            (Some(step), _) => rows.push((step, line.split_whitespace().collect())),
            (None, _) => {}
        }
    }
    let row = |(step, words): (Step, Vec<&str>)| {
        let package = match words[..] {
            [name, architecture, version, ..] => {
                format!("{name}-{version}.{architecture}")
            }
            _ => words.join(":"),
        };
        Some(Row { step, name: (*words.first()?).to_owned(), package })
    };
    rows.into_iter().filter_map(row).collect()
}

fn heading(line: &str) -> Option<Step> {
    let heading = line.trim_end().strip_suffix(':')?.to_lowercase();
    match heading.split(' ').next()? {
        _ if heading.ends_with("groups") || heading.ends_with("profiles") => None,
        _ if heading.ends_with("module streams") => Some(Step::Stream),
        "installing" | "reinstalling" => Some(Step::Install),
        "upgrading" => Some(Step::Upgrade),
        "downgrading" => Some(Step::Downgrade),
        "removing" => Some(Step::Remove),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_wrapped_rows_and_leaves_out_what_changes_nothing() {
        let table = " Package Arch Version\n=====\nInstalling group/module packages:\n a-long-name\n      noarch 1-1 base 5 k\n\
            Upgrading:\n b x86_64 2-1 base 1 M\n   replacing old.x86_64 1-1\nInstalling Groups:\n Core\n\
            Skipping packages with conflicts:\n(add '--best' to force):\n c noarch 1-1 base 0\n\nTransaction Summary:\n Installing: 1";
        let found: Vec<_> = parse(table).into_iter().map(|row| (row.step, row.package)).collect();
        assert_eq!(
            found,
            [(Step::Install, "a-long-name-1-1.noarch".into()), (Step::Upgrade, "b-2-1.x86_64".into())]
        );
    }
}
