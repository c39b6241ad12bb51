//! `script`, `unarchive`, `assemble` and `uri`: modules that may need files from the controller.

use moorline_project::playbook::FREE_FORM;
use moorline_protocol::sha1_hex;
use moorline_pyregex::Regex;
use moorline_template::Value;

use super::{
    Args, Request, Work,
    offers::{Offering, entries, name_of},
};
use crate::fault::{Fault, Result};

pub(super) fn script(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let line = match (args.take_text(FREE_FORM), args.take_text("cmd")) {
        (Some(line), None) | (None, Some(line)) => line,
        _ => return Err(Fault::failed("name the script once, as free text or as `cmd`")),
    };
    let (name, rest) = first_word(line.trim());
    args.set("cmd", rest);
    with_file(request, args, &name)
}

pub(super) fn unarchive(request: &Request) -> Result<Work> {
    let args = request.args()?;
    let is_remote = args.peek_flag("remote_src")?.or(args.peek_flag("copy")?.map(|copies| !copies));
    match source(&args) {
        Some(name) if is_remote != Some(true) => with_file(request, args, &name),
        _ => Ok(Work::Call(request.job(&request.module.name, args)?)),
    }
}

pub(super) fn assemble(request: &Request) -> Result<Work> {
    let args = request.args()?;
    let is_local = args.peek_flag("remote_src")? == Some(false);
    let folder = source(&args).filter(|_| is_local).map(|name| request.find("files", &name)).transpose()?;
    // The host picks the fragments too, but what is not one should never reach it.
    let pattern = args.0.get("regexp").filter(|it| !matches!(it, Value::Null)).map(Value::to_string);
    let invalid = |error: moorline_pyregex::Error| Fault::failed(format!("`regexp`: {error}"));
    let pattern = Regex::new(&pattern.unwrap_or_default()).map_err(invalid)?;
    let skips_hidden = args.peek_flag("ignore_hidden")? == Some(true);
    let mut offering = Offering::new(request, &request.module.name, args)?;
    for path in folder.as_deref().map(entries).transpose()?.unwrap_or_default() {
        let name = name_of(&path)?;
        if path.is_file()
            && !(skips_hidden && name.starts_with('.'))
            && pattern.is_found_in(&name).map_err(invalid)?
        {
            offering.add_file(name, &path)?;
        }
    }
    Ok(offering.into())
}

pub(super) fn uri(request: &Request) -> Result<Work> {
    let args = request.args()?;
    let mut names = Vec::from_iter(source(&args));
    if args.0.get("body_format").is_some_and(|format| format.to_string() == "form-multipart") {
        let fields = args.0.get("body").and_then(Value::as_map).into_iter().flat_map(|body| body.values());
        let files = fields.filter(|field| field.get("content").is_none_or(|content| !content.is_truthy()));
        names.extend(files.filter_map(|field| field.get("filename")).map(Value::to_string));
    }
    if args.peek_flag("remote_src")? == Some(true) {
        names.clear();
    }
    names.sort_unstable();
    names.dedup();
    let mut offering = Offering::new(request, &request.module.name, args)?;
    for name in names {
        // Files of one name from different folders must stay apart, so the agent looks for a digest.
        offering.add_file(sha1_hex(name.as_bytes()), &request.find("files", &name)?)?;
    }
    Ok(offering.into())
}

fn source(args: &Args) -> Option<String> {
    args.0.get("src").filter(|value| !matches!(value, Value::Null)).map(Value::to_string)
}

fn with_file(request: &Request, args: Args, name: &str) -> Result<Work> {
    let path = request.find("files", name)?;
    let mut offering = Offering::new(request, &request.module.name, args)?;
    offering.add_file(name_of(&path)?, &path)?;
    Ok(offering.into())
}

/// A command line's first word without its quotes, and the rest as it is.
fn first_word(line: &str) -> (String, &str) {
    let (mut word, mut quote, mut characters) = (String::new(), None, line.chars());
    while let Some(character) = characters.next() {
        match (quote, character) {
            (None, _) if character.is_whitespace() => break,
            (None, '\'' | '"') => quote = Some(character),
            (None, '\\') => word.extend(characters.next()),
            (Some(open), _) if open == character => quote = None,
            _ => word.push(character),
        }
    }
    (word, characters.as_str())
}
