//! `uri`: one HTTP request.

use std::path::PathBuf;
use std::time::Instant;

use moorline_protocol::{Effect, Fields};
use serde::Deserialize;
use serde_json::Value;

use crate::files::{self, FileOptions};
use crate::net::body::{self, BodyFormat};
use crate::net::{Redirects, Request, Response, Url, WebOptions};
use crate::{
    Change, Content, Encoding, Failure, FileWrite, Host, HostPath, Listing, Module, Operation, Plan, Reach,
    Result, fail, register,
};

register!(Listing::of::<Uri>("ansible.builtin.uri", &[]).reaching(Reach::Always));

/// A header of one of these names would pass for a part of the task's outcome.
const RESERVED: [&str; 9] =
    ["changed", "failed", "skipped", "unreachable", "rc", "path", "dest", "json", "results"];

#[derive(Deserialize)]
pub struct Uri {
    url: String,
    method: Option<String>,
    body: Option<Value>,
    #[serde(default)]
    body_format: BodyFormat,
    src: Option<HostPath>,
    #[serde(default)]
    remote_src: bool,
    dest: Option<HostPath>,
    #[serde(default)]
    return_content: bool,
    status_code: Option<Vec<i32>>,
    #[serde(default)]
    follow_redirects: Redirects,
    creates: Option<HostPath>,
    removes: Option<HostPath>,
    ca_path: Option<HostPath>,
    unix_socket: Option<HostPath>,
    #[serde(rename = "..web")]
    web: WebOptions,
    #[serde(rename = "..")]
    file: FileOptions,
}

impl Module for Uri {
    fn plan(self, _: &Host) -> Result<Plan> {
        if self.body.is_some() && self.src.is_some() {
            fail!("give `body` or `src`, not both");
        }
        if let Some(path) = self.creates.as_ref().filter(|path| path.exists()) {
            return Ok(Plan::new().with("stdout", format!("skipped, since '{path}' exists")));
        }
        if let Some(path) = self.removes.as_ref().filter(|path| !path.exists()) {
            return Ok(Plan::new().with("stdout", format!("skipped, since '{path}' does not exist")));
        }
        // Even a GET may set something off, so a preview sends none.
        let plan = Plan::new().unpredictable().foretelling(Some(Effect::Unreported));
        Ok(plan.then(|_, _| Ok(Plan::reading_offers(move |host| self.exchange(host)))))
    }
}

impl Uri {
    fn exchange(&self, host: &Host) -> Result<Plan> {
        let (start, request) = (Instant::now(), self.request(host)?);
        let asked = request.url.to_string();
        let mut plan = Plan::new();
        plan.push(Change::from(Operation::Implied).effect(Effect::Unreported));
        let wanted = self.status_code.clone().unwrap_or_else(|| vec![200]);
        let answered = request.send(host).and_then(|mut response| {
            plan.fields = describe(&response);
            let status = i32::from(response.status);
            self.take_body(host, &mut plan, &mut response, wanted.contains(&status))?;
            Ok((status, response.summary(), response.url.to_string()))
        });
        let (status, message, url) = answered.unwrap_or_else(|failure| (-1, failure.message, asked.clone()));
        if self.return_content {
            plan.fields.entry("content").or_insert("".into());
        }
        plan = plan.with("redirected", url != asked).with("url", url).with("status", status);
        plan = plan.with("elapsed", start.elapsed().as_secs()).with("msg", &*message);
        if !wanted.contains(&status) {
            let message = format!("Status code was {status} and not {wanted:?}: {message}");
            return Err(Failure { fields: plan.fields.into(), ..Failure::new(message) });
        }
        Ok(plan)
    }

