//! Edits the text of an fstab.

use crate::files::lines::join_lines;
use crate::mounts::unescape;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    pub source: String,
    pub path: String,
    pub fstype: String,
    pub options: String,
    pub dump: String,
    pub passno: String,
}

impl Entry {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.split_whitespace().take_while(|field| !field.starts_with('#')).map(unescape);
        let [source, path, fstype] = [fields.next()?, fields.next()?, fields.next()?];
        let [options, dump, passno] =
            ["defaults", "0", "0"].map(|usual| fields.next().unwrap_or(usual.into()));
        Some(Self { source, path, fstype, options, dump, passno })
    }

    fn line(&self) -> String {
        let escapes = [("\\", "\\134"), (" ", "\\040"), ("\t", "\\011"), ("\n", "\\012"), ("&", "\\046")];
        let escape =
            |field: &String| escapes.iter().fold(field.clone(), |text, (from, to)| text.replace(from, to));
        [&self.source, &self.path, &self.fstype, &self.options, &self.dump, &self.passno]
            .map(escape)
            .join(" ")
    }

    pub fn is_bind(&self) -> bool {
        self.options.split(',').any(|option| matches!(option, "bind" | "rbind"))
    }

    /// Swap areas all share one path, so their source tells them apart.
    fn has_place_of(&self, other: &Self) -> bool {
        let shared = self.fstype == "swap" && !self.path.starts_with('/') && !other.source.is_empty();
        self.path.trim_end_matches('/') == other.path.trim_end_matches('/')
            && (!shared || self.source == other.source)
    }
}

/// The entry that is in the place of `wanted`.
pub(super) fn find(text: &str, wanted: &Entry) -> Option<Entry> {
    text.lines().filter_map(Entry::parse).rfind(|entry| entry.has_place_of(wanted))
}

/// The text with `wanted` in it, or with nothing in its place; `None` if it is so already.
pub(super) fn edit(text: &str, wanted: &Entry, present: bool) -> Option<String> {
    let mut lines = Vec::new();
    for line in text.lines() {
        match Entry::parse(line).filter(|entry| entry.has_place_of(wanted)) {
            Some(_) if !present => {}
            Some(entry) if Entry { path: wanted.path.clone(), ..entry.clone() } != *wanted => {
                lines.push(wanted.line())
            }
            _ => lines.push(line.to_owned()),
        }
    }
    if present && find(text, wanted).is_none() {
        lines.push(wanted.line());
    }
    (!text.lines().eq(&lines)).then(|| join_lines(lines))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn touches_only_the_entry_for_the_path() {
        let wanted = Entry::parse(r"/dev/a /my\040data ext4 defaults 0 0").unwrap();
        let cases = [
            ("/dev/a\t/my\\040data/  ext4 defaults # note", true, None),
            ("#/dev/a /my\\040data ext4 defaults", false, None),
            (
                "x / xfs ro\n/dev/b /my\\040data ext4 ro 0 2",
                true,
                Some("x / xfs ro\n/dev/a /my\\040data ext4 defaults 0 0\n"),
            ),
            ("x / xfs ro\n/dev/b /my\\040data ext4 ro 0 2", false, Some("x / xfs ro\n")),
        ];
        for (text, present, expected) in cases {
            assert_eq!(edit(text, &wanted, present).as_deref(), expected, "{text}");
        }
    }
}
