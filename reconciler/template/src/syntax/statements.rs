//! Writes statements. Output is collected by `vm`, not by minijinja, so that it can keep its type:
//! whatever captures output is written between `begin` and `finish`.

use std::collections::BTreeSet;

use minijinja::machinery::{
    Span,
    ast::{self, Expr, Stmt},
};

use super::{BLOCK_IN_MACRO, Code, SourceKind, Uses, literal, syntax_error};
use crate::{RenderError, Result};

pub struct Writer<'a> {
    source: &'a str,
    /// Names that mean no variable.
    pub hidden: BTreeSet<String>,
    /// Names that are certainly local at this point.
    pub locals: Vec<&'a str>,
    /// Names that anything assigns.
    pub assigned: BTreeSet<String>,
    /// The names read so far that loops and macros provide.
    pub implicit_reads: Vec<&'a str>,
    /// Whether string literals that hold templates are rendered, as in conditions and lookups.
    pub renders_literals: bool,
    /// How the innermost loop unpacks its items.
    pub loop_shape: String,
    pub code: Code,
    pub uses: Uses,
    extends: bool,
    /// Blocks that stood in macros. They are defined at the end, and called from where they were.
    hoisted: String,
}

impl<'a> Writer<'a> {
    pub fn new(source: &'a str, kind: SourceKind, hidden: BTreeSet<String>) -> Self {
        Self {
            source,
            hidden,
            locals: Vec::new(),
            assigned: BTreeSet::new(),
            implicit_reads: Vec::new(),
            renders_literals: kind == SourceKind::Condition,
            loop_shape: "0".to_owned(),
            code: Code::default(),
            uses: Uses::default(),
            extends: false,
            hoisted: String::new(),
        }
    }

    pub fn template(mut self, tree: &Stmt<'a>) -> Result<Self> {
        self.statement(tree)?;
        if !self.hoisted.is_empty() {
            self.code.push(&format!("{{% if false %}}{}{{% endif %}}", self.hoisted));
        }
        if self.extends {
            // What follows `extends` is run for its assignments, and its output is dropped.
            self.code.text.insert_str(0, "{% set _extends_ = false %}");
            self.push("{% if _extends_ %}{% set _dropped_ = 0|finish %}{% endif %}");
        }
        Ok(self)
    }

    pub fn push(&mut self, code: &str) {
        self.code.push(code);
    }

    fn open(&mut self, span: Span, code: &str) {
        self.code.go_to(span.start_line.into());
        self.push(code);
    }

    pub fn error(&self, reason: &str) -> RenderError {
        syntax_error(self.code.newlines + 1, reason)
    }

