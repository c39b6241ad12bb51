//! SELinux labels, which live in an extended attribute.

use std::path::Path;
use std::sync::LazyLock;

use crate::{Host, Program, Result};

pub(crate) const XATTR: &str = "security.selinux";

/// The user, role, type and level to set. `_default` asks for the policy's.
pub type LabelParts = [Option<String>; 4];

pub fn enabled() -> bool {
    static ENABLED: LazyLock<bool> = LazyLock::new(|| Path::new("/sys/fs/selinux/enforce").exists());
    *ENABLED
}

/// `None` where SELinux is off, or the file has no label.
pub fn label(path: &Path) -> Option<String> {
    let mut buffer = [0; 1024];
    let length = enabled().then(|| rustix::fs::lgetxattr(path, XATTR, &mut buffer).ok())??;
    Some(String::from_utf8_lossy(&buffer[..length]).trim_end_matches('\0').to_owned())
}

/// The label that the policy gives to a path.
pub(crate) fn default_label(host: &Host, path: &Path) -> Result<Option<String>> {
    let Some(program) = enabled().then(|| host.find_program("matchpathcon")).flatten() else {
        return Ok(None);
    };
    let output = host.query(Program::new(program).arg("-n").arg(super::resolve(path)).unchecked())?;
    Ok(Some(output.stdout.trim().to_owned()).filter(|label| label.contains(':')))
}

/// The present label and the wanted one, if they differ.
pub(crate) fn difference(host: &Host, path: &Path, wanted: &LabelParts) -> Result<Option<(String, String)>> {
    let Some(current) = wanted.iter().any(Option::is_some).then(|| label(path)).flatten() else {
        return Ok(None);
    };
    let asks_default = wanted.iter().flatten().any(|part| part == "_default");
    let default = if asks_default { default_label(host, path)? } else { None };
    let new = merge(&current, default.as_deref().unwrap_or(&current), wanted);
    Ok((new != current).then_some((current, new)))
}

fn merge(current: &str, default: &str, wanted: &LabelParts) -> String {
    let part = |(index, wanted): (usize, &Option<String>)| match wanted.as_deref() {
        None => current.splitn(4, ':').nth(index).map(str::to_owned),
        Some("_default") => default.splitn(4, ':').nth(index).map(str::to_owned),
        Some(given) => Some(given.to_owned()),
    };
    wanted.iter().enumerate().filter_map(part).collect::<Vec<_>>().join(":")
}

#[cfg(test)]
mod tests {
    #[test]
    fn given_parts_replace_those_of_the_label() {
        let wanted = [Some("_default".into()), None, Some("httpd_t".into()), None];
        let merged = super::merge("me_u:object_r:etc_t:s0:c1,c2", "system_u:other_r:var_t:s0", &wanted);
        assert_eq!(merged, "system_u:object_r:httpd_t:s0:c1,c2");
    }
}
