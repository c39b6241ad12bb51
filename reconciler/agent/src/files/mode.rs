//! The `mode` parameter: a number, octal digits, or clauses as `chmod` takes them.

use std::sync::LazyLock;

use rustix::fs::Mode;
use serde::Deserialize;
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Value")]
pub enum FileMode {
    Bits(u32),
    Symbolic(Vec<Clause>),
    /// That of the source, which a module that copies puts in its place. Otherwise it changes nothing.
    Preserve,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clause {
    /// The bits of the classes named; `None` is all of them, less the umask.
    who: Option<u32>,
    operator: char,
    permissions: String,
}

impl FileMode {
    /// The permission bits that a file ends up with.
    pub fn applied_to(&self, current: u32, is_directory: bool) -> u32 {
        let current = current & 0o7777;
        match self {
            Self::Bits(bits) => *bits,
            Self::Preserve => current,
            Self::Symbolic(clauses) => {
                clauses.iter().fold(current, |mode, clause| clause.applied_to(mode, is_directory))
            }
        }
    }
}

impl Clause {
    fn applied_to(&self, mode: u32, is_directory: bool) -> u32 {
        let bits_of = |permission| match permission {
            'r' => 0o444,
            'w' => 0o222,
            'x' => 0o111,
            'X' if is_directory || mode & 0o111 != 0 => 0o111,
            's' => 0o6000,
            't' => 0o1000,
            'u' => (mode >> 6 & 7) * 0o111,
            'g' => (mode >> 3 & 7) * 0o111,
            'o' => (mode & 7) * 0o111,
            _ => 0,
        };
        let bits = self.permissions.chars().fold(0, |bits, permission| bits | bits_of(permission));
        let bits = bits & self.who.unwrap_or_else(|| !umask());
        match self.operator {
            '+' => mode | bits,
            '-' => mode & !bits,
            _ => mode & !self.who.unwrap_or(0o7777) | bits,
        }
    }
}

impl TryFrom<Value> for FileMode {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let bits = |bits: u64| (bits <= 0o7777).then_some(Self::Bits(bits as u32));
        let mode = match &value {
            Value::String(text) if text.is_empty() => Some(Self::Symbolic(Vec::new())),
            Value::String(text) if text == "preserve" => Some(Self::Preserve),
            Value::String(text) => match u64::from_str_radix(text.trim().trim_start_matches("0o"), 8) {
                Ok(number) => bits(number),
                Err(_) => clauses(text).map(Self::Symbolic),
            },
            other => other.as_u64().and_then(bits),
        };
        mode.ok_or_else(|| {
            format!("{value} is neither octal, like \"0644\", nor symbolic, like \"u=rw,go=r\"")
        })
    }
}

fn clauses(text: &str) -> Option<Vec<Clause>> {
    const OPERATORS: [char; 3] = ['+', '-', '='];
    let mut clauses = Vec::new();
    for part in text.split(',') {
        let (classes, actions) = part.split_at(part.find(OPERATORS)?);
        let class_bits = |class| match class {
            'u' => Some(0o4700),
            'g' => Some(0o2070),
            'o' => Some(0o1007),
            'a' => Some(0o7777),
            _ => None,
        };
        let who = classes.chars().try_fold(0, |who, class| Some(who | class_bits(class)?))?;
        let operators = actions.chars().filter(|character| OPERATORS.contains(character));
        for (operator, permissions) in operators.zip(actions.split(OPERATORS).skip(1)) {
            if !permissions.chars().all(|permission| "rwxXstugo".contains(permission)) {
                return None;
            }
            clauses.push(Clause {
                who: (who != 0).then_some(who),
                operator,
                permissions: permissions.into(),
            });
        }
    }
    Some(clauses)
}

/// Permission bits as four digits.
pub fn octal(mode: u32) -> String {
    format!("{:04o}", mode & 0o7777)
}

pub fn umask() -> u32 {
    // It can only be read by setting it. The value in between is the commonest one.
    static UMASK: LazyLock<u32> = LazyLock::new(|| {
        let mask = rustix::process::umask(Mode::from_raw_mode(0o022));
        rustix::process::umask(mask);
        mask.as_raw_mode()
    });
    *UMASK
}
