//! Telling that a file is as it was, without reading it.

use std::{
    fs::Metadata,
    os::unix::fs::MetadataExt,
    time::{Duration, SystemTime},
};

/// A file's times move in steps, so one that is younger than this could change and keep them.
const SETTLED: Duration = Duration::from_millis(100);

/// While a file has the same stamp, it has the same content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    size: u64,
    /// The ctime, which no program can set back as it can the mtime.
    changed: SystemTime,
}

impl Stamp {
    /// Take it before the file is read. `None` if the file is too young to have one.
    pub fn of(found: &Metadata) -> Option<Self> {
        Self::at(found, SystemTime::now())
    }

    fn at(found: &Metadata, now: SystemTime) -> Option<Self> {
        let changed =
            SystemTime::UNIX_EPOCH + Duration::new(found.ctime().unsigned_abs(), found.ctime_nsec() as u32);
        (now > changed + SETTLED).then(|| Self { inode: found.ino(), size: found.len(), changed })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_only_looks_old_has_no_stamp_yet() {
        let (file, before) = (tempfile::tempfile().unwrap(), SystemTime::now());
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let found = file.metadata().unwrap();
        assert_eq!(Stamp::at(&found, before), None);
        assert_eq!(Stamp::at(&found, SystemTime::UNIX_EPOCH), None);
        assert!(Stamp::at(&found, SystemTime::now() + 2 * SETTLED).is_some());
    }
}
