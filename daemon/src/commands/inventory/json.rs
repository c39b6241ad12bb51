//! Variables in JSON as an inventory script gives them: not templated, and not decrypted.

use moorline_template::{Marks, Value};
use serde::{Serialize, Serializer};
use serde_json::ser::PrettyFormatter;

/// Serializes with the keys of each mapping in order.
pub struct Sorted<'a>(pub &'a Value);

pub fn write(data: &Value) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    let formatter = PrettyFormatter::with_indent(b"    ");
    Sorted(data).serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter))?;
    Ok(String::from_utf8(bytes)?)
}

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Marked(marked) => match marked.value.as_str() {
                Some(text) if marked.marks.contains(Marks::UNTRUSTED) => {
                    serializer.collect_map([("__ansible_unsafe", text)])
                }
                _ => Sorted(&marked.value).serialize(serializer),
            },
            Value::Sealed(sealed) => serializer.collect_map([("__ansible_vault", sealed.ciphertext())]),
            Value::Template(template) => serializer.serialize_str(template.source()),
            Value::List(items) => serializer.collect_seq(items.iter().map(Sorted)),
            Value::Map(map) => {
                let mut entries: Vec<_> = map.iter().map(|(key, value)| (key.to_string(), Sorted(value))).collect();
                entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
                serializer.collect_map(entries)
            }
            plain => plain.serialize(serializer),
        }
    }
}
