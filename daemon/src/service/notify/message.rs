//! A piece of news in a receiver's format.

use anyhow::{Context, Error, Result};
use hmac::{Hmac, KeyInit, Mac};
use moorline_rollout::some_of;
use serde_json::{Value, json};
use sha2::Sha256;

use super::delivery::Letter;
use super::news::{Change, News};
use crate::config::notify::{Destination, Format, Receiver, Topic, WebAddress};
use crate::config::read_secret;

const REASONS_IN_CHAT: usize = 5;
const REASON_CHARS_IN_CHAT: usize = 300;
const REASONS_IN_JSON: usize = 100;

pub(super) fn letter(
    receiver: &Receiver,
    news: &News,
    environment: &str,
    link: Option<&str>,
) -> Result<Letter> {
    let url = match &receiver.destination {
        Destination::Url(url) => url.clone(),
        Destination::InFile(file) => {
            let address = read_secret(file)?.parse::<WebAddress>().map_err(Error::msg);
            address.with_context(|| file.display().to_string())?.0
        }
    };
    let body = match receiver.format {
        Format::Json => as_json(news, environment, link),
        Format::Slack => json!({"text": as_chat(news, environment, link)}),
    };
    let (body, mut headers) = (body.to_string(), Vec::new());
    if let Some(file) = &receiver.secret_file {
        let mac = Hmac::<Sha256>::new_from_slice(read_secret(file)?.as_bytes())?.chain_update(&body);
        headers.push((
            "X-Moorline-Signature-256",
            format!("sha256={}", hex::encode(mac.finalize().into_bytes())),
        ));
    }
    Ok(Letter { url, headers, body, hopeless: &[] })
}

fn as_json(news: &News, environment: &str, link: Option<&str>) -> Value {
    let reasons = news.reasons.iter().take(REASONS_IN_JSON);
    let mut hosts = Vec::from_iter(news.reasons.values().flatten());
    hosts.sort();
    json!({
        "environment": environment,
        "topic": news.topic,
        "state": news.change,
        "summary": summary(news),
        "revision": news.revision,
        "hosts": hosts,
        "reasons": Vec::from_iter(reasons.map(|(reason, hosts)| json!({"reason": reason, "hosts": hosts}))),
        "url": link,
        "at": jiff::Timestamp::now(),
    })
}

/// Whatever comes from a repository or a host goes in a block of code, where it can neither link nor mention.
fn as_chat(news: &News, environment: &str, link: Option<&str>) -> String {
    let sign = match (news.change, news.topic) {
        (Change::Cleared, _) | (_, Topic::Converged | Topic::Healed) => "✅",
        (_, Topic::Approval | Topic::Paused | Topic::RolledBack | Topic::Drifted | Topic::Stuck) => "🟡",
        _ => "🔴",
    };
    let name = link.map_or(environment.to_owned(), |link| format!("<{link}|{environment}>"));
    let mut lines: Vec<_> = (news.reasons.iter().take(REASONS_IN_CHAT))
        .map(|(reason, hosts)| {
            let reason: String = reason.chars().take(REASON_CHARS_IN_CHAT).collect();
            inert(&if hosts.is_empty() { reason } else { format!("{}: {reason}", some_of(hosts)) })
        })
        .collect();
    let left_out = news.reasons.len() - lines.len();
    lines.extend((left_out > 0).then(|| format!("and {left_out} more")));
    let block = if lines.is_empty() { String::new() } else { format!("\n```\n{}\n```", lines.join("\n")) };
    format!("{sign} {name}: {}{block}", summary(news))
}

fn inert(text: &str) -> String {
    let escape = |c: char| match c {
        '&' => "&amp;".to_owned(),
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '`' => "'".to_owned(),
        '@' => "@\u{200b}".to_owned(),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}

/// It holds no text from outside.
fn summary(news: &News) -> String {
    let revision = news.revision.as_ref().map(ToString::to_string).unwrap_or_default();
    let hosts = match news.reasons.values().map(Vec::len).sum::<usize>() {
        1 => "1 host".to_owned(),
        count => format!("{count} hosts"),
    };
    let (firing, cleared) = match news.topic {
        Topic::Fault => ("the environment has stopped".into(), "the environment works again"),
        Topic::Config => ("moorline.yml is not in use".into(), "moorline.yml is in use again"),
        Topic::Git => ("the repository can't be fetched".into(), "the repository can be fetched again"),
        Topic::Refused => ("the newest commit is refused".into(), "no commit is refused any more"),
        Topic::Halted => (format!("the rollout is halted, as {hosts} failed"), "the halt has cleared"),
        Topic::Failed => (format!("{hosts} failed"), "the failures have cleared"),
        Topic::Unreachable => (format!("{hosts} can't be reached"), "unreachable hosts have cleared"),
        Topic::Flapping => (format!("something keeps undoing heals on {hosts}"), "the flapping has cleared"),
        Topic::Drifted => (format!("drift on {hosts} is not being healed"), "the drift has cleared"),
        Topic::Stuck => (format!("{revision} is not being applied to {hosts}"), "stuck hosts have cleared"),
        Topic::Approval => {
            (format!("a plan for {revision} waits for approval"), "nothing waits for approval")
        }
        Topic::Paused => ("the environment is paused".into(), "the pause has ended"),
        Topic::Healed => return format!("drift was healed on {hosts}"),
        Topic::RolledBack => return format!("rolling back to {revision}"),
        Topic::Converged => return format!("converged on {revision}"),
    };
    if news.change == Change::Cleared { cleared.to_owned() } else { firing }
}