    /// Statements whose assignments may not happen, or do not outlast them.
    fn body(&mut self, statements: &[Stmt<'a>]) -> Result<()> {
        let outer = self.locals.len();
        statements.iter().try_for_each(|statement| self.statement(statement))?;
        self.locals.truncate(outer);
        Ok(())
    }

    fn statement(&mut self, statement: &Stmt<'a>) -> Result<()> {
        match statement {
            Stmt::Template(template) => return self.body(&template.children),
            Stmt::EmitRaw(_) => return Err(self.error("a tag ends too soon")),
            Stmt::EmitExpr(emit) => {
                self.open(emit.span(), "{{ ");
                self.expression(&emit.expr)?;
                self.push(" }}");
            }
            Stmt::ForLoop(each) => self.for_loop(each)?,
            Stmt::IfCond(branch) => self.branches(branch)?,
            Stmt::WithBlock(with) => self.with(with)?,
            Stmt::Set(set) => {
                self.open(set.span(), "");
                self.assign(&set.target, |writer| writer.expression(&set.expr))?;
            }
            Stmt::SetBlock(set) => {
                self.captured(set.span(), &set.body)?;
                self.assign(&set.target, |writer| writer.input(set.filter.as_ref()))?;
            }
            Stmt::FilterBlock(block) => {
                self.captured(block.span(), &block.body)?;
                self.push("{{ ");
                self.expression(&block.filter)?;
                self.push(" }}");
            }
            Stmt::AutoEscape(block) => match &block.enabled {
                Expr::Const(constant) if !constant.value.is_true() => self.body(&block.body)?,
                _ => return Err(self.error("`autoescape` is not supported; use the `escape` filter")),
            },
            Stmt::Block(block) => {
                self.open(block.span(), &format!("{{% block {} %}}", block.name));
                self.body(&block.body)?;
                self.push("{% endblock %}");
            }
            Stmt::Macro(definition) => {
                self.bind(definition.name);
                self.define(definition.name, definition)?;
            }
            Stmt::CallBlock(block) => {
                self.open(block.span(), "{% with %}");
                self.define("_caller_", &block.macro_decl)?;
                self.push("{{ ");
                self.call(&block.call, true)?;
                self.push(" }}{% endwith %}");
            }
            Stmt::Continue(_) => self.push("{% continue %}"),
            Stmt::Break(_) => self.push("{% break %}"),
            other => self.other_file(other)?,
        }
        Ok(())
    }

    fn other_file(&mut self, statement: &Stmt<'a>) -> Result<()> {
        const DROP_OUTPUT: &str = " %}{% set _dropped_ = 0|finish %}";
        match statement {
            Stmt::Extends(extends) => {
                self.locate(extends.span(), "{% extends ", &extends.name, true, false)?;
                self.push(" %}{% set _extends_ = true %}{{ 0|begin }}");
                self.extends = true;
            }
            Stmt::Include(include) => {
                self.mention_all();
                self.locate(
                    include.span(),
                    "{% with %}{% include ",
                    &include.name,
                    true,
                    include.ignore_missing,
                )?;
                self.push(" %}{% endwith %}");
            }
            Stmt::Import(import) => {
                self.locate(import.span(), "{{ 0|begin }}{% import ", &import.expr, false, false)?;
                let name = self.target(&import.name)?;
                self.push(&format!(" as {name}{DROP_OUTPUT}"));
            }
            Stmt::FromImport(import) => {
                self.locate(import.span(), "{{ 0|begin }}{% import ", &import.expr, false, false)?;
                self.push(&format!(" as _module_{DROP_OUTPUT}"));
                for (name, alias) in &import.names {
                    let Expr::Var(exported) = name else { return Err(self.error("import takes names")) };
                    let target = self.target(alias.as_ref().unwrap_or(name))?;
                    self.push(&format!(
                        "{{% set {target} = _module_|attribute({}) %}}",
                        literal(exported.id)
                    ));
                }
            }
            _ => return Err(self.error("this statement is not supported")),
        }
        Ok(())
    }

    /// A macro keeps only the outer names that its code mentions, and another file or a block may read any.
    fn mention_all(&mut self) {
        let mentions: String = self.assigned.iter().map(|name| format!("{{{{ {name} }}}}")).collect();
        self.push(&format!("{{% if false %}}{mentions}{{% endif %}}"));
    }

    fn block_in_macro(&mut self, name: &str, body: &[Stmt<'a>]) -> Result<()> {
        let body = self.aside(|writer| writer.body(body))?;
        self.hoisted += &format!("{{% block {name} %}}{}{{% endblock %}}", body.replace('\n', ""));
        self.mention_all();
        self.push(&format!("{{{{ self.{name}() }}}}{{#{}#}}", "\n".repeat(body.matches('\n').count())));
        Ok(())
    }

    fn locate(
        &mut self,
        span: Span,
        code: &str,
        name: &Expr<'a>,
        shares: bool,
        optional: bool,
    ) -> Result<()> {
        // The tree does not keep `with context`.
        let text = self.source.get(span.start_offset as usize..span.end_offset as usize).unwrap_or_default();
        let is_isolated = text.ends_with(" without context") || !(shares || text.ends_with(" with context"));
        self.open(span, code);
        self.expression(name)?;
        self.push(&format!("|locate({is_isolated}, {optional})"));
        Ok(())
    }

    fn captured(&mut self, span: Span, body: &[Stmt<'a>]) -> Result<()> {
        self.open(span, "{{ 0|begin }}{% with %}");
        self.body(body)?;
        self.push("{% endwith %}");
        Ok(())
    }

    fn branches(&mut self, mut branch: &ast::Spanned<ast::IfCond<'a>>) -> Result<()> {
        let mut keyword = "{% if ";
        loop {
            self.open(branch.span(), keyword);
            self.checked(&branch.expr)?;
            self.push(" %}");
            self.body(&branch.true_body)?;
            let [Stmt::IfCond(next)] = &branch.false_body[..] else { break };
            (branch, keyword) = (next, "{% elif ");
        }
        self.push("{% else %}");
        self.body(&branch.false_body)?;
        self.push("{% endif %}");
        Ok(())
    }

    fn for_loop(&mut self, each: &ast::Spanned<ast::ForLoop<'a>>) -> Result<()> {
        self.open(each.span(), "");
        let items = self.aside(|writer| writer.expression(&each.iter))?;
        let (outer, reads, shape) = (self.locals.len(), self.implicit_reads.len(), shape(&each.target));
        let target = self.target(&each.target)?;
        let condition =
            each.filter_expr.as_ref().map(|test| self.aside(|writer| writer.checked(test))).transpose()?;
        let outer_shape = std::mem::replace(&mut self.loop_shape, shape.clone());
        let body = self.aside(|writer| writer.body(&each.body))?;
        self.loop_shape = outer_shape;
        self.locals.truncate(outer);
        let counts = self.implicit_reads[reads..].contains(&"loop") || !each.else_body.is_empty();
        let head = format!("{{% for {target} in {items}|each({shape})");
        let recursive = if each.recursive { " recursive" } else { "" };
        self.push(&match condition {
            // minijinja filters before the first turn, and Jinja as it goes: the body may change the answer.
            Some(condition) if !counts => format!("{head} %}}{{% if {condition} %}}{body}{{% endif %}}"),
            Some(condition) => format!("{head} if {condition}{recursive} %}}{body}"),
            None => format!("{head}{recursive} %}}{body}"),
        });
        if !each.else_body.is_empty() {
            self.push("{% else %}");
            self.body(&each.else_body)?;
        }
        self.push("{% endfor %}");
        Ok(())
    }

    fn with(&mut self, with: &ast::Spanned<ast::WithBlock<'a>>) -> Result<()> {
        let outer = self.locals.len();
        if let [(Expr::Var(variable), _)] = &with.assignments[..]
            && let Some(name) = variable.id.strip_prefix(BLOCK_IN_MACRO)
        {
            self.open(with.span(), "");
            return self.block_in_macro(name, &with.body);
        }
        self.open(with.span(), "{% with %}");
        // No value sees the names that the others are given.
        for (index, (_, value)) in with.assignments.iter().enumerate() {
            self.push(&format!("{{% set _value{index}_ = "));
            self.expression(value)?;
            self.push(" %}");
        }
        for (index, (target, _)) in with.assignments.iter().enumerate() {
            self.assign(target, |writer| {
                writer.push(&format!("_value{index}_"));
                Ok(())
            })?;
        }
        self.body(&with.body)?;
        self.locals.truncate(outer);
        self.push("{% endwith %}");
        Ok(())
    }

    /// A macro takes all its arguments as one value, which `bind` matches by Jinja's rules.
    fn define(&mut self, name: &str, definition: &ast::Spanned<ast::Macro<'a>>) -> Result<()> {
        let (outer, reads) = (self.locals.len(), self.implicit_reads.len());
        self.open(definition.span(), &format!("{{% macro {name}(_call_) %}}"));
        let mut names = definition.args.iter().map(|arg| self.target(arg)).collect::<Result<Vec<_>>>()?;
        let body = self.aside(|writer| {
            let optional = &names[names.len() - definition.defaults.len()..];
            for (name, default) in optional.iter().zip(&definition.defaults) {
                writer.push(&format!("{{% if {name}|absent %}}{{% set {name} = "));
                writer.expression(default)?;
                writer.push(" %}{% endif %}");
            }
            writer.body(&definition.body)
        })?;
        let count = names.len();
        for implicit in ["varargs", "kwargs", "caller"] {
            if self.implicit_reads[reads..].contains(&implicit) && !names.iter().any(|name| name == implicit)
            {
                names.push(implicit.to_owned());
            }
        }
        let targets: String = names.iter().map(|name| format!("{name}, ")).collect();
        let (name, names) = (literal(definition.name), literal(&names.join(" ")));
        self.push(&format!("{{% set {targets}_call_ = _call_|bind({name}, {names}, {count}) %}}"));
        self.push(&format!("{body}{{% endmacro %}}"));
        self.locals.truncate(outer);
        Ok(())
    }

    fn assign(&mut self, target: &Expr<'a>, value: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let value = self.aside(value)?;
        if let Expr::GetAttr(field) = target {
            self.push("{{ ");
            self.expression(&field.expr)?;
            self.push(&format!("|assign({}, {value}) }}}}", literal(field.name)));
        } else {
            let unpack =
                if let Expr::Var(_) = target { String::new() } else { format!("|unpack({})", shape(target)) };
            let target = self.target(target)?;
            self.push(&format!("{{% set {target} = {value}{unpack} %}}"));
        }
        Ok(())
    }

    /// What `write` writes, kept out of the code.
    fn aside(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<String> {
        let start = self.code.text.len();
        write(self)?;
        Ok(self.code.text.split_off(start))
    }

    fn bind(&mut self, name: &'a str) {
        self.locals.push(name);
        self.assigned.insert(name.to_owned());
    }

    fn target(&mut self, target: &Expr<'a>) -> Result<String> {
        match target {
            Expr::Var(variable) => {
                self.bind(variable.id);
                Ok(variable.id.to_owned())
            }
            Expr::List(names) => {
                let names = names.items.iter().map(|name| Ok(self.target(name)? + ","));
                Ok(format!("({})", names.collect::<Result<String>>()?))
            }
            _ => Err(self.error("only names can be assigned here")),
        }
    }
}

/// A target's nesting as a literal: `0` for a name, and a list for a tuple.
fn shape(target: &Expr) -> String {
    match target {
        Expr::List(names) => format!("[{}]", names.items.iter().map(shape).collect::<Vec<_>>().join(",")),
        _ => "0".to_owned(),
    }
}
