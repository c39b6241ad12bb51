//! The journal: JSON Lines, each `{"sum":"<checksum>","data":{...}}`, appended to and fsynced.
//!
//! The first line is a [`Start`], and each later one an [`Entry`] with the next sequence number.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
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
    pub length: u64,
    pub last_seq: u64,
}

/// Gives the entries one by one, as a long journal would not fit in memory.
pub(crate) struct Reader {
    file: BufReader<File>,
    /// As far as it has been read.
    pub journal: Journal,
    lines: usize,
}

impl Reader {
    pub fn open(path: &Path) -> Result<(Start, Self)> {
        let file = BufReader::new(File::open(path).map_err(at(path))?);
        let mut reader =
            Self { file, journal: Journal { path: path.to_owned(), length: 0, last_seq: 0 }, lines: 0 };
        let line = reader.line()?;
        let data = checked(&line).ok_or_else(|| reader.damaged("fails its checksum"))?;
        let start = start(data).map_err(|fault| reader.damaged(&fault))?;
        (reader.journal.last_seq, reader.journal.length) = (start.seq, line.len() as u64);
        Ok((start, reader))
    }

    /// A torn last line is dropped: nothing was done on the strength of it.
    fn entry(&mut self) -> Result<Option<Entry>> {
        let line = self.line()?;
        let Some(data) = checked(&line) else {
            let is_last = self.file.fill_buf().map_err(at(&self.journal.path))?.is_empty();
            return if is_last && !hides_an_entry(&line) {
                Ok(None)
            } else {
                Err(self.damaged("fails its checksum"))
            };
        };
        let entry: Entry = parse(data).map_err(|fault| self.damaged(&fault))?;
        if entry.seq != self.journal.last_seq + 1 {
            return Err(self.damaged("is out of sequence"));
        }
        (self.journal.last_seq, self.journal.length) = (entry.seq, self.journal.length + line.len() as u64);
        Ok(Some(entry))
    }

    fn line(&mut self) -> Result<Vec<u8>> {
        let mut line = Vec::new();
        self.lines += 1;
        self.file.read_until(b'\n', &mut line).map_err(at(&self.journal.path))?;
        Ok(line)
    }

    fn damaged(&self, fault: &str) -> Error {
        Error::Damaged(format!("line {} of {} {fault}", self.lines, self.journal.path.display()))
    }
}

impl Iterator for Reader {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        self.entry().transpose()
    }
}

impl Journal {
    pub fn create(path: &Path, start: &Start) -> Result<()> {
        replace_durably(path, line(start).as_bytes()).map_err(at(path))
    }

    /// Puts `start` in place of the first `length` bytes, which hold what it adds up.
    pub fn cut(&mut self, start: &Start, length: u64) -> Result<()> {
        let (first, kept) = (line(start), self.length - length);
        let rewrite = || {
            let mut file = File::open(&self.path)?;
            file.seek(SeekFrom::Start(length))?;
            replace_durably(&self.path, first.as_bytes().chain(file.take(kept)))
        };
        rewrite().map_err(at(&self.path))?;
        self.length = first.len() as u64 + kept;
        Ok(())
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
