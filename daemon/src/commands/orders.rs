//! The commands that put an order in the ledger. They work whether the daemon runs or not.

use std::process::ExitCode;

use anyhow::Result;
use moorline_rollout::Order;

use super::target::ConfigArg;
use crate::output::{paint, print};
use crate::service::Request;

#[derive(clap::Args)]
struct Common {
    #[command(flatten)]
    config: ConfigArg,
    /// The environment
    #[arg(value_name = "ENV")]
    environment: String,
}

impl Common {
    fn give(self, order: Order) -> Result<ExitCode> {
        let target = self.config.target()?;
        target.chosen(Some(&self.environment))?;
        let by = operator();
        let recorded: String = target.ask(Request::Order { environment: self.environment, order, by })?;
        print(&[paint(None, recorded)]);
        Ok(ExitCode::SUCCESS)
    }
}

/// Who gives a command, as the ledger names them.
pub(super) fn operator() -> String {
    let name = ["SUDO_USER", "USER", "LOGNAME"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|name| !name.is_empty()));
    name.unwrap_or_else(|| match rustix::process::getuid().as_raw() {
        0 => "root".to_owned(),
        id => format!("user {id}"),
    })
}

/// A module for each command, from its help, its own arguments, and the order that they make.
macro_rules! orders {
    ($($(#[$help:meta])* $name:ident { $($(#[$about:meta])* $field:ident: $kind:ident $(<$inner:ty>)?,)* } => $order:expr;)*) => {$(
        pub mod $name {
            use super::*;

            $(#[$help])*
            #[derive(clap::Args)]
            pub struct Args {
                #[command(flatten)]
                common: Common,
                $($(#[$about])* $field: $kind $(<$inner>)?,)*
            }

            pub fn run(Args { common, $($field,)* }: Args) -> Result<ExitCode> {
                common.give($order)
            }
        }
    )*};
}

orders! {
    /// Let the plan that waits go ahead, or accept rewritten history
    approve {
        /// The commit that the plan is for, or the start of its id
        #[arg(value_name = "SHA")]
        revision: String,
        /// Only if this plan still waits, as `status` numbers it. By default, the one that `plan` last showed you
        #[arg(long, value_name = "NUMBER")]
        plan: Option<u64>,
    } => Order::Approve { revision, plan };

    /// Start no further batch or heal. Hosts are still checked
    pause {
        /// Why, for `status` and the ledger
        #[arg(long)]
        reason: Option<String>,
    } => Order::Pause { reason: reason.unwrap_or_default() };

    /// End a pause
    resume {} => Order::Resume {};

    /// Run failed and flapping hosts again now
    retry {
        /// Only these
        hosts: Vec<String>,
    } => Order::Retry { hosts: hosts.into_iter().map(Into::into).collect() };

    /// Leave one host alone. It is still checked
    hold {
        /// The host
        host: String,
        /// Why, for `status` and the ledger
        #[arg(long)]
        reason: Option<String>,
        /// Release it after this long, such as 2h
        #[arg(long = "for", value_name = "DURATION")]
        length: Option<crate::config::values::Length>,
    } => Order::Hold {
        host: host.into(),
        reason: reason.unwrap_or_default(),
        until: length.map(|length| jiff::Timestamp::now() + length.0),
    };

    /// End a host's hold
    release {
        /// The host
        host: String,
    } => Order::Release { host: host.into() };

    /// Apply an earlier commit's playbooks until the next commit. What newer ones added is not removed
    rollback {
        /// A commit that the fleet has completed; by default, the last one
        #[arg(value_name = "SHA")]
        revision: Option<String>,
    } => Order::Rollback { revision };

    /// Record the current commit's actions as done, for hosts that Ansible has already set up
    adopt {
        /// Only these
        hosts: Vec<String>,
    } => Order::Adopt { hosts: hosts.into_iter().map(Into::into).collect() };
}