    fn request(&self, host: &Host) -> Result<Request> {
        let mut request = Request::get(Url::parse(&self.url)?, self.web.clone());
        request.method = self.method.as_deref().unwrap_or("GET").to_uppercase();
        request.redirects = self.follow_redirects;
        request.ca_path = self.ca_path.as_deref().map(PathBuf::from);
        request.unix_socket = self.unix_socket.as_deref().map(PathBuf::from);
        request.options.timeout.get_or_insert(30);
        let file = |name: &str| match host.offers().iter().find(|offer| offer.path == offer_name(name)) {
            Some(offer) => host.staged(offer),
            None if self.remote_src => Ok(host.path(name)),
            None => fail!("the controller did not send {name}"),
        };
        let mut content_type = self.body_format.content_type().to_owned();
        request.body = match (&self.src, &self.body, host.offers().first()) {
            (Some(_), _, Some(offer)) => Some(Content::File(host.staged(offer)?)),
            (Some(path), ..) => Some(Content::File(path.to_path_buf())),
            (None, Some(value), _) => Some(body::encode(self.body_format, value, &file, &mut content_type)?),
            (None, None, _) => None,
        };
        if request.body.is_some() || self.body_format != BodyFormat::Raw {
            request.default_headers.push(("content-type", content_type));
        }
        let present = self.dest.as_ref().map(|dest| host.stat(dest)).transpose()?.flatten();
        request.unless_older_than(present.as_ref().filter(|found| found.is_file()));
        Ok(request)
    }

    fn take_body(&self, host: &Host, plan: &mut Plan, response: &mut Response, expected: bool) -> Result<()> {
        let kind = response.header("content-type").unwrap_or_default().to_lowercase();
        let kind = kind.split([';', ',']).next().unwrap_or_default().trim();
        let is_json = kind.ends_with("/json") || kind.ends_with("+json") || kind.ends_with("/javascript");
        let is_error = response.status >= 300;
        let dest = self.dest.as_ref().filter(|_| expected);
        let path =
            dest.map(|dest| if dest.is_dir() { dest.join(response.file_name()) } else { dest.to_path_buf() });
        let mut content = None;
        if self.return_content || is_json || is_error {
            let bytes = response.bytes()?;
            let charset =
                response.parameter("content-type", "charset").and_then(|name| Encoding::try_from(name).ok());
            let text = charset
                .and_then(|it| it.decode(&bytes))
                .unwrap_or_else(|| String::from_utf8_lossy(&bytes).into());
            let json =
                is_json.then(|| serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()).flatten();
            plan.fields.extend(json.map(|json| ("json".to_owned(), json)));
            for (name, _) in [("content", self.return_content), ("body", is_error)].iter().filter(|it| it.1) {
                plan.set(name, &*text);
            }
            content = Some(Content::Bytes(bytes));
        }
        let Some(path) = path else { return Ok(()) };
        plan.set("path", files::text(&path));
        if response.status == 304 {
            return Ok(());
        }
        let draft = host.scratch()?.join(".answer");
        let content = content.map_or_else(|| response.save(&draft).map(|()| Content::File(draft)), Ok)?;
        let (attributes, unsafe_writes) = (self.file.resolve(host)?, self.file.unsafe_writes);
        // Ansible counts every answer that it saves as a change.
        plan.push(Change::from(Operation::Implied).effect(Effect::Action));
        let write = FileWrite { attributes, unsafe_writes, conceal: true, ..FileWrite::new(path, content) };
        plan.ensure_file(host, write).map(drop)
    }
}

/// Files of one name from different directories must stay apart, so an offer is named by a digest.
fn offer_name(file: &str) -> String {
    moorline_protocol::sha1_hex(file.as_bytes())
}

/// The headers and the cookies.
fn describe(response: &Response) -> Fields {
    let mut fields = Fields::new();
    for header in response.headers.keys() {
        let name = header.as_str().replace('-', "_");
        if !RESERVED.contains(&name.as_str()) && !name.starts_with("ansible_") {
            fields.insert(name, response.header(header.as_str()).into());
        }
    }
    if let Some(next) = response.header("location").and_then(|location| response.url.join(&location).ok()) {
        fields.insert("location".to_owned(), next.to_string().into());
    }
    let cookies: Fields =
        response.cookies.iter().map(|it| (it.name.clone(), it.value.as_str().into())).collect();
    let pairs: Vec<_> = cookies
        .iter()
        .map(|(name, value)| format!("{name}={}", value.as_str().unwrap_or_default()))
        .collect();
    fields.insert("cookies_string".to_owned(), pairs.join("; ").into());
    fields.insert("cookies".to_owned(), cookies.into());
    fields
}
