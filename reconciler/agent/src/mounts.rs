//! The kernel's table of mounted file systems.

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mounted {
    /// `major:minor` of the file system.
    pub device: String,
    /// The folder of that file system which shows at `path`; not `/` for most bind mounts.
    pub root: String,
    pub path: String,
    pub fstype: String,
    pub source: String,
    pub options: String,
}

pub const TABLE: &str = "/proc/self/mountinfo";

/// Later entries cover earlier ones at the same path.
pub fn parse(mountinfo: &str) -> Vec<Mounted> {
    mountinfo.lines().filter_map(parse_line).collect()
}

fn parse_line(line: &str) -> Option<Mounted> {
    let (mount, filesystem) = line.split_once(" - ")?;
    let mut mount = mount.split(' ').skip(2);
    let mut filesystem = filesystem.split(' ');
    let [device, root, path, own] = [mount.next()?, mount.next()?, mount.next()?, mount.next()?];
    let [fstype, source, shared] = [filesystem.next()?, filesystem.next()?, filesystem.next()?];
    let options = own.split(',').chain(shared.split(',').skip(1)).collect::<Vec<_>>().join(",");
    let [device, root, path, fstype, source] = [device, root, path, fstype, source].map(unescape);
    Some(Mounted { device, root, path, fstype, source, options })
}

/// Undoes the octal escapes of the kernel and of fstab.
pub fn unescape(field: &str) -> String {
    let escapes = [("\\040", " "), ("\\011", "\t"), ("\\012", "\n"), ("\\046", "&"), ("\\134", "\\")];
    escapes.iter().fold(field.to_owned(), |text, (escape, character)| text.replace(escape, character))
}
