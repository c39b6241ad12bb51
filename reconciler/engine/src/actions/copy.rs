//! `copy`: offers the host a controller file, so that its content travels only if it differs.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use moorline_project::Diagnostic;
use moorline_protocol::{Offer, OfferKind};
use moorline_template::{Marks, Value};
use moorline_transport::Content;
use sha1::{Digest, Sha1};

use super::{Args, Request, Work};
use crate::fault::{Fault, Result};

pub(super) const MODULE: &str = "ansible.builtin.copy";

pub(super) fn prepare(request: &Request) -> Result<Work> {
    let mut args = request.args()?;
    if let Some(content) = args.take("content") {
        let is_data = matches!(content, Value::List(_) | Value::Map(_));
        let as_json = || {
            request
                .renderer
                .with_vars(crate::map([("content", content.clone())]))
                .evaluate("content | to_json")
        };
        args.set("content", if is_data { as_json()?.to_string() } else { content.to_string() });
    }
    if args.0.contains_key("content") || args.0.get("remote_src").and_then(Value::to_bool) == Some(true) {
        return Ok(Work::Call(request.job(MODULE, args)?));
    }
    let path = request.find("files", &args.require("src")?.to_string())?;
    if path.is_dir() {
        return Err(Fault::failed("Moorline can't copy a folder"));
    }
    let content = request.project().files.read(&path)?;
    request.renderer.mark(if content.was_encrypted { Marks::SECRET } else { Marks::empty() });
    offer(request, args, &path, content.bytes)
}

/// Has the agent write `bytes`, which came from the controller's file `source`.
pub(super) fn offer(request: &Request, args: Args, source: &Path, bytes: Vec<u8>) -> Result<Work> {
    let mode = fs::metadata(source).map_err(|error| Diagnostic::unreadable(source, &error))?.mode() & 0o7777;
    let (sha1, size) = (hex::encode(Sha1::digest(&bytes)), bytes.len() as u64);
    let mut job = request.job(MODULE, args)?;
    let path = source.file_name().unwrap_or_default().to_string_lossy().into_owned();
    job.call.offers.push(Offer { path, kind: OfferKind::File { sha1: sha1.clone(), size }, mode });
    job.contents.insert(sha1, Content::Bytes(bytes.into()));
    Ok(Work::Call(job))
}
