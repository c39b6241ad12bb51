//! Splits a source into text and tags by Jinja's rules, and writes both with the default delimiters.
//! Text becomes a string literal, so minijinja's own white space rules never apply.

use super::{
    Code, SourceKind, Syntax, literal, syntax_error,
    tag::{Closer, Tag},
};
use crate::Result;

const MAX_SOURCE_MIB: usize = 16;
/// Operators in one tag, plus `elif` branches so far: each is one level of the tree.
const MAX_OPERATORS: usize = 10_000;

pub struct Scanned {
    pub code: String,
    /// No chain of operators or branches in it is longer than this.
    pub depth: usize,
    /// Brackets and blocks nest no deeper than this.
    pub nesting: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Opener {
    Variable,
    Block,
    Comment,
    LineStatement,
    LineComment,
}

struct Scanner<'a> {
    source: &'a str,
    syntax: &'a Syntax,
    kind: SourceKind,
    position: usize,
    line: usize,
    code: Code,
    branches: usize,
    depth: usize,
    open_blocks: usize,
    open_macros: usize,
    nesting: usize,
}

pub fn scan(source: &str, first_line: usize, kind: SourceKind, syntax: &Syntax) -> Result<Scanned> {
    if source.len() > MAX_SOURCE_MIB << 20 {
        return Err(syntax_error(1, format!("it is longer than {MAX_SOURCE_MIB} MiB")));
    }
    let source = source.replace("\r\n", "\n").replace('\r', "\n");
    let source = source.strip_suffix('\n').filter(|_| !syntax.keep_trailing_newline).unwrap_or(&source);
    let (line, code) = (first_line, Code::default());
    let mut scanner = Scanner {
        source,
        syntax,
        kind,
        position: 0,
        line,
        code,
        branches: 0,
        depth: 0,
        open_blocks: 0,
        open_macros: 0,
        nesting: 0,
    };
    match kind {
        SourceKind::Expression | SourceKind::Condition => scanner.tag(Opener::Variable, Closer::End),
        SourceKind::Template | SourceKind::File => scanner.template(),
    }
    .map_err(|reason| syntax_error(scanner.line, reason))?;
    Ok(Scanned { code: scanner.code.text, depth: scanner.depth, nesting: scanner.nesting })
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        &self.source[self.position..]
    }

    fn advance(&mut self, length: usize) {
        self.line += self.rest()[..length].matches('\n').count();
        self.position += length;
    }

    fn template(&mut self) -> Result<(), String> {
        let syntax = self.syntax;
        while let Some((start, opener, length)) = self.next_opener() {
            let is_line = matches!(opener, Opener::LineStatement | Opener::LineComment);
            let sign = sign_of(&self.rest()[start + length..]).filter(|_| !is_line);
            self.text(start, opener, sign);
            self.advance(length + usize::from(sign.is_some()));
            match opener {
                Opener::Variable => self.tag(opener, Closer::Delimiter(&syntax.variable_end_string))?,
                Opener::Block => match self.bare_tag(self.rest(), "raw") {
                    Some((length, sign)) => self.raw(length, sign)?,
                    None => self.tag(opener, Closer::Delimiter(&syntax.block_end_string))?,
                },
                Opener::Comment => {
                    let end = self.rest().find(&syntax.comment_end_string).ok_or("a comment has no end")?;
                    let sign = self.rest()[..end].chars().last().filter(|c| matches!(c, '-' | '+'));
                    self.advance(end + syntax.comment_end_string.len());
                    self.skip_after(opener, sign);
                }
                Opener::LineStatement => self.tag(opener, Closer::Line)?,
                Opener::LineComment => self.advance(self.rest().find('\n').unwrap_or(self.rest().len())),
            }
        }
        self.text(self.rest().len(), Opener::Variable, None);
        Ok(())
    }

    /// The offset, kind and length of the next opener. The longest wins a tie.
    fn next_opener(&self) -> Option<(usize, Opener, usize)> {
        let syntax = self.syntax;
        let openers = [
            (Opener::Variable, Some(&syntax.variable_start_string)),
            (Opener::Block, Some(&syntax.block_start_string)),
            (Opener::Comment, Some(&syntax.comment_start_string)),
            (Opener::LineStatement, syntax.line_statement_prefix.as_ref()),
            (Opener::LineComment, syntax.line_comment_prefix.as_ref()),
        ];
        let openers: Vec<_> = openers.into_iter().filter_map(|(kind, text)| Some((kind, text?))).collect();
        let first_bytes: Vec<u8> = openers.iter().filter_map(|(_, text)| text.bytes().next()).collect();
        let mut candidates = self.rest().bytes().enumerate().filter(|(_, byte)| first_bytes.contains(byte));
        candidates.find_map(|(offset, _)| {
            let (before, after) = self.source.split_at(self.position + offset);
            let fits = |(kind, text): &&(Opener, &String)| {
                after.starts_with(*text)
                    && (*kind != Opener::LineStatement || starts_line(before.trim_end_matches([' ', '\t'])))
            };
            let (kind, text) = openers.iter().filter(fits).max_by_key(|(_, text)| text.len())?;
            Some((offset, *kind, text.len()))
        })
    }

    /// Writes the next `length` bytes as text, less the white space that the tag after them takes.
    fn text(&mut self, length: usize, next: Opener, sign: Option<char>) {
        let whole = &self.rest()[..length];
        let unindented = whole.trim_end_matches(|c: char| c != '\n' && c.is_whitespace());
        let is_indented_tag = starts_line(&self.source[..self.position + unindented.len()]);
        let text = match (next, sign) {
            (_, Some('-')) => whole.trim_end(),
            (Opener::LineStatement | Opener::LineComment, _) => unindented,
            (Opener::Block | Opener::Comment, None) if self.syntax.lstrip_blocks && is_indented_tag => {
                unindented
            }
            _ => whole,
        };
        if !text.is_empty() {
            let text = literal(&text.replace('\n', &self.syntax.newline_sequence));
            self.code.push(&format!("{{{{ {text} }}}}"));
        }
        self.advance(length);
    }

    fn skip_after(&mut self, opener: Opener, sign: Option<char>) {
        let trims = self.syntax.trim_blocks && matches!(opener, Opener::Block | Opener::Comment);
        match sign {
            Some('-') => self.advance(self.rest().len() - self.rest().trim_start().len()),
            None if trims && self.rest().starts_with('\n') => self.advance(1),
            _ => {}
        }
    }

    /// If `text` is `word` and the end of a block: their length, and the sign before that end.
    fn bare_tag(&self, text: &str, word: &str) -> Option<(usize, Option<char>)> {
        let rest = text.trim_start().strip_prefix(word)?.trim_start();
        let sign = sign_of(rest);
        let rest = rest[usize::from(sign.is_some())..].strip_prefix(&self.syntax.block_end_string)?;
        Some((text.len() - rest.len(), sign))
    }

    fn raw(&mut self, length: usize, sign: Option<char>) -> Result<(), String> {
        self.advance(length);
        self.skip_after(Opener::Variable, sign);
        let (rest, opener) = (self.rest(), &self.syntax.block_start_string);
        let end = rest.match_indices(opener).find_map(|(start, _)| {
            let sign = sign_of(&rest[start + opener.len()..]);
            let opener_length = opener.len() + usize::from(sign.is_some());
            let (length, closing_sign) = self.bare_tag(&rest[start + opener_length..], "endraw")?;
            Some((start, sign, opener_length + length, closing_sign))
        });
        let (start, sign, length, closing_sign) = end.ok_or("a raw block has no `endraw`")?;
        self.text(start, Opener::Block, sign);
        self.advance(length);
        self.skip_after(Opener::Block, closing_sign);
        Ok(())
    }

    fn tag(&mut self, opener: Opener, closer: Closer) -> Result<(), String> {
        // In a YAML string, Ansible leaves the backslashes of `{{ }}` as YAML gave them.
        let keeps_backslashes = self.kind == SourceKind::Template && opener == Opener::Variable;
        let tag = Tag::read(self.rest(), closer, keeps_backslashes, &self.syntax.newline_sequence)?;
        self.branches += usize::from(tag.keyword() == "elif");
        self.depth = self.depth.max(self.branches + tag.operators());
        if self.depth > MAX_OPERATORS {
            return Err(format!("an expression has more than {MAX_OPERATORS} operators or branches"));
        }
        match tag.keyword() {
            _ if opener == Opener::Variable => {}
            "elif" | "else" | "include" => {}
            keyword if keyword.starts_with("end") => self.open_blocks = self.open_blocks.saturating_sub(1),
            _ => self.open_blocks += 1,
        }
        self.nesting = self.nesting.max(self.open_blocks + tag.nesting());
        let (length, sign) = (tag.length, tag.sign);
        self.code.go_to(self.line);
        match tag.keyword() {
            _ if opener == Opener::Variable => {}
            "macro" | "call" => self.open_macros += 1,
            "endmacro" | "endcall" => self.open_macros = self.open_macros.saturating_sub(1),
            _ => {}
        }
        self.code.push(&match (opener, self.open_macros) {
            (Opener::Variable, _) => tag.into_output(),
            (_, 0) => tag.into_statement(),
            _ => tag.into_statement_in_macro(),
        });
        self.advance(length);
        self.skip_after(opener, sign);
        Ok(())
    }
}

fn sign_of(text: &str) -> Option<char> {
    text.chars().next().filter(|c| matches!(c, '-' | '+'))
}

fn starts_line(before: &str) -> bool {
    before.is_empty() || before.ends_with('\n')
}
