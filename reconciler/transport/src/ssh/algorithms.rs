//! Which algorithms are offered to a server, and in what order.

use russh::keys::Algorithm;
use russh::{Preferred, cipher, kex, mac};

use super::config::AlgorithmLists;
use crate::pattern;

/// The names that are offered by default, and those that have to be asked for.
struct Menu {
    option: &'static str,
    default: &'static str,
    legacy: &'static str,
}

const KEX: Menu = Menu {
    option: "KexAlgorithms",
    default: "mlkem768x25519-sha256,curve25519-sha256,curve25519-sha256@libssh.org,ecdh-sha2-nistp256,\
        ecdh-sha2-nistp384,ecdh-sha2-nistp521,diffie-hellman-group-exchange-sha256,\
        diffie-hellman-group16-sha512,diffie-hellman-group18-sha512,diffie-hellman-group14-sha256",
    legacy: "diffie-hellman-group14-sha1,diffie-hellman-group-exchange-sha1,diffie-hellman-group1-sha1",
};
/// AES-GCM leads because both ends have instructions for it.
const CIPHERS: Menu = Menu {
    option: "Ciphers",
    default: "aes256-gcm@openssh.com,aes128-gcm@openssh.com,chacha20-poly1305@openssh.com,aes256-ctr,aes192-ctr,\
        aes128-ctr",
    legacy: "aes256-cbc,aes192-cbc,aes128-cbc",
};
const MACS: Menu = Menu {
    option: "MACs",
    default: "hmac-sha2-256-etm@openssh.com,hmac-sha2-512-etm@openssh.com,hmac-sha2-256,hmac-sha2-512",
    legacy: "hmac-sha1-etm@openssh.com,hmac-sha1",
};
const HOST_KEYS: Menu = Menu {
    option: "HostKeyAlgorithms",
    default: "ssh-ed25519-cert-v01@openssh.com,ecdsa-sha2-nistp256-cert-v01@openssh.com,\
        ecdsa-sha2-nistp384-cert-v01@openssh.com,ecdsa-sha2-nistp521-cert-v01@openssh.com,\
        rsa-sha2-512-cert-v01@openssh.com,rsa-sha2-256-cert-v01@openssh.com,ssh-ed25519,ecdsa-sha2-nistp256,\
        ecdsa-sha2-nistp384,ecdsa-sha2-nistp521,sk-ssh-ed25519@openssh.com,sk-ecdsa-sha2-nistp256@openssh.com,\
        sk-ssh-ed25519-cert-v01@openssh.com,sk-ecdsa-sha2-nistp256-cert-v01@openssh.com,rsa-sha2-512,rsa-sha2-256",
    legacy: "ssh-rsa-cert-v01@openssh.com,ssh-rsa",
};
const USER_KEYS: Menu = Menu { option: "PubkeyAcceptedAlgorithms", ..HOST_KEYS };
const CERTIFICATE: &str = "-cert-v01";

impl Menu {
    /// Names that we don't have are passed over, as a server passes over those that it lacks.
    fn choose(&self, list: Option<&str>) -> Result<Vec<&'static str>, String> {
        let default = self.default.split(',');
        let Some(list) = list else { return Ok(default.collect()) };
        let patterns = list.trim_start_matches(['+', '-', '^']).split(',');
        let known = default.clone().chain(self.legacy.split(','));
        let named: Vec<_> =
            patterns.flat_map(|it| known.clone().filter(move |name| pattern::matches(it, name))).collect();
        let others = default.filter(|name| !named.contains(name));
        let chosen: Vec<_> = match list.chars().next() {
            Some('+') => others.chain(named.iter().copied()).collect(),
            Some('-') => others.collect(),
            Some('^') => named.iter().copied().chain(others).collect(),
            _ => named,
        };
        if chosen.is_empty() {
            return Err(format!(
                "the SSH option {} leaves none of the supported {}",
                self.option, self.default
            ));
        }
        Ok(chosen)
    }
}

/// `on_record` and `has_authority` say what known_hosts can check.
pub(super) fn preferred(
    lists: &AlgorithmLists,
    on_record: &[Algorithm],
    has_authority: bool,
) -> Result<Preferred, String> {
    let extensions = [kex::EXTENSION_SUPPORT_AS_CLIENT, kex::EXTENSION_OPENSSH_STRICT_KEX_AS_CLIENT];
    let kex = KEX.choose(lists.kex.as_deref())?.into_iter().flat_map(kex::Name::try_from).chain(extensions);
    let names = HOST_KEYS.choose(lists.host_keys.as_deref())?;
    let of_kind = |is_certificate: bool| {
        let names = names.iter().filter(|name| name.contains(CERTIFICATE) == is_certificate);
        let names = names.filter(|name| !name.starts_with("sk-"));
        names
            .flat_map(|name| Algorithm::new(name.split(CERTIFICATE).next().unwrap_or(name)))
            .collect::<Vec<_>>()
    };
    let mut keys = of_kind(false);
    let is_rsa = |algorithm: &Algorithm| matches!(algorithm, Algorithm::Rsa { .. });
    keys.sort_by_key(|offered| {
        !on_record.iter().any(|known| known == offered || is_rsa(known) && is_rsa(offered))
    });
    Ok(Preferred {
        kex: kex.collect(),
        host_key_certificates: if has_authority || keys.is_empty() { of_kind(true) } else { vec![] }.into(),
        key: keys.into(),
        cipher: CIPHERS
            .choose(lists.ciphers.as_deref())?
            .into_iter()
            .flat_map(cipher::Name::try_from)
            .collect(),
        mac: MACS.choose(lists.macs.as_deref())?.into_iter().flat_map(mac::Name::try_from).collect(),
        ..Preferred::DEFAULT
    })
}

/// The signatures that we may log in with.
pub(super) fn user_keys(lists: &AlgorithmLists) -> Result<Vec<&'static str>, String> {
    USER_KEYS.choose(lists.user_keys.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_edit_the_default() {
        let menu = Menu { option: "Ciphers", default: "a1,a2,b", legacy: "old" };
        let chosen = |list| menu.choose(Some(list)).map_or_else(|error| error, |names| names.join(","));
        assert_eq!(chosen("+old"), "a1,a2,b,old");
        assert_eq!(chosen("-a*"), "b");
        assert_eq!(chosen("^b"), "b,a1,a2");
        assert_eq!(chosen("exotic,b,a1"), "b,a1");
        assert_eq!(chosen("none"), "the SSH option Ciphers leaves none of the supported a1,a2,b");
    }

    #[test]
    fn the_library_has_every_name() {
        let all = || Some("*".to_owned());
        let lists =
            AlgorithmLists { kex: all(), ciphers: all(), macs: all(), host_keys: all(), user_keys: None };
        let offered = preferred(&lists, &[], true).unwrap();
        let count = |menu: Menu| menu.choose(Some("*")).unwrap().len();
        assert_eq!(offered.kex.len(), count(KEX) + 2);
        assert_eq!((offered.cipher.len(), offered.mac.len()), (count(CIPHERS), count(MACS)));
        assert_eq!((offered.key.len(), offered.host_key_certificates.len()), (7, 7));
    }
}
