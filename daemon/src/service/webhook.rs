//! Whether a push webhook comes from someone who has its secret.

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

/// GitHub, Gitea and Forgejo sign the body. GitLab sends the secret itself, or signs as Standard Webhooks do.
pub(super) fn is_authentic(secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let of_body = || {
        let of_github = header("x-hub-signature-256").and_then(|value| value.strip_prefix("sha256="));
        let signature = hex::decode(of_github.or(header("x-gitea-signature"))?).ok()?;
        Some(is_signed(secret.as_bytes(), "", body, &signature))
    };
    let standard = || {
        let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?;
        let start = format!("{}.{}.", header("webhook-id")?, header("webhook-timestamp")?);
        let signature = header("webhook-signature")?.split(' ').find_map(|it| it.strip_prefix("v1,"))?;
        Some(is_signed(&key, &start, body, &BASE64_STANDARD.decode(signature).ok()?))
    };
    let plain = || header("x-gitlab-token").map(|token| are_equal(secret, token));
    of_body().or_else(standard).or_else(plain).unwrap_or(false)
}

fn is_signed(key: &[u8], start: &str, body: &[u8], signature: &[u8]) -> bool {
    Hmac::<Sha256>::new_from_slice(key)
        .is_ok_and(|mac| mac.chain_update(start).chain_update(body).verify_slice(signature).is_ok())
}

/// Compares hashes, so that the time taken tells nothing of the secret.
pub(super) fn are_equal(secret: &str, given: &str) -> bool {
    Sha256::digest(secret) == Sha256::digest(given)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signing_token_covers_the_id_the_time_and_the_body() {
        let check = |id: &str, body: &[u8]| {
            let signature = "v1,SUUe24ddYs1lLxUwLC1+BvRikx3WoVRdGlWURhQk+Nw=";
            let headers =
                [("webhook-id", id), ("webhook-timestamp", "1700000000"), ("webhook-signature", signature)];
            let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            is_authentic("whsec_SmVmZQ==", &HeaderMap::from_iter(headers), body)
        };
        assert_eq!([check("one", b"{}"), check("two", b"{}"), check("one", b"[]")], [true, false, false]);
    }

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
