//! `template`: renders a file on the controller, and copies the result.

use moorline_protocol::Encoding;
use moorline_template::{FileOptions, Marks, Syntax};

use super::{
    Args, Request, Work, copy,
    offers::{Offering, metadata, name_of},
};
use crate::fault::{Fault, Result};

pub(super) fn prepare(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let name = args.require("src")?.to_string();
    let path = request.find("templates", &name)?;
    let encoding = args
        .take_text("output_encoding")
        .filter(|name| !name.is_empty())
        .map(Encoding::try_from)
        .transpose()
        .map_err(Fault::failed)?;
    request.renderer.mark(request.project().files.admit(&path)?);
    let file = request.project().files.read(&path)?;
    request.renderer.mark(if file.was_encrypted { Marks::SECRET } else { Marks::empty() });
    let source = file.text(&path)?;
    request.note_source(source);
    let options = FileOptions {
        syntax: take_syntax(&mut args)?,
        search_path: request.search_path(),
        destination: args.0.get("dest").map(|dest| dest.to_string().into()),
        ansible_managed: request.project().config.ansible_managed.clone(),
        name,
    };
    let text = request.renderer.render_file(&path, source, &options)?.to_string();
    let encoding = encoding.unwrap_or_default();
    let unwritable = || Fault::failed(format!("the text has a character that {} lacks", encoding.name()));
    let mut offering = Offering::new(request, copy::MODULE, args)?;
    offering.add_bytes(name_of(&path)?, encoding.encode(text).ok_or_else(unwritable)?, &metadata(&path)?);
    Ok(offering.into())
}

fn take_syntax(args: &mut Args) -> Result<Syntax> {
    let mut syntax = Syntax::default();
    let markers = [
        ("block_start_string", &mut syntax.block_start_string),
        ("block_end_string", &mut syntax.block_end_string),
        ("variable_start_string", &mut syntax.variable_start_string),
        ("variable_end_string", &mut syntax.variable_end_string),
        ("comment_start_string", &mut syntax.comment_start_string),
        ("comment_end_string", &mut syntax.comment_end_string),
    ];
    for (name, marker) in markers {
        if let Some(given) = args.take_text(name) {
            *marker = given;
        }
    }
    for (name, flag) in
        [("trim_blocks", &mut syntax.trim_blocks), ("lstrip_blocks", &mut syntax.lstrip_blocks)]
    {
        *flag = args.take_flag(name)?.unwrap_or(*flag);
    }
    if let Some(given) = args.take_text("newline_sequence") {
        syntax.newline_sequence = given.replace(r"\r", "\r").replace(r"\n", "\n");
        if !matches!(syntax.newline_sequence.as_str(), "\n" | "\r" | "\r\n") {
            return Err(Fault::failed(r"`newline_sequence` must be \n, \r or \r\n"));
        }
    }
    Ok(syntax)
}
