//! The `password` lookup: a password that is made once and kept in a file.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use moorline_template::{Marks, Random, Renderer, Value};

use super::{Call, Found, Options, Outcome, failed, random_below, unknown};

const NAMES: [&str; 5] = ["length", "encrypt", "chars", "ident", "seed"];
const NOWHERE: &str = "/dev/null";
const MAX_LENGTH: i64 = 1 << 16;
const LOWERCASE: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPERCASE: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const DIGITS: &str = "0123456789";
const PUNCTUATION: &str = r##"!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~"##;
const WHITESPACE: &str = " \t\n\r\x0b\x0c";

/// What a password file holds: `password[ salt=SALT[ ident=IDENT]]`.
#[derive(Clone, PartialEq, Eq)]
struct Record {
    password: String,
    salt: Option<String>,
    ident: Option<String>,
}

pub fn password(call: &Call) -> Found {
    call.renderer.mark(Marks::SECRET);
    call.texts()?.into_iter().map(|term| one(call, term)).collect()
}

fn one(call: &Call, term: &str) -> Outcome<Value> {
    let mut options = call.options.clone();
    let (first, rest) = term.split_once(' ').unwrap_or((term, ""));
    let more = options.take_from(rest, &NAMES)?;
    let name = if more.is_empty() { first.to_owned() } else { format!("{first} {more}") };
    let scheme = options.text("encrypt").filter(|scheme| !scheme.is_empty());
    let record = if name == NOWHERE {
        if options.get("seed").is_none() || scheme.is_some() {
            call.renderer.mark(Marks::VOLATILE);
        }
        complete(None, &options, call.renderer)?
    } else {
        stored(call, &call.playbook_dir()?.join(call.config.expand_home(&name)), &options)?
    };
    let Some(scheme) = scheme else { return Ok(record.password.into()) };
    let text = |text: Option<String>| text.map_or(Value::Null, Value::from);
    let hash = [
        ("text", record.password.into()),
        ("scheme", scheme.into()),
        ("salt", text(record.salt)),
        ("ident", text(record.ident)),
    ];
    call.evaluate("text | password_hash(scheme, salt, ident=ident)", hash)
}

fn stored(call: &Call, path: &Path, options: &Options) -> Outcome<Record> {
    let target = call.policy.path_to_write(path);
    let fault = |error: io::Error| failed(format!("cannot keep a password in {}: {error}", target.display()));
    call.note_place(&call.policy.path_to_read(path));
    call.files.admit(path).map_err(super::from_diagnostic)?;
    let current = || match (read(path).map_err(fault)?, read(&target).map_err(fault)?) {
        // A committed password stands. Only its salt may have been added later.
        (Some(committed), Some(kept)) if committed.salt.is_none() && committed.password == kept.password => {
            Outcome::Ok(Some(kept))
        }
        (committed, kept) => Ok(committed.or(kept)),
    };
    let found = current()?;
    let record = complete(found.clone(), options, call.renderer)?;
    if found.as_ref() == Some(&record) {
        return Ok(record);
    }
    if !call.policy.write_files {
        return Err(unknown(format!("the password in {} is not made until a real run", path.display())));
    }
    let dir = target.parent().unwrap_or(&target);
    DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(fault)?;
    // Of all the hosts and processes that get here at once, the first makes the password for all.
    let lock = File::open(dir).and_then(|dir| dir.lock().map(|()| dir)).map_err(fault)?;
    let found = current()?;
    let record = complete(found.clone(), options, call.renderer)?;
    if found.as_ref() != Some(&record) {
        write(&target, dir, &record).and_then(|()| lock.sync_all()).map_err(fault)?;
    }
    Ok(record)
}

fn read(path: &Path) -> io::Result<Option<Record>> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text?,
    };
    let split = |text: &str, label| {
        text.rsplit_once(label).map_or((text.to_owned(), None), |(before, after): (&str, &str)| {
            (before.to_owned(), Some(after.to_owned()))
        })
    };
    let (password, rest) = split(text.trim_end(), " salt=");
    let (salt, ident) = rest.map(|rest| split(&rest, " ident=")).unzip();
    Ok(Some(Record { password, salt, ident: ident.flatten() }))
}

