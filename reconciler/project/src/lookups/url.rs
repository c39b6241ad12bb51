//! The `url` lookup.

use std::{fs, path::Path, time::Duration};

use moorline_template::Value;
use ureq::Agent;

use super::{Call, Found, Options, Outcome, failed, from_diagnostic};
use crate::{
    http::{self, HttpOptions},
    yaml::MAX_BYTES,
};

/// The options that a variable `ansible_lookup_url_NAME`, or the same in the environment, sets too.
const AMBIENT: [(&str, &str); 7] = [
    ("ca_path", "ca_path"),
    ("ciphers", "ciphers"),
    ("follow_redirects", "follow_redirects"),
    ("http_agent", "agent"),
    ("timeout", "timeout"),
    ("unix_socket", "unix_socket"),
    ("use_netrc", "use_netrc"),
];
const UNSUPPORTED: [&str; 4] = ["ciphers", "unix_socket", "unredirected_headers", "use_gssapi"];

pub fn url(call: &Call) -> Found {
    let options = options(call)?;
    if let Some(name) = UNSUPPORTED.iter().find(|name| options.get(name).is_some_and(Value::is_truthy)) {
        return Err(failed(format!("its option `{name}` is not supported")));
    }
    call.reach_outside()?;
    let agent = http::agent(&client_options(call, &options)?).map_err(from_diagnostic)?;
    let mut all = Vec::new();
    for url in call.texts()? {
        let text = match url.strip_prefix("file://") {
            Some(path) => call.read_text(Path::new(path))?,
            None => get(&agent, url, headers(call, &options, url)?)
                .map_err(|error| failed(format!("{}: {error}", http::public_url(url))))?,
        };
        if options.flag("split_lines", true)? {
            all.extend(text.lines().map(Value::from));
        } else {
            all.push(text.into());
        }
    }
    Ok(all)
}

fn options(call: &Call) -> Outcome<Options> {
    let mut options = call.options.clone();
    for (name, suffix) in AMBIENT.into_iter().filter(|(name, _)| call.options.get(name).is_none()) {
        let variable = format!("ansible_lookup_url_{suffix}");
        let in_environment =
            || call.config.env.get(&variable.to_uppercase()).map(|text| text.as_str().into());
        options.0.extend(call.variable(&variable)?.or_else(in_environment).map(|value| (name.into(), value)));
    }
    Ok(options)
}

fn client_options(call: &Call, options: &Options) -> Outcome<HttpOptions> {
    let seconds = |text: String| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let timeout = options.text("timeout").map_or(Some(HttpOptions::default().timeout), seconds);
    Ok(HttpOptions {
        validate_certs: options.flag("validate_certs", true)?,
        ca_path: options.text("ca_path").map(|name| call.config.resolve(&name)),
        timeout: timeout.ok_or_else(|| failed("`timeout` must be a number of seconds"))?,
        use_proxy: options.flag("use_proxy", true)?,
        follow_redirects: !matches!(
            options.text("follow_redirects").as_deref(),
            Some("none" | "no" | "False")
        ),
    })
}

fn headers(call: &Call, options: &Options, url: &str) -> Outcome<Vec<(String, String)>> {
    let mut headers: Vec<_> = match options.get("headers") {
        None => Vec::new(),
        Some(Value::Map(given)) => {
            given.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
        }
        Some(_) => return Err(failed("`headers` must be a dict")),
    };
    let login = match options.text("username") {
        Some(user) => Some((user, options.text("password").unwrap_or_default())),
        None if options.flag("use_netrc", true)? => netrc_login(call, url),
        None => None,
    };
    for (name, value) in [
        ("User-Agent", options.text("http_agent")),
        ("Cache-Control", options.flag("force", false)?.then(|| "no-cache".to_owned())),
        ("Authorization", login.map(|(user, password)| http::basic_authorization(&user, &password))),
    ] {
        if !headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name)) {
            headers.extend(value.map(|value| (name.to_owned(), value)));
        }
    }
    Ok(headers)
}

fn netrc_login(call: &Call, url: &str) -> Option<(String, String)> {
    let uri: ureq::http::Uri = url.parse().ok()?;
    let file = call.config.resolve(call.config.env.get("NETRC").map_or("~/.netrc", String::as_str));
    let text = fs::read_to_string(file).ok()?;
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    let own = words.windows(2).position(|pair| pair[0] == "machine" && Some(pair[1]) == uri.host());
    let start =
        own.map(|at| at + 2).or_else(|| Some(words.iter().position(|&word| word == "default")? + 1))?;
    let fields = words[start..].chunks_exact(2).take_while(|pair| !matches!(pair[0], "machine" | "default"));
    let field = |name| {
        fields.clone().find(|pair| pair[0] == name).map(|pair| crate::args::unquote(pair[1]).to_owned())
    };
    field("login").zip(field("password"))
}

fn get(agent: &Agent, url: &str, headers: Vec<(String, String)>) -> Result<String, ureq::Error> {
    let request =
        headers.into_iter().fold(agent.get(url), |request, (name, value)| request.header(name, value));
    let mut response = request.call()?;
    if response.status().is_redirection() {
        return Err(ureq::Error::StatusCode(response.status().as_u16()));
    }
    response.body_mut().with_config().limit(MAX_BYTES as u64).lossy_utf8(true).read_to_string()
}
