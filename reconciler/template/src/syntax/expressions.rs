//! Writes expressions. Each is written so that a filter may follow it without brackets.

use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind};

use super::{literal, statements::Writer};
use crate::{PluginKind, Result, Template, builtins, functions};

impl<'a> Writer<'a> {
    pub fn expression(&mut self, expression: &Expr<'a>) -> Result<()> {
        match expression {
            Expr::Var(variable) => self.variable(variable.id),
            Expr::Const(constant) => self.constant(&constant.value),
            Expr::List(list) => self.collection(list.items.iter(), "list")?,
            Expr::Tuple(tuple) => self.collection(tuple.items.iter(), "tuple")?,
            Expr::Map(map) => {
                self.collection(
                    map.keys.iter().zip(&map.values).flat_map(|(key, value)| [key, value]),
                    "dict",
                )?;
            }
            Expr::GetAttr(field) => self.apply(&field.expr, "attribute", &literal(field.name), [])?,
            Expr::GetItem(item) => self.apply(&item.expr, "item", "", [Some(&item.subscript_expr)])?,
            Expr::Slice(slice) => {
                self.apply(
                    &slice.expr,
                    "slice",
                    "",
                    [&slice.start, &slice.stop, &slice.step].map(Option::as_ref),
                )?;
            }
            Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => self.apply(&unary.expr, "negation", "", [])?,
                UnaryOpKind::Neg => self.apply(&unary.expr, "negative", "", [])?,
            },
            Expr::BinOp(binary) => match symbol(binary.op) {
                word @ ("and" | "or") => {
                    self.push("(");
                    self.logic(binary, word)?;
                    self.expression(&binary.right)?;
                    self.push(")");
                }
                symbol => self.apply(&binary.left, "binary", &literal(symbol), [Some(&binary.right)])?,
            },
            Expr::Compare(chain) => {
                let symbols = chain.ops.iter().map(|link| comparison(link.op)).collect::<Vec<_>>().join(",");
                self.apply(
                    &chain.expr,
                    "chain",
                    &literal(&symbols),
                    chain.ops.iter().map(|link| Some(&link.expr)),
                )?;
            }
            Expr::IfExpr(choice) => self.choice(choice)?,
            Expr::Filter(filter) => {
                self.input(filter.expr.as_ref())?;
                self.plugin(PluginKind::Filter, filter.name, &filter.args)?;
            }
            Expr::Test(test) => {
                self.expression(&test.expr)?;
                self.plugin(PluginKind::Test, test.name, &test.args)?;
            }
            Expr::Call(call) => self.call(call, false)?,
        }
        Ok(())
    }

    /// An expression whose truth minijinja is about to take.
    pub fn checked(&mut self, expression: &Expr<'a>) -> Result<()> {
        self.apply(expression, "checked", "", [])
    }

    /// A filter's input. In a block, the first filter has none, and takes the block's output.
    pub fn input(&mut self, input: Option<&Expr<'a>>) -> Result<()> {
        match input {
            Some(input) => return self.expression(input),
            None => self.push("0|finish"),
        }
        Ok(())
    }

    fn variable(&mut self, name: &'a str) {
        let is_local = self.locals.contains(&name);
        if matches!(name, "loop" | "varargs" | "kwargs" | "caller") {
            self.implicit_reads.push(name);
        } else if !is_local && !functions::is_global(name) {
            self.uses.variables.insert(name.to_owned());
        }
        if self.hidden.contains(name) {
            self.push(&format!("{}|global", literal(name)));
        } else {
            // Brackets keep a name such as `not` or `if` from being read as a keyword.
            self.push(&format!("({name})"));
        }
    }

    fn constant(&mut self, value: &minijinja::Value) {
        let code = match value.as_str() {
            Some(text) if self.renders_literals && Template::has_syntax(text) => {
                self.note_embedded(text);
                literal(text) + "|template"
            }
            Some(text) => literal(text),
            None if value.is_number() && !value.is_integer() => {
                format!("{:e}", f64::try_from(value.clone()).unwrap_or_default()).replace("inf", "1e999")
            }
            None => value.to_string(),
        };
        self.push(&code);
    }

    fn note_embedded(&mut self, source: &str) {
        let dialect = super::Dialect::bare(super::SourceKind::Template);
        if let Ok(uses) = super::rewrite(source, &dialect, |rewritten| Ok(rewritten.uses)) {
            self.uses.variables.extend(uses.variables);
            self.uses.filters.extend(uses.filters);
            self.uses.tests.extend(uses.tests);
            self.uses.lookups.extend(uses.lookups);
        }
    }

    fn collection<'e>(&mut self, items: impl Iterator<Item = &'e Expr<'a>>, kind: &str) -> Result<()>
    where
        'a: 'e,
    {
        self.push("[");
        for item in items {
            self.expression(item)?;
            self.push(",");
        }
        self.push(&format!("]|{kind}"));
        Ok(())
    }

    /// Writes `input|operation(fixed, operands...)`.
    fn apply<'e>(
        &mut self,
        input: &Expr<'a>,
        operation: &str,
        fixed: &str,
        operands: impl IntoIterator<Item = Option<&'e Expr<'a>>>,
    ) -> Result<()>
    where
        'a: 'e,
    {
        self.expression(input)?;
        self.push(&format!("|{operation}({fixed}{}", if fixed.is_empty() { "" } else { "," }));
        for operand in operands {
            match operand {
                Some(operand) => self.expression(operand)?,
                None => self.push("none"),
            }
            self.push(",");
        }
        self.push(")");
        Ok(())
    }

    /// Writes all of a chain of `and`, or of `or`, but its last operand.
    fn logic(&mut self, binary: &ast::BinOp<'a>, word: &str) -> Result<()> {
        match &binary.left {
            Expr::BinOp(left) if symbol(left.op) == word => {
                self.logic(left, word)?;
                self.checked(&left.right)?;
            }
            left => self.checked(left)?,
        }
        self.push(&format!(" {word} "));
        Ok(())
    }

    fn choice(&mut self, mut choice: &ast::IfExpr<'a>) -> Result<()> {
        self.push("(");
        loop {
            self.expression(&choice.true_expr)?;
            self.push(" if ");
            self.checked(&choice.test_expr)?;
            self.push(" else ");
            match &choice.false_expr {
                Some(Expr::IfExpr(next)) => choice = next,
                Some(last) => break self.expression(last)?,
                None => break self.push("0|blank"),
            }
        }
        self.push(")");
        Ok(())
    }

    fn plugin(&mut self, kind: PluginKind, name: &str, args: &[CallArg<'a>]) -> Result<()> {
        let name: String = name.split_whitespace().collect();
        match (kind, builtins::short_name(&name)) {
            (PluginKind::Filter, "map") => self.uses.filters.extend(literal_at(args, 0)),
            (PluginKind::Filter, "select" | "reject") => self.uses.tests.extend(literal_at(args, 0)),
            (PluginKind::Filter, "selectattr" | "rejectattr") => self.uses.tests.extend(literal_at(args, 1)),
            _ => {}
        }
        let position =
            builtins::position(kind, &name).map_or("none".to_owned(), |position| position.to_string());
        self.push(&format!("|{kind}({},{position},", literal(&name)));
        if kind == PluginKind::Test { &mut self.uses.tests } else { &mut self.uses.filters }.insert(name);
        self.arguments(args, false)
    }

    pub fn call(&mut self, call: &ast::Call<'a>, has_caller: bool) -> Result<()> {
        let outer = self.renders_literals;
        match (&call.expr, &call.args[..]) {
            (Expr::Var(function), []) if function.id == "super" => self.push("0|begin|finish(super())"),
            (Expr::Var(function), [CallArg::Pos(items)]) if function.id == "loop" => {
                self.implicit_reads.push("loop");
                self.push("0|begin|finish(loop(");
                self.apply(items, "each", &self.loop_shape.clone(), [])?;
                self.push("))");
            }
            (Expr::GetAttr(block), []) if matches!(&block.expr, Expr::Var(name) if name.id == "self") => {
                self.push(&format!("0|begin|finish(self.{}())", block.name));
            }
            (Expr::GetAttr(method), args) => {
                self.expression(&method.expr)?;
                self.push(&format!("|method({},", literal(method.name)));
                self.arguments(args, has_caller)?;
            }
            (callee, args) => {
                self.expression(callee)?;
                if matches!(callee, Expr::Var(function) if functions::LOOKUPS.contains(&function.id)) {
                    self.uses.lookups.extend(literal_at(args, 0));
                    self.renders_literals = true;
                }
                self.push("|call(");
                self.arguments(args, has_caller)?;
            }
        }
        self.renders_literals = outer;
        Ok(())
    }

    /// Writes a label for each argument (its name, `*`, `**` or nothing), the arguments and `)`.
    fn arguments(&mut self, args: &[CallArg<'a>], has_caller: bool) -> Result<()> {
        let labelled = args.iter().map(|arg| match arg {
            CallArg::Pos(value) => ("", value),
            CallArg::Kwarg(name, value) => (*name, value),
            CallArg::PosSplat(value) => ("*", value),
            CallArg::KwargSplat(value) => ("**", value),
        });
        let labels = labelled.clone().map(|(label, _)| label).chain(has_caller.then_some("caller"));
        self.push(&literal(&labels.collect::<Vec<_>>().join(",")));
        for (_, value) in labelled {
            self.push(",");
            self.expression(value)?;
        }
        self.push(if has_caller { ",_caller_)" } else { ")" });
        Ok(())
    }
}

fn literal_at(args: &[CallArg], index: usize) -> Option<String> {
    match args.get(index)? {
        CallArg::Pos(Expr::Const(constant)) => constant.value.as_str().map(str::to_owned),
        _ => None,
    }
}

fn symbol(operator: BinOpKind) -> &'static str {
    match operator {
        BinOpKind::Eq => "==",
        BinOpKind::Ne => "!=",
        BinOpKind::Lt => "<",
        BinOpKind::Lte => "<=",
        BinOpKind::Gt => ">",
        BinOpKind::Gte => ">=",
        BinOpKind::In => "in",
        BinOpKind::ScAnd => "and",
        BinOpKind::ScOr => "or",
        BinOpKind::Add => "+",
        BinOpKind::Sub => "-",
        BinOpKind::Mul => "*",
        BinOpKind::Div => "/",
        BinOpKind::FloorDiv => "//",
        BinOpKind::Rem => "%",
        BinOpKind::Pow => "**",
        BinOpKind::Concat => "~",
    }
}

fn comparison(operator: CompareOpKind) -> &'static str {
    match operator {
        CompareOpKind::Eq => "==",
        CompareOpKind::Ne => "!=",
        CompareOpKind::Lt => "<",
        CompareOpKind::Lte => "<=",
        CompareOpKind::Gt => ">",
        CompareOpKind::Gte => ">=",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}
