//! The journal: JSON Lines, each `{"sum":"<checksum>","data":{...}}`, appended to and fsynced.
//!
//! The first line is a [`Start`], and each later one an [`Entry`] with the next sequence number.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use moorline_rollout::{Digest, Event, Fleet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::store::replace_durably;
use crate::{Error, Result, at};

pub(crate) const FORMAT: u32 = 1;
const SUM_DIGITS: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub seq: u64,
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

/// What the entries that retention has removed added up to.
#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    pub format: u32,
    /// Tells whether the key is the one that made the fingerprints.
    pub key: Digest,
    pub seq: u64,
    pub fleet: Fleet,
}

pub(crate) struct Journal {
    path: PathBuf,
    /// Of the whole lines. What follows them is cut off before the next write.
    length: u64,
    pub last_seq: u64,
}

impl Journal {
    pub fn create(path: &Path, start: &Start, entries: &[Entry]) -> Result<Self> {
        let text: String = std::iter::once(line(start)).chain(entries.iter().map(line)).collect();
        replace_durably(path, text.as_bytes()).map_err(at(path))?;
        Ok(Self {
            path: path.to_owned(),
            length: text.len() as u64,
            last_seq: start.seq + entries.len() as u64,
        })
    }

    /// A torn last line is dropped: nothing was done on the strength of it.
    pub fn read(path: &Path) -> Result<(Self, Start, Vec<Entry>)> {
        let bytes = fs::read(path).map_err(at(path))?;
        let damaged = |number: usize, fault: &str| {
            Error::Damaged(format!("line {number} of {} {fault}", path.display()))
        };
        let mut lines = bytes.split_inclusive(|byte| *byte == b'\n').peekable();
        let first = lines.next().unwrap_or_default();
        let start = start(checked(first).ok_or_else(|| damaged(1, "fails its checksum"))?)
            .map_err(|fault| damaged(1, &fault))?;
        let mut journal = Self { path: path.to_owned(), length: first.len() as u64, last_seq: start.seq };
        let mut entries = Vec::new();
        while let Some(line) = lines.next() {
            let number = entries.len() + 2;
            let data = match checked(line) {
                Some(data) => data,
                None if lines.peek().is_none() && !hides_an_entry(line) => break,
                None => return Err(damaged(number, "fails its checksum")),
            };
            let entry: Entry = parse(data).map_err(|fault| damaged(number, &fault))?;
            if entry.seq != journal.last_seq + 1 {
                return Err(damaged(number, "is out of sequence"));
            }
            (journal.last_seq, journal.length) = (entry.seq, journal.length + line.len() as u64);
            entries.push(entry);
        }
        Ok((journal, start, entries))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// When it returns, the entries survive a power cut.
    pub fn append(&mut self, entries: &[Entry]) -> Result<()> {
        let text: String = entries.iter().map(line).collect();
        self.write(text.as_bytes()).map_err(at(&self.path))?;
        (self.length, self.last_seq) =
            (self.length + text.len() as u64, self.last_seq + entries.len() as u64);
        Ok(())
    }

    fn write(&self, bytes: &[u8]) -> io::Result<()> {
        let mut file = File::options().append(true).open(&self.path)?;
        match file.metadata()?.len() {
            length if length < self.length => {
                return Err(io::Error::other("something else has shortened it"));
            }
            length if length > self.length => file.set_len(self.length)?,
            _ => {}
        }
        let written = file.write_all(bytes).and_then(|()| file.sync_data());
        written.or_else(|error| file.set_len(self.length).and(Err(error)))
    }
}

fn start(data: &[u8]) -> std::result::Result<Start, String> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    match parse::<Version>(data)?.format {
        FORMAT => parse(data),
        other => Err(format!("is in format {other}, and this version of Moorline reads format {FORMAT}")),
    }
}

fn parse<T: DeserializeOwned>(data: &[u8]) -> std::result::Result<T, String> {
    serde_json::from_slice(data).map_err(|error| format!("can't be read: {error}"))
}

pub(crate) fn json(data: &impl Serialize) -> String {
    serde_json::to_string(data).expect("the ledger's maps have strings for keys")
}

fn line(data: &impl Serialize) -> String {
    let data = json(data);
    format!("{{\"sum\":\"{}\",\"data\":{data}}}\n", sum(data.as_bytes()))
}

fn checked(line: &[u8]) -> Option<&[u8]> {
    let (stated, rest) = line.strip_prefix(b"{\"sum\":\"")?.split_at_checked(SUM_DIGITS)?;
    let data = rest.strip_prefix(b"\",\"data\":")?.strip_suffix(b"}\n")?;
    (stated == sum(data).as_bytes()).then_some(data)
}

/// Whether it is two lines with the break between them damaged, of which the first was not the last.
fn hides_an_entry(line: &[u8]) -> bool {
    const START: &[u8] = b"\",\"data\":{\"seq\":";
    line.windows(START.len()).filter(|window| *window == START).count() > 1
}

fn sum(data: &[u8]) -> String {
    blake3::hash(data).to_hex()[..SUM_DIGITS].to_owned()
}
