//! How much of the controller's memory a host's replies may take.

use moorline_protocol::Reply;
use moorline_protocol::frame::MAX_MESSAGE;

use crate::Error;

const MAX_BYTES: usize = 2 * MAX_MESSAGE;
/// A value takes far more room in memory than on the wire.
const MAX_VALUES: usize = 4_000_000;

/// What the replies to one message have taken so far.
#[derive(Default)]
pub(crate) struct Allowance {
    bytes: usize,
    values: usize,
}

impl Allowance {
    pub fn spend(&mut self, bytes: usize, values: usize) -> Result<(), Error> {
        self.bytes += bytes;
        self.values += values;
        if self.bytes > MAX_BYTES || self.values > MAX_VALUES {
            let limit = format!("{} MiB or {MAX_VALUES} values and lines", MAX_BYTES >> 20);
            return Err(Error::Failed(format!("the host's results are over the limit of {limit}")));
        }
        Ok(())
    }
}

/// How many values the engine will make of a reply's texts.
pub(crate) fn count_folded(reply: &Reply) -> usize {
    let count = |(name, value): (&String, &serde_json::Value)| match (name.as_str(), value.as_str()) {
        ("stdout" | "stderr", Some(text)) => text.matches(Reply::LINE_ENDS).count(),
        (_, Some(json)) if name.ends_with(Reply::PACKED) => count_values(json.as_bytes()),
        _ => 0,
    };
    reply.fields.iter().map(count).sum()
}

/// About how many values a JSON text has, found without building them.
pub(crate) fn count_values(json: &[u8]) -> usize {
    let (mut count, mut in_string, mut escaped) = (1, false, false);
    for &byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}
