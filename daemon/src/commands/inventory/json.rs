//! Variables in JSON as an inventory script gives them: not templated, and not decrypted.

use moorline_template::{Key, Marks, Value};
use serde::{Serialize, Serializer};
use serde_json::ser::PrettyFormatter;

/// Serializes with the keys of each mapping in order.
#[derive(Clone, Copy)]
pub struct Sorted<'a> {
    pub data: &'a Value,
    /// Whether `!unsafe` text is labelled, as it must be in what is read back as an inventory.
    pub labels_unsafe: bool,
}

impl Sorted<'_> {
    pub fn to_json(self) -> anyhow::Result<String> {
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(b"    ");
        self.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))?;
        Ok(String::from_utf8(bytes)?)
    }
}

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let inner = |data| Sorted { data, ..*self };
        match self.data {
            Value::Marked(marked) => match marked.value.as_str() {
                Some(text) if self.labels_unsafe && marked.marks.contains(Marks::UNTRUSTED) => {
                    serializer.collect_map([("__ansible_unsafe", text)])
                }
                _ => inner(&marked.value).serialize(serializer),
            },
            Value::List(items) => serializer.collect_seq(items.iter().map(inner)),
            Value::Map(map) => {
                let mut entries: Vec<_> = map.iter().collect();
                entries.sort_by_key(|&(key, _)| {
                    (key.as_str(), if let Key::Int(number) = key { *number } else { 0 })
                });
                serializer.collect_map(entries.into_iter().map(|(key, value)| (key, inner(value))))
            }
            plain => plain.serialize(serializer),
        }
    }
}
