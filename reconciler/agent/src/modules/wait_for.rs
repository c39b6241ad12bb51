//! `wait_for`: a port, a file, some text in either, or just time.

use std::io::Read;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use moorline_protocol::Fields;
use moorline_pyregex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::args::Pattern;
use crate::{Failure, Host, HostPath, Listing, Module, Plan, Reach, Result, fail, net, register};

register!(Listing::of::<WaitFor>("ansible.builtin.wait_for", &[]).reaching(Reach::Always));

/// The most that is read of what a port sends.
const LONGEST_GREETING: usize = 1 << 20;

#[derive(Deserialize)]
pub struct WaitFor {
    host: Option<String>,
    port: Option<u16>,
    path: Option<HostPath>,
    #[serde(default)]
    state: State,
    search_regex: Option<String>,
    timeout: Option<u64>,
    connect_timeout: Option<u64>,
    #[serde(default)]
    delay: u64,
    sleep: Option<u64>,
    active_connection_states: Option<Vec<TcpState>>,
    #[serde(default)]
    exclude_hosts: Vec<String>,
    msg: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    #[default]
    Started,
    Present,
    Stopped,
    Absent,
    Drained,
}

/// With the kernel's numbers.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum TcpState {
    Established = 1,
    SynSent,
    SynRecv,
    FinWait1,
    FinWait2,
    TimeWait,
}

/// The groups that `search_regex` matched.
#[derive(Default)]
struct Groups {
    numbered: Vec<Value>,
    named: Fields,
}

impl Module for WaitFor {
    fn plan(self, _: &Host) -> Result<Plan> {
        match (self.state, &self.path, self.port) {
            (_, Some(_), Some(_)) => fail!("give `port` or `path`, not both"),
            (State::Stopped | State::Drained, Some(_), _) => {
                fail!("that `state` needs a `port`, not a `path`")
            }
            (State::Drained, None, None) => fail!("`state: drained` needs a `port`"),
            (state, ..) if state != State::Drained && !self.exclude_hosts.is_empty() => {
                fail!("`exclude_hosts` needs `state: drained`")
            }
            _ => {}
        }
        let pattern = self.search_regex.as_deref().map(Pattern::multiline).transpose()?;
        Ok(Plan::new().unpredictable().then(move |host, _| self.wait(host, pattern.as_ref())))
    }
}

impl WaitFor {
    fn wait(&self, host: &Host, pattern: Option<&Regex>) -> Result<Plan> {
        let (start, timeout) = (Instant::now(), Duration::from_secs(self.timeout.unwrap_or(300)));
        let left = || timeout.saturating_sub(start.elapsed());
        host.sleep(Duration::from_secs(self.delay))?;
        let groups = loop {
            if self.path.is_none() && self.port.is_none() {
                break host.sleep(timeout).map(|()| Groups::default())?;
            }
            if let Some(groups) = self.look(host, pattern, left())? {
                break groups;
            }
            if left().is_zero() {
                let place = self.path.as_ref().map(ToString::to_string);
                let place =
                    place.unwrap_or_else(|| format!("{}:{}", self.host(), self.port.unwrap_or_default()));
                let message = format!("Timeout when waiting for {place} to be {}", self.state_name());
                let failure = Failure::new(self.msg.clone().unwrap_or(message));
                return Err(failure.with("elapsed", start.elapsed().as_secs()));
            }
            // Most waits are for a service that has just been started, so the first looks come sooner.
            let eager = (start.elapsed() / 4).clamp(Duration::from_millis(20), Duration::from_secs(1));
            host.sleep(self.sleep.map_or(eager, Duration::from_secs).min(left()))?;
        };
        Ok(Plan::new()
            .with("state", self.state_name())
            .with("port", self.port)
            .with("path", self.path.as_ref())
            .with("search_regex", self.search_regex.clone())
            .with("match_groups", groups.numbered)
            .with("match_groupdict", groups.named)
            .with("elapsed", start.elapsed().as_secs()))
    }

    fn host(&self) -> &str {
        self.host.as_deref().unwrap_or("127.0.0.1")
    }

    fn state_name(&self) -> String {
        format!("{:?}", self.state).to_lowercase()
    }

