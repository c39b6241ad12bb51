//! The native modules, by name.

use moorline_protocol::{Call, ModuleInfo, Reach};

use crate::{Host, Module, Plan, Result, Watched, args};

inventory::collect!(Listing);

/// What a module's file hands to `register!`.
pub(crate) struct Listing {
    pub name: &'static str,
    aliases: &'static [&'static str],
    reach: Reach,
    parameters: fn() -> Vec<&'static str>,
    pub plan: fn(&Call, &Host) -> Result<Plan>,
    watched: fn(&Call, &Host) -> Result<Watched>,
}

/// A module that hands its arguments on to whichever other one suits the host.
pub(crate) trait Dispatcher {
    fn parameters() -> Vec<&'static str>;
    fn plan(call: &Call, host: &Host) -> Result<Plan>;
    fn watched(call: &Call, host: &Host) -> Watched;
}

impl Listing {
    pub const fn of<M: Module>(name: &'static str, aliases: &'static [&'static str]) -> Self {
        Self {
            name,
            aliases,
            reach: Reach::Never,
            parameters: args::parameters::<M>,
            plan: |call, host| args::read::<M>(&call.module, &call.args, host)?.plan(host),
            watched: |call, host| Ok(args::read::<M>(&call.module, &call.args, host)?.watched(host)),
        }
    }

    pub const fn dispatcher<D: Dispatcher>(name: &'static str) -> Self {
        Self {
            name,
            aliases: &[],
            reach: Reach::Never,
            parameters: D::parameters,
            plan: D::plan,
            watched: |call, host| Ok(D::watched(call, host)),
        }
    }

    pub const fn reaching(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }
}

pub(crate) fn find(name: &str) -> Option<&'static Listing> {
    inventory::iter::<Listing>().find(|listing| listing.name == name || listing.aliases.contains(&name))
}

/// Nothing for a module that is not native, or for arguments that the call itself will refuse.
pub(crate) fn watched(call: &Call, host: &Host) -> Watched {
    find(&call.module).and_then(|listing| (listing.watched)(call, host).ok()).unwrap_or_default()
}

/// The native modules.
pub fn catalog() -> Vec<ModuleInfo> {
    let info = |listing: &Listing| ModuleInfo {
        name: listing.name,
        aliases: listing.aliases,
        reach: listing.reach,
        parameters: (listing.parameters)(),
    };
    let mut all: Vec<_> = inventory::iter::<Listing>().map(info).collect();
    all.sort_unstable_by_key(|module| module.name);
    all
}
