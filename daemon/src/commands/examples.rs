//! The examples at the end of each `--help`.

use clap::Command;

/// What follows `moorline`, and what that does. Its first word says whose help it is in.
const EXAMPLES: &[(&str, &str)] = &[
    ("demo", "Needs no root, network or configuration"),
    ("init", "For the repository in this folder"),
    ("init git@example.com:ops/infra.git --branch trunk", "For one on a server"),
    ("init -c /etc/moorline/moorline.yml", "For the packaged service"),
    ("run", "Until SIGTERM"),
    ("run --once -c ci.yml", "One round, as a job in CI"),
    ("status", "Every environment"),
    ("status prod --json", "One, for a script"),
    ("plan prod", "What the branch would change now"),
    ("plan prod --rev pull/7/head --markdown", "A comment for a pull request"),
    ("history prod --host web1 -n 20", "What happened to a host lately"),
    ("history prod --all --json", "Export the ledger"),
    ("show prod web1", "Why a host is in its state"),
    ("show prod 3f2a9c1", "What a commit did"),
    ("sweep prod", "After you have mended a host by hand"),
    ("approve prod 3f2a9c1", "After reading `moorline plan prod`"),
    ("pause prod --reason 'incident in progress'", "Until `moorline resume prod`"),
    ("resume prod", "What waited starts now"),
    ("retry prod", "Every failed or flapping host"),
    ("retry prod web1 web2", "Only these"),
    ("hold prod web1 --for 2h --reason 'new disk'", "Work on it by hand, with no heal and no alert"),
    ("release prod web1", "It catches up with the fleet"),
    ("rollback prod", "To the last commit that the fleet completed"),
    ("rollback prod 3f2a9c1", "To an earlier one"),
    ("adopt prod", "Once, before the first rollout"),
    ("check -i inventories/prod site.yml", "Exits with 1 if it finds a problem"),
    ("playbook -i inventory site.yml", "Apply"),
    ("playbook -i inventory site.yml --check --diff --limit web", "Preview one group"),
    ("adhoc all -i inventory -m ping", "See which hosts answer"),
    ("adhoc web -i inventory -b -a 'systemctl is-active nginx'", "Run a command as root"),
    ("inventory -i inventory --graph", "The groups and their hosts"),
    ("inventory -i inventory --host web1", "One host's variables"),
    ("vault edit group_vars/all/vault.yml", "Decrypt, edit and encrypt again"),
    ("vault encrypt_string --stdin-name db_password", "One value, for a YAML file"),
    ("install -r requirements.yml", "The daemon does this by itself"),
    ("completions bash > ~/.local/share/bash-completion/completions/moorline", "For Bash"),
    ("completions fish > ~/.config/fish/completions/moorline.fish", "For fish"),
];

const FIRST_STEPS: &str = "\
  moorline demo      See it work, on pretend hosts
  moorline init      Write a moorline.yml for the repository in this folder; it only reports
  moorline plan      See what would change
  moorline run       Start the daemon, with its page at http://127.0.0.1:9470";

pub fn add_to(command: Command) -> Command {
    let style = *command.get_styles().get_header();
    let command = command.after_help(format!("{style}First steps:{style:#}\n  {FIRST_STEPS}"));
    command.mut_subcommands(|command| {
        let own = EXAMPLES.iter().filter(|(line, _)| line.split(' ').next() == Some(command.get_name()));
        let text: String = own.map(|(line, effect)| format!("\n  # {effect}\n  moorline {line}")).collect();
        command.after_help(format!("{style}Examples:{style:#}{text}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_has_an_example_and_every_example_parses() {
        for command in crate::command_line().get_subcommands() {
            let help = command.get_after_help().unwrap().to_string();
            assert!(help.contains("moorline "), "`{}` has no example", command.get_name());
        }
        for (line, _) in EXAMPLES {
            let words = shlex::split(&format!("moorline {}", line.split(" > ").next().unwrap())).unwrap();
            crate::command_line()
                .try_get_matches_from(words)
                .unwrap_or_else(|error| panic!("{line}: {error}"));
        }
    }
}
