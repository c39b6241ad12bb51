//! How a module reads the controller files that its call offers.

use std::collections::{HashMap, HashSet};
use std::io::{self, Cursor, Read};

use sha1::{Digest, Sha1};

use crate::frame::{self, CHUNK, Frame, Kind, MAX_INLINE, SHA1_LEN};
use crate::link::Link;
use crate::{Offer, OfferKind};

/// The content behind a call's [`Offer`]s.
pub trait Contents {
    /// May be called more than once for a hash. Reading fails before the last byte if the content
    /// does not match the hash. Opening many files is quickest in the order of the offers.
    fn open(&mut self, sha1: &str) -> io::Result<Box<dyn Read + '_>>;
}

/// Contents that are already at hand, by hash.
impl Contents for HashMap<String, Vec<u8>> {
    fn open(&mut self, sha1: &str) -> io::Result<Box<dyn Read + '_>> {
        Ok(Box::new(self.get(sha1).ok_or_else(|| not_offered(sha1))?.as_slice()))
    }
}

/// The hash by which an [`Offer`] names this content.
pub fn sha1_hex(content: &[u8]) -> String {
    hex::encode(Sha1::digest(content))
}

fn not_offered(sha1: &str) -> io::Error {
    io::Error::new(io::ErrorKind::NotFound, format!("the controller offered no content with hash {sha1}"))
}

/// Serves one call: from what rode along with it, or else by asking the controller.
pub(crate) struct Supply<'a> {
    link: &'a mut Link,
    inline: &'a mut HashMap<String, Vec<u8>>,
    /// The hash and size of each distinct content, in the order offered.
    files: Vec<(&'a str, u64)>,
    positions: HashMap<&'a str, usize>,
    fetched: HashMap<String, Vec<u8>>,
    /// Bytes to ask for beyond the file that is opened. It grows with each request, so that one
    /// changed file in a tree travels alone and a whole tree takes a few round trips.
    read_ahead: u64,
}

impl<'a> Supply<'a> {
    pub fn new(link: &'a mut Link, inline: &'a mut HashMap<String, Vec<u8>>, offers: &'a [Offer]) -> Self {
        let mut seen = HashSet::new();
        let files = offers.iter().filter_map(|offer| match &offer.kind {
            OfferKind::File { sha1, size } if seen.insert(sha1) => Some((sha1.as_str(), *size)),
            _ => None,
        });
        let files: Vec<_> = files.collect();
        let positions = files.iter().enumerate().map(|(position, &(sha1, _))| (sha1, position)).collect();
        Self { link, inline, files, positions, fetched: HashMap::new(), read_ahead: 0 }
    }

    /// Fetches the small file at `position`, and the small files that follow it.
    fn fetch_small(&mut self, position: usize) -> io::Result<()> {
        if self.fetched.values().map(Vec::len).sum::<usize>() > MAX_INLINE {
            self.fetched.clear();
        }
        let mut budget = self.read_ahead;
        self.read_ahead = (budget * 8).clamp(CHUNK as u64, MAX_INLINE as u64);
        let following = self.files[position + 1..].iter().take(Kind::Want.limit() / SHA1_LEN - 1);
        let following = following
            .filter(|&&(sha1, size)| size <= CHUNK as u64 && !self.inline.contains_key(sha1))
            .filter(|&&(sha1, _)| !self.fetched.contains_key(sha1))
            .take_while(|&&(_, size)| budget.checked_sub(size + 1).map(|left| budget = left).is_some());
        let wanted: Vec<_> = [&self.files[position]].into_iter().chain(following).copied().collect();
        self.link.send(Kind::Want, wanted.iter().map(|&(sha1, _)| sha1).collect::<String>().as_bytes())?;

        let mut outcome = Ok(());
        for (index, (sha1, size)) in wanted.into_iter().enumerate() {
            let mut content = Vec::new();
            match Stream::new(self.link, sha1, size).read_to_end(&mut content) {
                Ok(_) => drop(self.fetched.insert(sha1.to_owned(), content)),
                Err(error) if index == 0 => outcome = Err(error),
                // The module may never open this one. If it does, it is asked for again.
                Err(_) => {}
            }
        }
        outcome
    }
}

impl Contents for Supply<'_> {
    fn open(&mut self, sha1: &str) -> io::Result<Box<dyn Read + '_>> {
        if self.inline.contains_key(sha1) {
            return self.inline.open(sha1);
        }
        let position = *self.positions.get(sha1).ok_or_else(|| not_offered(sha1))?;
        let (sha1, size) = self.files[position];
        if size > CHUNK as u64 {
            self.link.send(Kind::Want, sha1.as_bytes())?;
            return Ok(Box::new(Stream::new(self.link, sha1, size)));
        }
        if !self.fetched.contains_key(sha1) {
            self.fetch_small(position)?;
        }
        self.fetched.open(sha1)
    }
}

/// One content as it arrives.
struct Stream<'a> {
    link: &'a mut Link,
    sha1: &'a str,
    left: u64,
    hasher: Sha1,
    chunk: Cursor<Vec<u8>>,
    ended: bool,
    verified: bool,
}

impl<'a> Stream<'a> {
    fn new(link: &'a mut Link, sha1: &'a str, size: u64) -> Self {
        Self {
            link,
            sha1,
            left: size,
            hasher: Sha1::new(),
            chunk: Cursor::default(),
            ended: false,
            verified: false,
        }
    }

    fn next_chunk(&mut self) -> io::Result<Option<Vec<u8>>> {
        if self.ended {
            return Ok(None);
        }
        let frame = self.link.receive();
        self.ended = !matches!(frame, Ok(Frame { kind: Kind::Data, .. }));
        let frame = frame?;
        match frame.kind {
            Kind::Data => Ok(Some(frame.payload)),
            Kind::End => Ok(None),
            Kind::Abort => Err(io::Error::other(String::from_utf8_lossy(&frame.payload))),
            _ => Err(frame.unexpected()),
        }
    }

    /// The last chunk is held back until the whole has been checked.
    fn refill(&mut self) -> io::Result<()> {
        let chunk = self.next_chunk()?.unwrap_or_default();
        self.hasher.update(&chunk);
        self.left = self.left.saturating_sub(chunk.len() as u64);
        if self.left == 0 || self.ended {
            if self.next_chunk()?.is_some() || hex::encode(self.hasher.clone().finalize()) != self.sha1 {
                return Err(frame::malformed("the file changed on the controller while it was being sent"));
            }
            self.verified = true;
        }
        self.chunk = Cursor::new(chunk);
        Ok(())
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.verified && self.chunk.position() == self.chunk.get_ref().len() as u64 {
            self.refill()?;
        }
        self.chunk.read(buffer)
    }
}

impl Drop for Stream<'_> {
    /// What the module left unread must not be taken for the next message.
    fn drop(&mut self) {
        while let Ok(Some(_)) = self.next_chunk() {}
    }
}