fn write(path: &Path, dir: &Path, record: &Record) -> io::Result<()> {
    let labelled = |label, text: &Option<String>| {
        text.as_ref().map(|text| format!(" {label}={text}")).unwrap_or_default()
    };
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    writeln!(
        file,
        "{}{}{}",
        record.password,
        labelled("salt", &record.salt),
        labelled("ident", &record.ident)
    )?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// The record with whatever it lacks for these options.
fn complete(found: Option<Record>, options: &Options, renderer: &Renderer) -> Outcome<Record> {
    let mut record = match found {
        Some(record) => record,
        None => Record { password: generate(options, renderer)?, salt: None, ident: None },
    };
    let Some(scheme) = options.text("encrypt").filter(|scheme| !scheme.is_empty()) else { return Ok(record) };
    if record.salt.is_none() {
        let alphabet: Vec<_> = [LOWERCASE, UPPERCASE, DIGITS, "./"].concat().chars().collect();
        record.salt = Some(match scheme.as_str() {
            "sha256_crypt" | "sha512_crypt" => draw(&alphabet, 16, random_below)?,
            // The last character of a bcrypt salt holds only two bits.
            "bcrypt" => draw(&alphabet, 21, random_below)? + &draw(&['.', 'O', 'e', 'u'], 1, random_below)?,
            _ => draw(&alphabet, 8, random_below)?,
        });
    }
    match (&record.ident, options.text("ident")) {
        (Some(kept), Some(asked)) if *kept != asked => {
            return Err(failed(format!("the password was made with the ident {kept}, not {asked}")));
        }
        (None, asked) => record.ident = asked.or_else(|| (scheme == "bcrypt").then(|| "2b".to_owned())),
        _ => {}
    }
    Ok(record)
}

fn generate(options: &Options, renderer: &Renderer) -> Outcome<String> {
    let length = options.number("length")?.unwrap_or(20);
    if !(0..=MAX_LENGTH).contains(&length) {
        return Err(failed(format!("`length` must be from 0 to {MAX_LENGTH}")));
    }
    let alphabet = alphabet(options)?;
    let Some(seed) = options.text("seed") else { return draw(&alphabet, length as usize, random_below) };
    let mut random = Random::new(Some(&seed.into()), renderer)?;
    draw(&alphabet, length as usize, |bound| Ok(random.below(bound)))
}

fn alphabet(options: &Options) -> Outcome<Vec<char>> {
    let sets: Vec<String> = match options.0.get("chars") {
        None | Some(Value::Null) => ["ascii_letters", "digits", ".,:-_"].map(str::to_owned).into(),
        Some(Value::List(sets)) => sets.iter().map(Value::to_string).collect(),
        // A comma itself is written as two.
        Some(text) => {
            let text = text.to_string();
            text.contains(",,").then_some(",").into_iter().chain(text.split(',')).map(str::to_owned).collect()
        }
    };
    let expand = |set: &String| match set.as_str() {
        "ascii_letters" => [LOWERCASE, UPPERCASE].concat(),
        "ascii_lowercase" => LOWERCASE.to_owned(),
        "ascii_uppercase" => UPPERCASE.to_owned(),
        "digits" => DIGITS.to_owned(),
        "hexdigits" => [DIGITS, "abcdefABCDEF"].concat(),
        "octdigits" => DIGITS[..8].to_owned(),
        "printable" => [DIGITS, LOWERCASE, UPPERCASE, PUNCTUATION, WHITESPACE].concat(),
        "punctuation" => PUNCTUATION.to_owned(),
        "whitespace" => WHITESPACE.to_owned(),
        literal => literal.to_owned(),
    };
    let alphabet: Vec<_> =
        sets.iter().map(expand).collect::<String>().chars().filter(|c| !matches!(c, '"' | '\'')).collect();
    if alphabet.is_empty() { Err(failed("`chars` holds no character")) } else { Ok(alphabet) }
}

fn draw(alphabet: &[char], length: usize, mut pick: impl FnMut(usize) -> Outcome<usize>) -> Outcome<String> {
    (0..length).map(|_| Ok(alphabet[pick(alphabet.len())?])).collect()
}
