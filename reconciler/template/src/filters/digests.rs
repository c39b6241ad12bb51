//! Base64, digests and vaults.

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose},
};
use sha2::Digest;

use crate::{
    Marks, Result,
    args::Args,
    builtins::Table,
    encoding,
    error::{failed, failure},
    methods::text::bytes_of,
    py::Py,
};

pub const FILTERS: Table = &[
    ("b64decode", base64_decode),
    ("b64encode", base64_encode),
    ("checksum", |data, _| digest(data, "sha1")),
    ("hash", |data, args| digest(data, args.bind(["hashtype"])?[0].str_or("sha1")?)),
    ("md5", |data, _| digest(data, "md5")),
    ("password_hash", super::passwords::password_hash),
    ("sha1", |data, _| digest(data, "sha1")),
    ("to_uuid", to_uuid),
    ("unvault", unvault),
    ("vault", vault),
];

fn base64_encode(data: &Py, args: &Args) -> Result<Py> {
    let [encoding, is_url_safe] = args.bind(["encoding", "urlsafe"])?;
    let bytes = match data {
        Py::Bytes(bytes) => bytes.to_vec(),
        other => encoding::encode(&other.text()?, encoding.str_or("utf-8")?)?,
    };
    let engine =
        if is_url_safe.flag_or(false)? { general_purpose::URL_SAFE } else { general_purpose::STANDARD };
    Ok(engine.encode(bytes).into())
}

fn base64_decode(text: &Py, args: &Args) -> Result<Py> {
    let [encoding, is_url_safe] = args.bind(["encoding", "urlsafe"])?;
    let mut text = text.text()?.to_string();
    if is_url_safe.flag_or(false)? {
        text = text.replace('-', "+").replace('_', "/");
    }
    // Python skips what is not in the alphabet, such as line breaks.
    text.retain(|c| c.is_ascii_alphanumeric() || "+/=".contains(c));
    let engine =
        GeneralPurpose::new(&alphabet::STANDARD, general_purpose::PAD.with_decode_allow_trailing_bits(true));
    let bytes = engine.decode(text).map_err(|_| failed!("the text is not Base64"))?;
    match encoding.optional_str()? {
        Some(name) => Ok(encoding::decode(&bytes, name)?.into()),
        None => Ok(text_or_bytes(bytes)),
    }
}

/// Binary data can still go on to a digest or to `b64encode`.
fn text_or_bytes(bytes: Vec<u8>) -> Py {
    String::from_utf8(bytes).map_or_else(|error| Py::Bytes(error.into_bytes().into()), Py::from)
}

fn digest(data: &Py, algorithm: &str) -> Result<Py> {
    let data = bytes_of(data)?;
    Ok(match algorithm.to_lowercase().replace('-', "").as_str() {
        "md5" => hex::encode(md5::Md5::digest(data)),
        "sha1" => hex::encode(sha1::Sha1::digest(data)),
        "sha224" => hex::encode(sha2::Sha224::digest(data)),
        "sha256" => hex::encode(sha2::Sha256::digest(data)),
        "sha384" => hex::encode(sha2::Sha384::digest(data)),
        "sha512" => hex::encode(sha2::Sha512::digest(data)),
        _ => {
            return Err(failed!(
                "`{algorithm}` is not supported: use md5, sha1, sha224, sha256, sha384 or sha512"
            ));
        }
    }
    .into())
}

fn to_uuid(name: &Py, args: &Args) -> Result<Py> {
    const ANSIBLE_NAMESPACE: &str = "361E6D51-FAEC-444A-9079-341386DA8E2E";
    let namespace =
        uuid::Uuid::parse_str(args.bind(["namespace"])?[0].str_or(ANSIBLE_NAMESPACE)?).map_err(failure)?;
    let hash = sha1::Sha1::new_with_prefix(namespace).chain_update(bytes_of(name)?).finalize();
    Ok(uuid::Builder::from_sha1_bytes(std::array::from_fn(|index| hash[index]))
        .into_uuid()
        .to_string()
        .into())
}

fn vault(plain: &Py, args: &Args) -> Result<Py> {
    let [secret, salt, id, _] = args.bind(["secret", "salt", "vault_id", "wrap_object"])?;
    let salt = salt.given().map(bytes_of).transpose()?;
    if salt.is_none() {
        args.renderer.mark(Marks::VOLATILE);
    }
    let (plain, secret) = (plain.str()?.as_bytes(), secret.str()?.as_bytes());
    Ok(moorline_vault::encrypt(plain, secret, Some(id.str_or("filter_default")?), salt.as_deref())
        .map_err(failure)?
        .into())
}

fn unvault(sealed: &Py, args: &Args) -> Result<Py> {
    let [secret, _] = args.bind(["secret", "vault_id"])?;
    if !moorline_vault::is_encrypted(sealed.str()?.as_bytes()) {
        return Ok(sealed.clone());
    }
    let envelope = moorline_vault::Envelope::parse(sealed.str()?.as_bytes()).map_err(failure)?;
    let plain =
        envelope.decrypt(secret.str()?.as_bytes()).ok_or_else(|| failed!("the secret does not open it"))?;
    args.renderer.mark(Marks::SECRET);
    Ok(text_or_bytes(plain))
}
