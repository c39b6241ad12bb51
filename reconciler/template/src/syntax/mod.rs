//! Rewrites Jinja source into source that minijinja runs as Ansible would.
//!
//! `scan` settles delimiters, white space and string literals. minijinja parses the result, and
//! `statements` and `expressions` write its tree out again with each operation as a filter of `vm`.

mod expressions;
mod options;
mod scan;
mod statements;
mod tag;

use std::{collections::BTreeSet, path::Path};

use minijinja::machinery;
pub use options::Syntax;

use crate::{ErrorKind, Origin, RenderError, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceKind {
    /// A string in YAML.
    Template,
    /// An expression without braces.
    Expression,
    /// An expression as in `when`, or a template that gives one.
    Condition,
    /// A template file.
    File,
}

/// What a source names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Uses {
    /// The variables that it may read from outside.
    pub variables: BTreeSet<String>,
    /// With those that `map` is given as literals.
    pub filters: BTreeSet<String>,
    /// With those that `select` and its kin are given as literals.
    pub tests: BTreeSet<String>,
    pub lookups: BTreeSet<String>,
    /// Why it does not parse. For a `File`, the origin holds the line, with an empty path.
    pub error: Option<RenderError>,
}

/// All that decides how a source is read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dialect {
    pub kind: SourceKind,
    /// `None` for the default.
    pub syntax: Option<Syntax>,
    /// Whether variables are hidden from it, as from a file imported without context.
    pub is_isolated: bool,
}

impl Dialect {
    pub fn bare(kind: SourceKind) -> Self {
        Self { kind, syntax: None, is_isolated: false }
    }

    pub fn of(kind: SourceKind, source: &str) -> Self {
        Self::bare(if kind == SourceKind::Condition && is_wrapped(source) {
            SourceKind::Template
        } else {
            kind
        })
    }
}

/// Whether a condition is a template, not an expression.
pub fn is_wrapped(condition: &str) -> bool {
    let condition = condition.trim();
    (condition.starts_with("{{") || condition.starts_with("{%"))
        && (condition.ends_with("}}") || condition.ends_with("%}"))
}

pub struct Rewritten {
    /// Each statement is on the line that it came from.
    pub code: String,
    pub uses: Uses,
    pub syntax: Syntax,
    /// How many newlines text that it renders must end in, at least.
    pub final_newlines: usize,
    pub stack: usize,
}

/// Goes before the name of such a block.
const BLOCK_IN_MACRO: &str = "_block_";

/// Stack for each level of a tree, in an unoptimised build.
const STACK_PER_LEVEL: usize = 16 << 10;
/// The same for each bracket or block, of which minijinja allows only so many.
const STACK_PER_NESTING: usize = 64 << 10;
const MAX_NESTING: usize = 150;

/// Rewrites `source`, and hands it to `compile` with enough stack for a tree of its depth.
pub fn rewrite<T>(
    source: &str,
    dialect: &Dialect,
    compile: impl FnOnce(Rewritten) -> Result<T>,
) -> Result<T> {
    let mut syntax = dialect.syntax.clone().unwrap_or_default();
    let is_expression = matches!(dialect.kind, SourceKind::Expression | SourceKind::Condition);
    let body = if is_expression { source } else { syntax.read_header(source)? };
    let first_line = if body.len() < source.len() { 2 } else { 1 };
    let scanned = scan::scan(body, first_line, dialect.kind, &syntax)?;
    let final_newlines = if is_expression { 0 } else { final_newlines(body) };
    let stack =
        (256 << 10) + scanned.depth * STACK_PER_LEVEL + scanned.nesting.min(MAX_NESTING) * STACK_PER_NESTING;
    stacker::maybe_grow(stack, stack, || {
        let tree = machinery::parse(&scanned.code, "", Default::default()).map_err(parse_error)?;
        let write = |hidden| statements::Writer::new(&scanned.code, dialect.kind, hidden).template(&tree);
        let mut written = write(BTreeSet::new())?;
        if dialect.is_isolated {
            written = write(&written.uses.variables - &written.assigned)?;
        }
        compile(Rewritten { code: written.code.text, uses: written.uses, syntax, final_newlines, stack })
    })
}

pub fn final_newlines(text: &str) -> usize {
    text.len() - text.trim_end_matches('\n').len()
}

pub fn parse_error(error: minijinja::Error) -> RenderError {
    syntax_error(error.line().unwrap_or(1), error.detail().unwrap_or("it does not parse"))
}

fn syntax_error(line: usize, reason: impl std::fmt::Display) -> RenderError {
    let origin = Origin { file: Path::new("").into(), line: line.try_into().unwrap_or(u32::MAX), column: 1 };
    RenderError::new(ErrorKind::Syntax, format!("syntax error in template: {reason}")).at(Some(&origin))
}

/// Source for minijinja, written on the lines of the original.
#[derive(Default)]
struct Code {
    text: String,
    newlines: usize,
}

impl Code {
    fn push(&mut self, code: &str) {
        self.text += code;
    }

    fn go_to(&mut self, line: usize) {
        if line > self.newlines + 1 {
            self.text += &format!("{{#{}#}}", "\n".repeat(line - 1 - self.newlines));
            self.newlines = line - 1;
        }
    }
}

/// A string literal on one line.
fn literal(text: &str) -> String {
    let escaped = text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r");
    format!("\"{escaped}\"")
}
