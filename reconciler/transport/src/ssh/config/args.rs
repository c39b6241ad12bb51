//! Reads `ssh` command-line flags as the options that they stand for.

use super::options::{Directive, Origin};

#[derive(Debug, Default)]
pub(super) struct Args {
    pub directives: Vec<Directive>,
    /// From `-F`.
    pub config_file: Option<String>,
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

pub(super) fn parse(texts: &[String]) -> Result<Args, String> {
    let mut args = Args::default();
    for text in texts {
        let mut words = shlex::split(text).ok_or("the SSH arguments have an unclosed quote")?.into_iter();
        while let Some(word) = words.next() {
            let flags = word.strip_prefix('-').filter(|flags| !flags.is_empty());
            let flags = flags.ok_or_else(|| format!("`{word}` in the SSH arguments is not a flag"))?;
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
            ('F', _) => return value.map(|file| self.config_file = Some(file)),
            (_, Some((_, keyword))) => format!("{keyword} {}", value?),
            _ if IDLE_WITH_VALUE.contains(flag) => return value.map(drop),
            _ => return Err(format!("the SSH flag -{flag} is not supported")),
        };
        self.directives.extend(Directive::parse(&line, Origin::Arguments));
        Ok(())
    }
}
