//! Which of OpenSSH's options take effect, and what is said about the rest.

use std::collections::HashSet;

use super::files::SYSTEM_FOLDER;
use super::options::{Directive, Options, Origin};
use crate::pattern;

const HONOURED: &str = "AddressFamily BindAddress CertificateFile ChallengeResponseAuthentication Ciphers \
    ConnectionAttempts ConnectTimeout ForwardAgent GlobalKnownHostsFile HostKeyAlgorithms HostKeyAlias HostName \
    IdentitiesOnly IdentityAgent IdentityFile IgnoreUnknown KbdInteractiveAuthentication KexAlgorithms MACs \
    PasswordAuthentication Port PreferredAuthentications ProxyCommand ProxyJump PubkeyAcceptedAlgorithms \
    PubkeyAcceptedKeyTypes PubkeyAuthentication RequestTTY SendEnv ServerAliveCountMax ServerAliveInterval SetEnv \
    StrictHostKeyChecking Tag User UserKnownHostsFile";

/// They tune the `ssh` program's prompts, logs, sharing and speed, or refine an option that is reported.
const IDLE: &str = "AddKeysToAgent BatchMode CanonicalDomains CanonicalizeFallbackLocal CanonicalizeMaxDots \
    CanonicalizePermittedCNAMEs CheckHostIP ClearAllForwardings Compression CompressionLevel ControlMaster \
    ControlPath ControlPersist EnableEscapeCommandline EscapeChar ExitOnForwardFailure FingerprintHash \
    ForwardX11Timeout ForwardX11Trusted GatewayPorts GSSAPIKexAlgorithms HashKnownHosts \
    HostbasedAcceptedAlgorithms HostbasedKeyTypes IPQoS LogLevel LogVerbose NumberOfPasswordPrompts \
    ObscureKeystrokeTiming PermitLocalCommand Protocol StreamLocalBindMask StreamLocalBindUnlink SyslogFacility \
    TCPKeepAlive UpdateHostKeys UseKeychain UseRoaming VersionAddendum \
    VisualHostKey WarnWeakCrypto XAuthLocation";

/// `ssh` still takes these, which old files have, and at most warns.
const OBSOLETE: &str = "Cipher DSAAuthentication FallBackToRsh GlobalKnownHostsFile2 KeepAlive ProtocolKeepAlives \
    RhostsAuthentication SetupTimeOut UseBlacklistedKeys UsePrivilegedPort UserKnownHostsFile2 UseRsh";

/// Going on without one of these could reach another machine, or trust a key that the user does not.
const ESSENTIAL: &str =
    "BindInterface CanonicalizeHostname KnownHostsCommand ProxyUseFdpass RefuseConnection RevokedHostKeys";

const DISPENSABLE: &str = "CASignatureAlgorithms ChannelTimeout DynamicForward EnableSSHKeysign \
    ForkAfterAuthentication ForwardX11 GSSAPIAuthentication GSSAPIClientIdentity GSSAPIDelegateCredentials \
    GSSAPIKeyExchange GSSAPIRenewalForcesRekey GSSAPIServerIdentity GSSAPITrustDNS HostbasedAuthentication \
    KbdInteractiveDevices LocalCommand LocalForward NoHostAuthenticationForLocalhost PermitRemoteOpen \
    PKCS11Provider RekeyLimit RemoteCommand RemoteForward RequiredRSASize RhostsRSAAuthentication \
    RSAAuthentication SecurityKeyProvider SessionType StdinNull Tunnel TunnelDevice VerifyHostKeyDNS";

/// A warning for each option that is left without effect, or an error if that would not be safe.
pub(super) fn review(options: &Options) -> Result<Vec<String>, String> {
    let excused = options.word("IgnoreUnknown")?.unwrap_or_default().to_lowercase();
    let mut seen = HashSet::new();
    let mut warnings = Vec::new();
    for directive in &options.0 {
        let keyword = directive.keyword.to_lowercase();
        let is_in = |list: &str| list.split(' ').any(|keyword| directive.is(keyword));
        if is_in(HONOURED) || is_in(IDLE) || is_in(OBSOLETE) || !seen.insert(keyword.clone()) {
            continue;
        }
        if !is_in(ESSENTIAL) && !is_in(DISPENSABLE) {
            if !pattern::list_matches(excused.split(','), &keyword) {
                return Err(format!("{directive} is not known"));
            }
        } else if is_in(ESSENTIAL) && !is_off(directive) {
            return Err(format!("{directive} is not supported"));
        } else if !is_off(directive) && !is_distribution_default(directive) {
            warnings.push(format!("{directive} is not supported, and has no effect"));
        }
    }
    Ok(warnings)
}

fn is_off(directive: &Directive) -> bool {
    directive.word().is_ok_and(|word| ["no", "false", "none"].contains(&word.to_lowercase().as_str()))
}

/// Debian and Red Hat turn this on for everyone. A failed login says if the server wanted it.
fn is_distribution_default(directive: &Directive) -> bool {
    directive.is("GSSAPIAuthentication")
        && matches!(&directive.origin, Origin::File(path, _) if path.starts_with(SYSTEM_FOLDER))
}
