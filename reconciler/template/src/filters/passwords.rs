//! The `password_hash` filter, with the results that Ansible gets from Linux's libxcrypt.

use crate::{
    Marks, Random, Result,
    args::Args,
    budget,
    error::{failed, failure},
    methods::text::bytes_of,
    py::Py,
};

const ALPHABET: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// The count that a hash leaves unsaid.
const IMPLICIT_ROUNDS: u32 = 5000;

#[derive(Clone, Copy, PartialEq)]
enum Scheme {
    Md5,
    Sha256,
    Sha512,
    Bcrypt,
}

pub fn password_hash(password: &Py, args: &Args) -> Result<Py> {
    let [scheme, salt, salt_size, rounds, ident] =
        args.bind(["hashtype", "salt", "salt_size", "rounds", "ident"])?;
    let (scheme, longest_salt, default_rounds) = match scheme.str_or("sha512")? {
        "md5" | "md5_crypt" => (Scheme::Md5, 8, 0),
        "sha256" | "sha256_crypt" => (Scheme::Sha256, 16, 535_000),
        "sha512" | "sha512_crypt" => (Scheme::Sha512, 16, 656_000),
        "bcrypt" | "blowfish" => (Scheme::Bcrypt, 22, 12),
        other => return Err(failed!("`{other}` is not supported: use sha512, sha256, bcrypt or md5")),
    };
    let salt = match salt.str_or("")? {
        "" => {
            let mut random = Random::new(None, args.renderer)?;
            (0..salt_size.size_or(22)?.min(longest_salt)).map(|_| ALPHABET[random.below(64)]).collect()
        }
        given => given.as_bytes().to_vec(),
    };
    if salt.len() > longest_salt || !salt.iter().all(|byte| ALPHABET.contains(byte)) {
        return Err(failed!("the salt must be at most {longest_salt} letters, digits, dots or slashes"));
    }
    let (password, rounds) =
        (bytes_of(password)?, u32::try_from(rounds.int_or(default_rounds)?).map_err(failure)?);
    args.renderer.mark(Marks::SECRET);
    // The salt is taken for raw bytes and encoded again, in threes, and never with its last byte.
    let encoded = encode(&salt[..(salt.len().saturating_sub(1) / 3 * 3).min(longest_salt / 4 * 3)]);
    Ok(match scheme {
        Scheme::Md5 => {
            String::from_utf8(md5crypt::md5crypt(&password, encoded.as_bytes())).map_err(failure)?
        }
        Scheme::Bcrypt => bcrypt(&password, &salt, rounds, ident.str_or("2b")?)?,
        _ => sha_crypt(scheme, &password, &encoded, rounds.max(1000))?,
    }
    .into())
}

/// The Base64 of `crypt`, which starts from the lowest bits.
fn encode(bytes: &[u8]) -> String {
    let digits = |group: &[u8]| {
        let bits = group.iter().rev().fold(0, |bits, byte| bits << 8 | usize::from(*byte));
        (0..=group.len()).map(move |place| char::from(ALPHABET[bits >> (6 * place) & 63]))
    };
    bytes.chunks(3).flat_map(digits).collect()
}

fn sha_crypt(scheme: Scheme, password: &[u8], salt: &str, rounds: u32) -> Result<String> {
    budget::spend((rounds as usize).saturating_mul(1 + password.len() / 64))?;
    let params = sha_crypt::Params::new(rounds).map_err(failure)?;
    let (id, digest, turn) = match scheme {
        Scheme::Sha256 => (5, sha_crypt::sha256_crypt(password, salt.as_bytes(), params).to_vec(), 1),
        _ => (6, sha_crypt::sha512_crypt(password, salt.as_bytes(), params).to_vec(), 2),
    };
    // The format deals the digest out in threes, one byte from each third, in an order that rotates.
    let third = digest.len() / 3;
    let deal = |index: usize| [2, 1, 0].map(|place| digest[index + (place + 2 * turn * index) % 3 * third]);
    let dealt: Vec<u8> = (0..third).flat_map(deal).chain(digest[third * 3..].iter().copied()).collect();
    let rounds = if rounds == IMPLICIT_ROUNDS { String::new() } else { format!("rounds={rounds}$") };
    Ok(format!("${id}${rounds}{salt}${}", encode(&dealt)))
}

fn bcrypt(password: &[u8], salt: &[u8], cost: u32, ident: &str) -> Result<String> {
    let version = match ident {
        "2a" => bcrypt::Version::TwoA,
        "2b" => bcrypt::Version::TwoB,
        "2y" => bcrypt::Version::TwoY,
        _ => return Err(failed!("`ident` must be 2a, 2b or 2y")),
    };
    let salt = salt
        .first_chunk()
        .filter(|_| salt.len() == 22)
        .ok_or_else(|| failed!("the salt must be 22 characters"))?;
    budget::spend(128 << cost.min(32))?;
    Ok(bcrypt::hash_with_salt(password, cost, *salt).map_err(failure)?.format_for_version(version))
}
