//! What a preview keeps from the hosts while its revision is not cleared to apply.

use std::path::Path;

use moorline_project::Fence;
use moorline_protocol::{Call, Reach};

use crate::Project;

/// The addresses in these arguments are only written to a file.
const NOT_FETCHED: [&str; 2] = ["repo", "uris"];

/// Whether the call could carry a secret to a server of the revision's choosing.
pub(super) fn reaches_out(call: &Call, project: &Project) -> bool {
    let fetched = call.args.iter().filter(|(name, _)| !NOT_FETCHED.contains(&name.as_str()));
    let has_address = || fetched.into_iter().any(|(_, value)| value.to_string().contains("://"));
    let has_proxy = || call.environment.keys().any(|name| is_proxy(name));
    match project.native.get(&*call.module).map(|module| module.reach) {
        Some(Reach::Never) => false,
        Some(Reach::IfTold) => has_address() || has_proxy(),
        Some(Reach::Always) | None => true,
    }
}

/// A call on the controller could read what no lookup may. Any of its arguments may be a path.
pub(super) fn admit_paths(call: &Call, fence: &Fence) -> moorline_project::Result<()> {
    let work_dir = Path::new(call.work_dir.as_deref().unwrap_or_default());
    for (name, text) in call.args.iter().filter_map(|(name, value)| Some((name, value.as_str()?))) {
        let path = work_dir.join(text);
        if text.contains(['~', '$']) {
            fence.admit_name(&path)?;
        } else if name == "src" {
            fence.admit_tree(&path)?;
        } else {
            fence.admit(&path)?;
        }
    }
    Ok(())
}

/// Whether an environment variable can't choose code to run, as `PATH` and `LD_PRELOAD` do.
pub(super) fn is_harmless(name: &str) -> bool {
    name.starts_with("LC_") || ["LANG", "LANGUAGE", "TZ", "DEBIAN_FRONTEND"].contains(&name)
}

fn is_proxy(name: &str) -> bool {
    name.to_uppercase().ends_with("_PROXY")
}
