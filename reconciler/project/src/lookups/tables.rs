//! Lookups of one value in an INI, properties or CSV file.

use moorline_pyregex::Regex;
use moorline_template::Value;

use super::{Call, Found, Options, Outcome, failed, from_diagnostic};
use crate::ini::{Dialect, Ini};

const INI_OPTIONS: [&str; 10] = [
    "type",
    "section",
    "file",
    "re",
    "encoding",
    "default",
    "case_sensitive",
    "allow_no_value",
    "allow_none",
    "interpolation",
];
const CSV_OPTIONS: [&str; 6] = ["col", "keycol", "default", "delimiter", "file", "encoding"];
const PROPERTIES: &str = "java_properties";
const MAX_INTERPOLATION_DEPTH: usize = 10;
const MAX_VALUE_BYTES: usize = 1 << 20;

/// The options written in one term hold for the terms after it too.
pub fn ini(call: &Call) -> Found {
    let (mut options, mut all) = (call.options.clone(), Vec::new());
    for term in call.texts()? {
        let key = split_ini_term(term, &mut options)?;
        let is_properties = options.text("type").as_deref() == Some("properties");
        let dialect = Dialect {
            inline_comments: false,
            case_sensitive: options.flag("case_sensitive", false)?,
            allow_no_value: options.flag("allow_no_value", options.flag("allow_none", false)?)?,
            first_section: is_properties.then_some(PROPERTIES),
        };
        let path =
            call.require("files", &options.text("file").unwrap_or_else(|| "ansible.ini".to_owned()))?;
        let ini = Ini::parse(&read(call, &path, &options)?, &path, dialect).map_err(from_diagnostic)?;
        let name = dialect.first_section.map(str::to_owned).or_else(|| options.text("section"));
        let section = Section {
            ini: &ini,
            name: name.as_deref().unwrap_or("global"),
            is_case_sensitive: dialect.case_sensitive,
            interpolates: options.flag("interpolation", true)?,
        };
        let missing = || failed(format!("{} has no section [{}]", path.display(), section.name));
        let keys = ini.keys(section.name).ok_or_else(missing)?;
        if options.flag("re", false)? {
            let regex = Regex::new(&key).map_err(failed)?;
            for key in keys {
                if regex.match_start(key).map_err(failed)?.is_some() {
                    all.push(section.value(key, 0)?.map_or(Value::Null, Value::from));
                }
            }
        } else if keys.contains(&section.spelling(&key).as_str()) {
            all.extend(section.value(&key, 0)?.map(Value::from));
        } else {
            let default = options.0.get("default").cloned().unwrap_or_else(|| "".into());
            all.extend(Some(default).filter(|default| !matches!(default, Value::Null)));
        }
    }
    Ok(all)
}

/// Takes the options out of `key section=s default=two words`, and returns the key.
fn split_ini_term(term: &str, options: &mut Options) -> Outcome<String> {
    let mut phrases: Vec<(Option<&str>, String)> = Vec::new();
    for word in term.split_whitespace() {
        match (word.split_once('='), phrases.last_mut()) {
            (Some((name, value)), _) if INI_OPTIONS.contains(&name) => {
                phrases.push((Some(name), value.to_owned()))
            }
            (Some((name, _)), None | Some((None, _))) => {
                return Err(failed(format!("it has no option `{name}`")));
            }
            (_, Some((_, phrase))) => phrase.extend([" ", word]),
            (_, None) => phrases.push((None, word.to_owned())),
        }
    }
    options
        .0
        .extend(phrases.iter().filter_map(|(name, value)| Some(((*name)?.into(), value.as_str().into()))));
    let key = phrases.into_iter().find(|(name, _)| name.is_none());
    key.map(|(_, key)| key).ok_or_else(|| failed("it needs the key to look up, before any options"))
}

struct Section<'a> {
    ini: &'a Ini,
    name: &'a str,
    is_case_sensitive: bool,
    interpolates: bool,
}

impl Section<'_> {
    fn spelling(&self, key: &str) -> String {
        if self.is_case_sensitive { key.to_owned() } else { key.to_lowercase() }
    }

    /// A value with each `%(other)s` and `%%` replaced.
    fn value(&self, key: &str, depth: usize) -> Outcome<Option<String>> {
        let entry = self.ini.get(self.name, &self.spelling(key));
        let entry = entry.ok_or_else(|| failed(format!("a value refers to `{key}`, which is not set")))?;
        let Some(mut rest) = entry.value.as_deref().filter(|_| self.interpolates) else {
            return Ok(entry.value.clone());
        };
        let fault = |what: &str| {
            from_diagnostic(crate::Diagnostic::at(&entry.origin, format!("the value of `{key}` {what}")))
        };
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('%') {
            text.push_str(before);
            if depth >= MAX_INTERPOLATION_DEPTH || text.len() > MAX_VALUE_BYTES {
                return Err(fault("refers to itself, or to too much"));
            } else if let Some(after) = after.strip_prefix('%') {
                text.push('%');
                rest = after;
            } else {
                let reference = after.strip_prefix('(').and_then(|inner| inner.split_once(")s"));
                let (name, after) = reference
                    .ok_or_else(|| fault("has a lone `%`: double it, or pass interpolation=false"))?;
                text.extend(self.value(name, depth + 1)?);
                rest = after;
            }
        }
        Ok(Some(text + rest))
    }
}

pub fn csvfile(call: &Call) -> Found {
    let (mut options, mut all) = (call.options.clone(), Vec::new());
    call.some_terms()?;
    for term in call.texts()? {
        let key = options.take_from(term, &CSV_OPTIONS)?;
        let delimiter = match options.text("delimiter").as_deref().unwrap_or("TAB").as_bytes() {
            b"TAB" | b"\\t" => b'\t',
            &[byte] => byte,
            _ => return Err(failed("`delimiter` must be one ASCII character, or TAB")),
        };
        let path =
            call.require("files", &options.text("file").unwrap_or_else(|| "ansible.csv".to_owned()))?;
        let text = read(call, &path, &options)?;
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .from_reader(text.as_bytes());
        let (key_column, column) =
            (options.number("keycol")?.unwrap_or(0), options.number("col")?.unwrap_or(1));
        let mut found = None;
        for row in reader.records() {
            let row = row.map_err(|error| failed(format!("cannot read {}: {error}", path.display())))?;
            let field = |column: i64| {
                let index = if column < 0 { column + row.len() as i64 } else { column };
                let field = usize::try_from(index).ok().and_then(|index| row.get(index));
                let line = row.position().map_or(0, csv::Position::line);
                field.ok_or_else(|| failed(format!("{}:{line} has no column {column}", path.display())))
            };
            if field(key_column)? == key {
                found = Some(field(column)?.into());
                break;
            }
        }
        match found.or_else(|| options.0.get("default").cloned()).unwrap_or_default() {
            Value::Null => {}
            Value::List(items) => all.extend(items.iter().cloned()),
            value => all.push(value),
        }
    }
    Ok(all)
}

fn read(call: &Call, path: &std::path::Path, options: &Options) -> Outcome<String> {
    match options.text("encoding").unwrap_or_default().to_lowercase().replace(['-', '_'], "").as_str() {
        "" | "utf8" | "utf8sig" | "ascii" => call.read_text(path),
        "latin1" | "iso88591" => Ok(call.read(path)?.bytes.into_iter().map(char::from).collect()),
        _ => Err(failed("`encoding` must be utf-8 or latin-1")),
    }
}
