//! The inode flags that `lsattr` shows and `chattr` sets.

use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{IFlags, Mode, OFlags};
use serde::Deserialize;

/// Letter, bit and Ansible's name, in the order of `lsattr`.
const FLAGS: [(char, u32, &str); 22] = [
    ('s', 0x1, "zero"),
    ('u', 0x2, "undelete"),
    ('S', 0x8, "synchronous"),
    ('D', 0x1_0000, "dirsync"),
    ('i', 0x10, "immutable"),
    ('a', 0x20, "append"),
    ('d', 0x40, "nodump"),
    ('A', 0x80, "noatime"),
    ('c', 0x4, "compressed"),
    ('E', 0x800, "encrypted"),
    ('j', 0x4000, "journaled"),
    ('I', 0x1000, "indexed"),
    ('t', 0x8000, "notail"),
    ('T', 0x2_0000, "blockroot"),
    ('e', 0x8_0000, "extents"),
    ('C', 0x80_0000, "nocow"),
    ('x', 0x200_0000, ""),
    ('F', 0x4000_0000, ""),
    ('N', 0x1000_0000, "inline"),
    ('P', 0x2000_0000, ""),
    ('V', 0x10_0000, ""),
    ('m', 0x400, ""),
];

/// Encrypted, indexed, extents, inline and verity: the filesystem sets these itself.
const AUTOMATIC: u32 = 0x800 | 0x1000 | 0x8_0000 | 0x1000_0000 | 0x10_0000;

/// The `attributes` parameter, such as `+i`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum FlagChange {
    Add(u32),
    Remove(u32),
    Exactly(u32),
}

impl FlagChange {
    pub fn applied_to(self, current: u32) -> u32 {
        match self {
            Self::Add(bits) => current | bits,
            Self::Remove(bits) => current & !bits,
            Self::Exactly(bits) => current & AUTOMATIC | bits,
        }
    }
}

impl TryFrom<String> for FlagChange {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bits = text.trim_start_matches(['+', '-', '=']).chars().try_fold(0, |bits, letter| {
            let flag = FLAGS.iter().find(|flag| flag.0 == letter);
            flag.map(|flag| bits | flag.1).ok_or_else(|| format!("`{letter}` is not a file attribute"))
        })?;
        Ok(match text.chars().next() {
            Some('+') | None => Self::Add(bits),
            Some('-') => Self::Remove(bits),
            Some(_) => Self::Exactly(bits),
        })
    }
}

pub fn letters(bits: u32) -> String {
    FLAGS.iter().filter(|flag| bits & flag.1 != 0).map(|flag| flag.0).collect()
}

pub fn names(bits: u32) -> Vec<&'static str> {
    FLAGS.iter().filter(|flag| bits & flag.1 != 0 && !flag.2.is_empty()).map(|flag| flag.2).collect()
}

/// Only for files and directories: opening a device can act on it.
pub fn read(path: &Path) -> io::Result<u32> {
    Ok(rustix::fs::ioctl_getflags(open(path)?)?.bits())
}

pub(crate) fn write(path: &Path, bits: u32) -> io::Result<()> {
    Ok(rustix::fs::ioctl_setflags(open(path)?, IFlags::from_bits_retain(bits))?)
}

fn open(path: &Path) -> rustix::io::Result<OwnedFd> {
    rustix::fs::open(
        path,
        OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )
}
