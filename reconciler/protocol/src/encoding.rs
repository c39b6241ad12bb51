//! The `encoding` parameters, which use Python's names.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Encoding {
    charset: &'static encoding_rs::Encoding,
    /// Whether the text starts with a byte-order mark, as with `utf-16` and `utf-8-sig`.
    marked: bool,
}

impl Default for Encoding {
    fn default() -> Self {
        Self { charset: encoding_rs::UTF_8, marked: false }
    }
}

impl TryFrom<String> for Encoding {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let dashed = name.to_ascii_lowercase().replace('_', "-");
        let marked = matches!(dashed.as_str(), "utf-16" | "utf16" | "utf-8-sig");
        let dashed = dashed.replace("-sig", "").replace("16-", "16");
        let spellings = [&name, &dashed, &dashed.replace('-', "")];
        let charset = spellings
            .iter()
            .find_map(|label| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()));
        Ok(Self { charset: charset.ok_or_else(|| format!("`{name}` is not a known encoding"))?, marked })
    }
}

impl Encoding {
    pub fn name(self) -> &'static str {
        self.charset.name()
    }

    /// `None` if the bytes are not text in this encoding.
    pub fn decode(self, bytes: &[u8]) -> Option<String> {
        let mark = encoding_rs::Encoding::for_bom(bytes).filter(|_| self.marked);
        let (charset, start) = mark.unwrap_or((self.charset, 0));
        charset.decode_without_bom_handling_and_without_replacement(&bytes[start..]).map(Into::into)
    }

    /// `None` if the text has a character that this encoding lacks.
    pub fn encode(self, mut text: String) -> Option<Vec<u8>> {
        if self.marked {
            text.insert(0, '\u{feff}');
        }
        // The library reads UTF-16, but does not write it.
        let wide = |bytes: fn(u16) -> [u8; 2]| Some(text.encode_utf16().flat_map(bytes).collect());
        match self.name() {
            "UTF-8" => Some(text.into_bytes()),
            "UTF-16LE" => wide(u16::to_le_bytes),
            "UTF-16BE" => wide(u16::to_be_bytes),
            _ => match self.charset.encode(&text) {
                (bytes, _, false) => Some(bytes.into_owned()),
                _ => None,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Encoding;

    #[test]
    fn pythons_names_give_pythons_bytes() {
        let cases: [(&str, &[u8]); 7] = [
            ("utf8", b"\xc3\xa9"),
            ("latin-1", b"\xe9"),
            ("ISO_8859_15", b"\xe9"),
            ("cp1252", b"\xe9"),
            ("utf-16", b"\xff\xfe\xe9\0"),
            ("utf-16-be", b"\0\xe9"),
            ("utf-8-sig", b"\xef\xbb\xbf\xc3\xa9"),
        ];
        for (name, bytes) in cases {
            let encoding = Encoding::try_from(name.to_owned()).unwrap();
            assert_eq!(encoding.encode("é".into()).as_deref(), Some(bytes), "{name}");
            assert_eq!(encoding.decode(bytes).as_deref(), Some("é"), "{name}");
        }
        assert_eq!(Encoding::try_from("latin1".to_owned()).unwrap().encode("ж".into()), None);
    }
}