    /// `Some` once the wait is over.
    fn look(&self, host: &Host, pattern: Option<&Regex>, left: Duration) -> Result<Option<Groups>> {
        let left = left.max(Duration::from_secs(1));
        let patience = Duration::from_secs(self.connect_timeout.unwrap_or(5).max(1)).min(left);
        if self.state == State::Drained {
            return Ok(self.is_drained(host, patience)?.then(Groups::default));
        }
        let found = match (&self.path, pattern) {
            (Some(path), Some(pattern)) if path.is_file() => {
                search(pattern, &host.read(path)?.unwrap_or_default())?
            }
            (Some(path), None) => host.stat(path)?.map(|_| Groups::default()),
            (Some(_), Some(_)) => None,
            (None, _) => match (self.connect(host, patience), pattern) {
                (Some(stream), Some(pattern)) if self.wants_presence() => listen(stream, pattern, left)?,
                (stream, _) => stream.map(|_| Groups::default()),
            },
        };
        Ok(if self.wants_presence() { found } else { found.is_none().then(Groups::default) })
    }

    fn wants_presence(&self) -> bool {
        matches!(self.state, State::Started | State::Present)
    }

    /// A name that does not resolve yet counts as a closed port.
    fn connect(&self, host: &Host, patience: Duration) -> Option<TcpStream> {
        let addresses = net::addresses(host, self.host(), patience).ok()?.into_iter();
        let mut places = addresses.filter_map(|address| Some(SocketAddr::new(address, self.port?)));
        places.find_map(|place| TcpStream::connect_timeout(&place, patience).ok())
    }

    fn is_drained(&self, host: &Host, patience: Duration) -> Result<bool> {
        let own = net::addresses(host, self.host(), patience)?;
        let mut excluded = Vec::new();
        for name in &self.exclude_hosts {
            excluded.extend(net::addresses(host, name, patience)?);
        }
        let is_active = |state: u8| match &self.active_connection_states {
            Some(states) => states.iter().any(|active| *active as u8 == state),
            None => state <= TcpState::TimeWait as u8,
        };
        let mut table = host.read_text("/proc/net/tcp")?.unwrap_or_default();
        table.extend(host.read_text("/proc/net/tcp6")?);
        Ok(!table.lines().filter_map(connection).any(|(local, remote, state)| {
            Some(local.port()) == self.port
                && is_active(state)
                && own.iter().any(|own| own.is_unspecified() || *own == local.ip())
                && !excluded.contains(&remote.ip())
        }))
    }
}

fn search(pattern: &Regex, bytes: &[u8]) -> Result<Option<Groups>> {
    let text = String::from_utf8_lossy(bytes);
    let Some(found) = pattern.search(&text)? else { return Ok(None) };
    let names = pattern.as_str().split("(?P<").skip(1).filter_map(|rest| Some(rest.split_once('>')?.0));
    let named =
        names.filter_map(|name| Some((name.to_owned(), found.group(pattern.group_number(name)?).into())));
    let numbered = (1..=pattern.group_count()).map(|number| found.group(number).into());
    Ok(Some(Groups { numbered: numbered.collect(), named: named.collect() }))
}

fn listen(mut stream: TcpStream, pattern: &Regex, patience: Duration) -> Result<Option<Groups>> {
    let (start, mut heard, mut buffer) = (Instant::now(), Vec::new(), [0; 1 << 14]);
    while heard.len() < LONGEST_GREETING
        && stream.set_read_timeout(Some(patience.saturating_sub(start.elapsed()))).is_ok()
        && let Ok(count @ 1..) = stream.read(&mut buffer)
    {
        heard.extend_from_slice(&buffer[..count]);
        if search(pattern, &heard)?.is_some() {
            // Ansible returns groups only for a file.
            return Ok(Some(Groups::default()));
        }
    }
    Ok(None)
}

/// The two ends and the state, from a line of /proc/net/tcp.
fn connection(line: &str) -> Option<(SocketAddr, SocketAddr, u8)> {
    let end = |text: &str| {
        let (address, port) = text.split_once(':')?;
        let words = hex::decode(address).ok()?;
        let words = words.as_chunks().0.iter().flat_map(|word| u32::from_be_bytes(*word).to_ne_bytes());
        let bytes: Vec<_> = words.collect();
        let address: IpAddr = match <[u8; 4]>::try_from(&bytes[..]) {
            Ok(short) => Ipv4Addr::from(short).into(),
            Err(_) => Ipv6Addr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical(),
        };
        Some(SocketAddr::new(address, u16::from_str_radix(port, 16).ok()?))
    };
    let mut columns = line.split_whitespace().skip(1);
    Some((end(columns.next()?)?, end(columns.next()?)?, u8::from_str_radix(columns.next()?, 16).ok()?))
}
