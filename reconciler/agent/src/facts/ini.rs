//! INI text as Python programs read it.

use indexmap::IndexMap;

pub type Sections = IndexMap<String, IndexMap<String, String>>;

/// Keys are lower-cased, and an indented line continues the value above it. `None` if it is not INI.
pub fn parse(text: &str) -> Option<Sections> {
    let mut sections = Sections::new();
    let mut section = None;
    // The last key and how far it was indented.
    let mut open: Option<(String, usize)> = None;
    for line in text.lines() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if let Some((key, _)) = open.as_ref().filter(|(_, depth)| indent > *depth) {
            sections.get_mut(section?)?.get_mut(key)?.extend(["\n", content]);
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            sections.entry(name.to_owned()).or_default();
            (section, open) = (Some(name), None);
        } else {
            let (key, value) = content.split_once(['=', ':'])?;
            let key = key.trim().to_lowercase();
            sections.get_mut(section?)?.insert(key.clone(), value.trim().to_owned());
            open = Some((key, indent));
        }
    }
    Some(sections)
}
