//! Filters that change or lay out text.

use super::wrap::word_wrap;
use crate::{
    Result,
    args::Args,
    budget,
    builtins::Table,
    error::failed,
    methods::text::{capitalize, center, joined, lines, recase, replaced, split, strip},
    py::{self, Py, percent},
};

pub const FILTERS: Table = &[
    ("capitalize", |text, _| Ok(capitalize(&text.text()?).into())),
    ("center", |text, args| Ok(center(&text.text()?, args.bind(["width"])?[0].size_or(80)?, ' ')?.into())),
    ("comment", comment),
    ("format", format),
    ("indent", indent),
    ("lower", |text, _| Ok(text.text()?.to_lowercase().into())),
    ("pprint", |value, _| Ok(value.repr()?.into())),
    ("quote", quote),
    ("replace", replace),
    ("split", split),
    ("title", title),
    ("trim", strip),
    ("truncate", truncate),
    ("upper", |text, _| Ok(text.text()?.to_uppercase().into())),
    ("wordcount", word_count),
    ("wordwrap", word_wrap),
];

fn format(pattern: &Py, args: &Args) -> Result<Py> {
    let arguments = match (&args.positional[..], &args.named[..]) {
        (positional, []) => Py::tuple(positional.to_vec()),
        ([], _) => args.fields().into(),
        _ => return Err(failed!("give arguments with names or without, not both")),
    };
    Ok(percent::format(&pattern.text()?, &arguments)?.into())
}

fn replace(text: &Py, args: &Args) -> Result<Py> {
    let [old, new, count] = args.bind(["old", "new", "count"])?;
    replaced(&text.text()?, &old.required()?.text()?, &new.required()?.text()?, count.int_or(-1)?)
}

fn title(text: &Py, _: &Args) -> Result<Py> {
    let mut starts_word = true;
    let is_upper = |c: char| std::mem::replace(&mut starts_word, c.is_whitespace() || "-({[<".contains(c));
    Ok(recase(&text.text()?, is_upper).into())
}

fn word_count(text: &Py, _: &Args) -> Result<Py> {
    Ok(text
        .text()?
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .count()
        .into())
}

/// As Python quotes for a shell. Other correct ways would differ from what Ansible wrote on a host.
fn quote(value: &Py, _: &Args) -> Result<Py> {
    let text = if let Py::None = value { "".into() } else { value.text()? };
    let is_safe =
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c));
    Ok(if is_safe { text.into() } else { format!("'{}'", text.replace('\'', r#"'"'"'"#)).into() })
}

fn indent(text: &Py, args: &Args) -> Result<Py> {
    let [width, first, blank] = args.bind(["width", "first", "blank"])?;
    let margin = match width.given() {
        Some(Py::Str(margin)) => margin.to_string(),
        _ => py::padded("", width.size_or(4)?, ' ', '<')?,
    };
    let (first, blank, text) = (first.flag_or(false)?, blank.flag_or(false)?, format!("{}\n", text.str()?));
    budget::check_text(margin.len().saturating_mul(lines(&text, false).count()))?;
    let indented = |(index, line): (usize, &str)| {
        let has_margin = if index == 0 { first } else { blank || !line.is_empty() };
        [if has_margin { &margin } else { "" }, line].concat()
    };
    joined(&lines(&text, false).enumerate().map(indented).collect::<Vec<_>>(), "\n")
}

fn truncate(text: &Py, args: &Args) -> Result<Py> {
    let [length, cuts_words, end, leeway] = args.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end) = (length.size_or(255)?, end.str_or("...")?);
    let room = length
        .checked_sub(end.chars().count())
        .ok_or_else(|| failed!("the length is less than the end's"))?;
    if text.len()? <= length.saturating_add(leeway.size_or(5)?) {
        return Ok(text.clone());
    }
    let start: String = text.str()?.chars().take(room).collect();
    let whole_words = start.rsplit_once(' ').map_or(&*start, |(words, _)| words);
    Ok([if cuts_words.flag_or(false)? { &start } else { whole_words }, end].concat().into())
}

fn comment(text: &Py, args: &Args) -> Result<Py> {
    let option = |name, default| args.keyword(name).str_or(default);
    let style = args.positional.first().map_or_else(|| option("style", "plain"), Py::str)?;
    let [beginning, decoration, end] = match style {
        "plain" => ["", "# ", ""],
        "erlang" => ["", "% ", ""],
        "c" => ["", "// ", ""],
        "cblock" => ["/*", " * ", " */"],
        "xml" => ["<!--", " - ", "-->"],
        _ => return Err(failed!("the style must be plain, erlang, c, cblock or xml")),
    };
    let (newline, decoration) = (option("newline", "\n")?, option("decoration", decoration)?);
    let (bare, prefix) = (decoration.trim_end(), option("prefix", decoration.trim_end())?);
    let times =
        |name| args.keyword(name).size_or(1).and_then(|count| budget::reserve_items(count).map(|()| count));
    let body = replaced(text.str()?, newline, &[newline, decoration].concat(), -1)?;
    let body = [decoration, body.str()?]
        .concat()
        .replace(&[decoration, newline].concat(), &[bare, newline].concat());
    let mut rows = Vec::from_iter(Some(option("beginning", beginning)?).filter(|row| !row.is_empty()));
    if !prefix.is_empty() {
        rows.extend(std::iter::repeat_n(if prefix == newline { "" } else { prefix }, times("prefix_count")?));
    }
    rows.push(&body);
    rows.extend(std::iter::repeat_n(option("postfix", bare)?, times("postfix_count")?));
    rows.extend(Some(option("end", end)?).filter(|row| !row.is_empty()));
    joined(&rows, newline)
}
