//! Sends a large file to the disk while it is written, so that the sync at its end has little to wait for.

use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroU64;

use rustix::fs::{Advice, fadvise};

const STRETCH: u64 = 32 << 20;

pub(super) struct WriteBehind<'a> {
    file: &'a File,
    sent: u64,
    unsent: u64,
}

impl<'a> WriteBehind<'a> {
    /// `file` must be empty.
    pub fn new(file: &'a File) -> Self {
        Self { file, sent: 0, unsent: 0 }
    }
}

impl Write for WriteBehind<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.unsent += written as u64;
        if self.unsent >= STRETCH {
            // Linux starts writing the range, and does not wait. Only the later sync says that it arrived.
            fadvise(self.file, self.sent, NonZeroU64::new(self.unsent), Advice::DontNeed).ok();
            self.sent += std::mem::take(&mut self.unsent);
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
