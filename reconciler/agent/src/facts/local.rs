//! Facts that the host's owner keeps in `*.fact` files: JSON, INI, or a program that prints either.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use moorline_protocol::Fields;
use serde_json::Value;

use super::list;

/// `run` gives a program's output. A file that can't be used gets a warning, which is also its value.
pub(super) fn gather(
    folder: &Path,
    run: impl Fn(&Path) -> Result<String, String>,
    warnings: &mut Vec<String>,
) -> Fields {
    let mut facts = Fields::new();
    for file in list(folder) {
        let Some(name) = file.strip_suffix(".fact").filter(|_| !file.starts_with('.')) else { continue };
        let path = folder.join(&file);
        let is_program = path.metadata().is_ok_and(|it| it.permissions().mode() & 0o100 != 0);
        let text =
            if is_program { run(&path) } else { std::fs::read_to_string(&path).map_err(|it| it.to_string()) };
        let value = text.and_then(|text| parse(&text).ok_or_else(|| "it is neither JSON nor INI".into()));
        let value = value.unwrap_or_else(|cause| {
            let message = format!("can't load the local facts in {}: {cause}", path.display());
            warnings.push(message.clone());
            message.into()
        });
        facts.insert(name.to_owned(), value);
    }
    facts
}

fn parse(text: &str) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).ok().or_else(|| {
        let mut sections = super::ini::parse(text)?;
        let defaults = sections.shift_remove("DEFAULT").unwrap_or_default();
        let complete = |own| defaults.clone().into_iter().chain(own).collect::<Value>();
        Some(sections.into_iter().map(|(name, own)| (name, complete(own))).collect())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_json_and_ini() {
        assert_eq!(parse("\u{feff}{\"n\": 1}"), Some(json!({"n": 1})));
        let ini = "[DEFAULT]\nshared: yes\r\n; note\n[Main]\nMixedCase = 1\nlong = a\n  b\n";
        assert_eq!(parse(ini), Some(json!({"Main": {"shared": "yes", "mixedcase": "1", "long": "a\nb"}})));
        assert_eq!(parse("key = before any section"), None);
    }
}
