//! The wire format: a kind byte, a big-endian 32-bit length, and that many bytes.
//!
//! The agent opens with `Ready`, and then the controller leads, one exchange at a time:
//!
//! - Any number of `Inline` and `Call` frames, then `Run`. The agent sends one `Reply` for each
//!   call, in order. Before a reply it may send `Want`, which gets one stream for each hash.
//!   A `Watch` and a `Claim` among those frames apply to these calls. A claim is answered first: with
//!   `Granted`, or else with `Held` or `Abort`, and then no call runs.
//! - `Download`, which gets one stream.
//! - `Renew` or `Release`, which get no answer.
//!
//! A stream is any number of `Data` frames, then `End` or `Abort`.

use std::io::{self, Read, Write};

pub const HEADER_LEN: usize = 5;
/// The most that one call or one reply may take.
pub const MAX_MESSAGE: usize = 64 << 20;
/// The most that one `Data` frame may hold, and the largest content that counts as small.
pub const CHUNK: usize = 128 << 10;
/// The most content that may ride along with one message of calls.
pub const MAX_INLINE: usize = 4 << 20;
/// The length of a SHA-1 in hexadecimal.
pub const SHA1_LEN: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    /// The agent has started.
    Ready = 1,
    /// A hash, then the small content that it names.
    Inline,
    /// A [`Call`](crate::Call) in JSON.
    Call,
    /// Starts the calls sent so far.
    Run,
    /// A [`Reply`](crate::Reply) in JSON.
    Reply,
    /// The hashes of the contents that the agent needs, with nothing between them.
    Want,
    /// The path of a file on the host.
    Download,
    Data,
    End,
    /// Ends a stream early, and says why.
    Abort,
    /// At any time: the agent stops the programs that it started, and exits.
    Cancel,
    /// From the agent, between any two frames: the [`Round`](crate::Round) whose watch saw a change.
    Notice,
    /// A [`Round`](crate::Round) in JSON.
    Watch,
    /// A [`Claim`](crate::Claim) in JSON.
    Claim,
    Granted,
    /// A [`Rival`](crate::Rival) in JSON.
    Held,
    /// Shows an agent that holds the lock that its controller is still there.
    Renew,
    /// Gives up the lock.
    Release,
}

impl Kind {
    const ALL: [Self; 18] = [
        Self::Ready,
        Self::Inline,
        Self::Call,
        Self::Run,
        Self::Reply,
        Self::Want,
        Self::Download,
        Self::Data,
        Self::End,
        Self::Abort,
        Self::Cancel,
        Self::Notice,
        Self::Watch,
        Self::Claim,
        Self::Granted,
        Self::Held,
        Self::Renew,
        Self::Release,
    ];

    /// The longest payload that a frame of this kind may have.
    pub const fn limit(self) -> usize {
        match self {
            Self::Ready
            | Self::Run
            | Self::End
            | Self::Cancel
            | Self::Granted
            | Self::Renew
            | Self::Release => 0,
            Self::Call | Self::Reply => MAX_MESSAGE,
            Self::Inline => SHA1_LEN + CHUNK,
            Self::Want | Self::Download | Self::Data | Self::Abort => CHUNK,
            Self::Notice | Self::Watch | Self::Claim | Self::Held => 4096,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub kind: Kind,
    pub payload: Vec<u8>,
}

impl Frame {
    /// The error for a frame that has no place in the exchange under way.
    pub fn unexpected(&self) -> io::Error {
        malformed(format!("a {:?} frame came out of turn", self.kind))
    }
}

pub fn malformed(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}

/// The kind and payload length that a header announces, if they are allowed.
pub fn parse_header([tag, length @ ..]: [u8; HEADER_LEN]) -> io::Result<(Kind, usize)> {
    let kind = Kind::ALL.into_iter().find(|&kind| kind as u8 == tag);
    let kind = kind.ok_or_else(|| malformed(format!("{tag} is not a kind of frame")))?;
    let length = u32::from_be_bytes(length) as usize;
    check_length(kind, length)?;
    Ok((kind, length))
}

fn check_length(kind: Kind, length: usize) -> io::Result<()> {
    let limit = kind.limit();
    if length > limit {
        return Err(malformed(format!("a {kind:?} of {length} bytes is over the limit of {limit}")));
    }
    Ok(())
}

/// Writes nothing if the payload is over its limit.
pub fn write(output: &mut (impl Write + ?Sized), kind: Kind, payload: &[u8]) -> io::Result<()> {
    check_length(kind, payload.len())?;
    let [a, b, c, d] = (payload.len() as u32).to_be_bytes();
    output.write_all(&[kind as u8, a, b, c, d])?;
    output.write_all(payload)
}

pub fn read(input: &mut impl Read) -> io::Result<Frame> {
    let mut header = [0; HEADER_LEN];
    input.read_exact(&mut header)?;
    let (kind, length) = parse_header(header)?;
    let mut payload = vec![0; length];
    input.read_exact(&mut payload)?;
    Ok(Frame { kind, payload })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_survives_the_wire() {
        for kind in Kind::ALL {
            let payload = vec![7; kind.limit().min(300)];
            let mut wire = Vec::new();
            write(&mut wire, kind, &payload).unwrap();
            assert_eq!(read(&mut &wire[..]).unwrap(), Frame { kind, payload });
        }
    }

    #[test]
    fn a_bad_header_is_refused_before_its_payload() {
        let error = |header| parse_header(header).unwrap_err().to_string();
        assert_eq!(error(*b"Hello"), "72 is not a kind of frame");
        assert_eq!(
            error([Kind::Reply as u8, 255, 255, 255, 255]),
            "a Reply of 4294967295 bytes is over the limit of 67108864"
        );
    }
}
