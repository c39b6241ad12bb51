//! Whether a push webhook comes from someone who has its secret.

use axum::http::HeaderMap;
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

/// GitHub, Gitea and Forgejo sign the body. GitLab sends the secret itself.
pub(super) fn is_authentic(secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let signature = header("x-hub-signature-256")
        .and_then(|value| value.strip_prefix("sha256="))
        .or(header("x-gitea-signature"));
    match signature.map(hex::decode) {
        Some(Ok(signature)) => Hmac::<Sha256>::new_from_slice(secret.as_bytes())
            .is_ok_and(|mac| mac.chain_update(body).verify_slice(&signature).is_ok()),
        Some(Err(_)) => false,
        None => header("x-gitlab-token").is_some_and(|token| are_equal(secret, token)),
    }
}

/// Compares hashes, so that the time taken tells nothing of the secret.
pub(super) fn are_equal(secret: &str, given: &str) -> bool {
    Sha256::digest(secret) == Sha256::digest(given)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_forge_proves_the_secret_in_its_own_way() {
        // RFC 4231, test case 2.
        let signature = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
        let cases = [
            ("x-hub-signature-256", format!("sha256={signature}"), true),
            ("x-gitea-signature", signature.to_owned(), true),
            ("x-gitlab-token", "Jefe".to_owned(), true),
            ("x-gitea-signature", signature.replace("5b", "6b"), false),
            ("x-gitea-signature", signature[..8].to_owned(), false),
            ("x-gitea-signature", String::new(), false),
            ("x-gitlab-token", "Jef".to_owned(), false),
            ("x-other", "Jefe".to_owned(), false),
        ];
        for (name, value, wanted) in cases {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            assert_eq!(
                is_authentic("Jefe", &headers, b"what do ya want for nothing?"),
                wanted,
                "{name}: {value}"
            );
        }
    }
}
