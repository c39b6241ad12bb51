//! One module per command, each with an `Args` struct, whose doc comment is its help, and a `run` function.

use std::process::ExitCode;

macro_rules! commands {
    ($($variant:ident => $($module:ident)::+,)*) => {
        #[derive(clap::Subcommand)]
        #[allow(clippy::large_enum_variant, reason = "there is one value per process")]
        pub enum Command {
            $($variant($($module)::+::Args),)*
        }

        impl Command {
            pub fn run(self) -> anyhow::Result<ExitCode> {
                match self {
                    $(Self::$variant(args) => $($module)::+::run(args),)*
                }
            }
        }
    };
}

mod completions;
pub mod examples;

// The daemon, and the commands that talk to it.
mod demo;
mod history;
mod init;
mod orders;
mod plan;
mod run;
mod show;
mod status;
mod sweep;
mod target;

// The commands that stand in for Ansible's.
mod adhoc;
mod check;
mod install;
mod inventory;
mod options;
mod playbook;
pub mod sources;
mod vault;

// In the order of `--help`.
commands! {
    Demo => demo,
    Init => init,
    Run => run,
    Status => status,
    Plan => plan,
    History => history,
    Show => show,
    Sweep => sweep,
    Approve => orders::approve,
    Pause => orders::pause,
    Resume => orders::resume,
    Retry => orders::retry,
    Hold => orders::hold,
    Release => orders::release,
    Rollback => orders::rollback,
    Adopt => orders::adopt,
    Check => check,
    Playbook => playbook,
    Adhoc => adhoc,
    Inventory => inventory,
    Vault => vault,
    Install => install,
    Completions => completions,
}
