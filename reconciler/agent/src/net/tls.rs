//! TLS settings, from the host's own store of authorities.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use super::Request;
use crate::{Context, Host, Result};

/// Those of Debian, Alpine and Arch; of Red Hat; and of SUSE.
const BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

pub(super) fn config(host: &Host, request: &Request) -> Result<Arc<ClientConfig>> {
    #[expect(deprecated, reason = "it lacks post-quantum key exchange, but keeps the agent small")]
    let provider = Arc::new(ring::default_provider());
    let trust = request.options.validate_certs.then(|| Trust::load(host, request, &provider)).transpose()?;
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .context(|| "can't set up TLS".to_owned())?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { trust, provider }));
    let Some(chain) = &request.options.client_cert else { return Ok(builder.with_no_client_auth().into()) };
    let key_file = request.options.client_key.as_ref().unwrap_or(chain);
    let key = PrivateKeyDer::from_pem_file(key_file).cannot("read a private key from", key_file)?;
    Ok(builder.with_client_auth_cert(certificates(chain)?, key).cannot("log in with", chain)?.into())
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(path).and_then(Iterator::collect).cannot("read certificates from", path)
}

#[derive(Debug)]
struct Trust {
    chains: Arc<WebPkiServerVerifier>,
    authorities: Vec<CertificateDer<'static>>,
}

impl Trust {
    fn load(host: &Host, request: &Request, provider: &Arc<CryptoProvider>) -> Result<Self> {
        let system = || BUNDLES.iter().map(PathBuf::from).find(|path| path.exists());
        let named = request.ca_path.clone().or_else(|| host.env("SSL_CERT_FILE").map(PathBuf::from));
        let path = named.or_else(system).unwrap_or_else(|| BUNDLES[0].into());
        let mut authorities = Vec::new();
        if path.is_dir() {
            authorities
                .extend(host.list(&path)?.iter().flat_map(|file| certificates(file).unwrap_or_default()));
        } else {
            authorities = certificates(&path)?;
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
        Ok(Self { chains: chains.cannot("use the certificates in", &path)?, authorities })
    }
}

/// With no trust, for `validate_certs: false`, it accepts anything.
#[derive(Debug)]
struct Verifier {
    trust: Option<Trust>,
    provider: Arc<CryptoProvider>,
}

type Checked = Result<HandshakeSignatureValid, Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        match trust.chains.verify_server_cert(own, chain, name, ocsp, now) {
            // `openssl req -x509` marks a self-signed certificate as an authority, and OpenSSL accepts it
            // if it is itself trusted. Its dates have been checked by the time of this error.
            Err(error) if error.to_string().contains("CaUsedAsEndEntity") => {
                if !trust.authorities.contains(own) {
                    return Err(rustls::CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&ParsedCertificate::try_from(own)?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        text: &[u8],
        own: &CertificateDer<'_>,
        sign: &DigitallySignedStruct,
    ) -> Checked {
        let check = |trust: &Trust| trust.chains.verify_tls12_signature(text, own, sign);
        self.trust.as_ref().map_or(Ok(HandshakeSignatureValid::assertion()), check)
    }

    fn verify_tls13_signature(
        &self,
        text: &[u8],
        own: &CertificateDer<'_>,
        sign: &DigitallySignedStruct,
    ) -> Checked {
        let check = |trust: &Trust| trust.chains.verify_tls13_signature(text, own, sign);
        self.trust.as_ref().map_or(Ok(HandshakeSignatureValid::assertion()), check)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
