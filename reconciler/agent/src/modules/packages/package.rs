//! `package`: hands the task to the module of the host's package manager.

use moorline_protocol::Call;

use super::apt::Apt;
use super::dnf::Dnf;
use super::{dpkg, rpm};
use crate::facts::software;
use crate::registry::Dispatcher;
use crate::{Depth, Failure, Host, Listing, Module, Plan, Reach, Result, Watched, args, fail, register};

register!(Listing::dispatcher::<Package>("ansible.builtin.package").reaching(Reach::IfTold));

pub struct Package;

impl Dispatcher for Package {
    fn parameters() -> Vec<&'static str> {
        args::union([vec!["use"], args::parameters::<Apt>(), args::parameters::<Dnf>()])
    }

    fn plan(call: &Call, host: &Host) -> Result<Plan> {
        let mut given = call.args.clone();
        let chosen = args::take_backend(&mut given);
        match chosen.as_deref().unwrap_or(software::package_manager()) {
            "apt" => args::read::<Apt>("apt", &given, host)?.plan(host),
            "dnf" | "dnf4" | "dnf5" | "yum" => args::read::<Dnf>("dnf", &given, host)?.plan(host),
            "unknown" => fail!("this host has no package manager that `package` knows; name one with `use`"),
            other => Err(Failure::for_package_manager(other)),
        }
    }

    fn watched(_: &Call, _: &Host) -> Watched {
        Depth::Content.of([dpkg::STATUS_FILE].iter().chain(&rpm::DATABASES))
    }
}
