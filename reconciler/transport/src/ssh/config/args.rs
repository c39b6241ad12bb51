//! Reads `ssh` command-line flags as the options that they stand for.

use super::options::{Directive, Origin};

#[derive(Debug, Default)]
pub(super) struct Args {
    pub directives: Vec<Directive>,
    /// From `-F`.
    pub config_file: Option<String>,
    /// From `-W`.
    pub forward: Option<String>,
    pub operands: Vec<String>,
}

const WITH_VALUE: [(char, &str); 11] = [
    ('B', "BindInterface"),
    ('b', "BindAddress"),
    ('c', "Ciphers"),
    ('D', "DynamicForward"),
    ('I', "PKCS11Provider"),
    ('J', "ProxyJump"),
    ('L', "LocalForward"),
    ('l', "User"),
    ('m', "MACs"),
    ('p', "Port"),
    ('R', "RemoteForward"),
];

const SWITCHES: [(char, &str); 9] = [
    ('4', "AddressFamily inet"),
    ('6', "AddressFamily inet6"),
    ('A', "ForwardAgent yes"),
    ('a', "ForwardAgent no"),
    ('K', "GSSAPIAuthentication yes"),
    ('T', "RequestTTY no"),
    ('t', "RequestTTY yes"),
    ('X', "ForwardX11 yes"),
    ('Y', "ForwardX11 yes"),
];

/// They tune the `ssh` program's logging, sharing and compression, and change nothing on a host.
const IDLE_SWITCHES: &str = "2CMkqvxy";
const IDLE_WITH_VALUE: &str = "ESe";

/// Flags that are to be added to those of a login.
pub(super) fn parse(texts: &[String]) -> Result<Args, String> {
    let args = parse_command(texts)?;
    match (args.operands.first(), &args.forward) {
        (Some(word), _) => Err(format!("`{word}` in the SSH arguments is not a flag")),
        (_, Some(_)) => Err("the SSH flag -W is not supported".to_owned()),
        _ => Ok(args),
    }
}

/// All that may follow `ssh`.
pub(super) fn parse_command(texts: &[String]) -> Result<Args, String> {
    let mut args = Args::default();
    for text in texts {
        let mut words = shlex::split(text).ok_or("the SSH arguments have an unclosed quote")?.into_iter();
        while let Some(word) = words.next() {
            let Some(flags) = word.strip_prefix('-').filter(|flags| !flags.is_empty()) else {
                args.operands.push(word);
                continue;
            };
            for (at, flag) in flags.char_indices() {
                if let Some((_, line)) = SWITCHES.iter().find(|&&(letter, _)| letter == flag) {
                    args.directives.extend(Directive::parse(line, Origin::Arguments));
                } else if !IDLE_SWITCHES.contains(flag) {
                    let attached = Some(&flags[at + flag.len_utf8()..]).filter(|rest| !rest.is_empty());
                    args.add(flag, attached.map(str::to_owned).or_else(|| words.next()))?;
                    break;
                }
            }
        }
    }
    Ok(args)
}

impl Args {
    fn add(&mut self, flag: char, value: Option<String>) -> Result<(), String> {
        let value = value.ok_or_else(|| format!("the SSH flag -{flag} needs a value"));
        let line = match (flag, WITH_VALUE.iter().find(|&&(letter, _)| letter == flag)) {
            ('o', _) => value?,
            ('i', _) => format!("IdentityFile \"{}\"", value?),
            ('W', _) => return value.map(|to| self.forward = Some(to)),
            ('F', _) => return value.map(|file| self.config_file = Some(file)),
            (_, Some((_, keyword))) => format!("{keyword} {}", value?),
            _ if IDLE_WITH_VALUE.contains(flag) => return value.map(drop),
            _ => return Err(format!("the SSH flag -{flag} is not supported")),
        };
        self.directives.extend(Directive::parse(&line, Origin::Arguments));
        Ok(())
    }
}
