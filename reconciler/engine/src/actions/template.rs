//! `template`: renders a file on the controller, and copies the result.

use moorline_template::{FileOptions, Marks, Value};

use super::{Request, Work, copy};
use crate::fault::Result;

pub(super) fn prepare(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    let path = request.find("templates", &args.require("src")?.to_string())?;
    let file = request.project().files.read(&path)?;
    request.renderer.mark(if file.was_encrypted { Marks::SECRET } else { Marks::empty() });
    let source = file.text(&path)?;
    request.note_source(source);
    let options = FileOptions {
        search_path: request.search_path(),
        destination: args.0.get("dest").map(|dest| dest.to_string().into()),
        ansible_managed: request
            .project()
            .config
            .ansible_managed
            .as_deref()
            .map(|text| Value::trusted(text, None)),
        ..FileOptions::default()
    };
    let text = request.renderer.render_file(&path, source, &options)?.to_string();
    copy::offer(request, args, &path, text.into_bytes())
}
