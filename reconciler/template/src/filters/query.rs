//! `json_query`. The `jmespath` crate parses a query. Its own evaluator is not used, as it sorts keys,
//! and needs all of the data rendered first.

use jmespath::ast::{Ast, Comparator};

use super::{json, numbers, patterns::compiled, web::rewritten};
use crate::{
    PluginKind, Result,
    args::Args,
    budget,
    builtins::Callee,
    error::{failed, failure},
    methods::text::joined,
    py::{self, Fields, Py},
};

/// The parser recurses without a limit of its own.
const MAX_QUERY_BYTES: usize = 4096;
const STACK_PER_BYTE: usize = 16 << 10;

pub fn json_query(data: &Py, args: &Args) -> Result<Py> {
    let query = args.only("expr")?.str()?;
    if query.len() > MAX_QUERY_BYTES {
        return Err(failed!("the query is longer than {MAX_QUERY_BYTES} bytes"));
    }
    // Python's JMESPath still takes a literal that is not JSON for text.
    let quoted = |token: &str| {
        let literal = token.strip_prefix('`')?.strip_suffix('`')?;
        serde_json::from_str::<serde_json::Value>(literal)
            .is_err()
            .then(|| format!("`\"{}\"`", literal.trim_start()))
    };
    let query = rewritten(&*compiled(r#"'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|`(?:\\.|[^`])*`"#)?, query, quoted)?;
    let stack = query.len() * STACK_PER_BYTE;
    stacker::maybe_grow(stack, stack, || {
        evaluate(&jmespath::parse(&query).map_err(|error| failed!("{}", error.reason))?, data, args)
    })
}

/// Unlike in Python, zero is true.
fn holds(value: &Py) -> Result<bool> {
    Ok(is_number(value) || value.is_true()?)
}

fn is_number(value: &Py) -> bool {
    matches!(value, Py::Int(_) | Py::Big(_) | Py::Float(_))
}

fn evaluate(query: &Ast, data: &Py, args: &Args) -> Result<Py> {
    let run = |query: &Ast, data: &Py| budget::nested(|| evaluate(query, data, args)?.checked().cloned());
    let of_list = |list: Py, each: &dyn Fn(&Py) -> Result<Vec<Py>>| match list {
        Py::List(_) => list
            .checked_items()?
            .iter()
            .map(each)
            .collect::<Result<Vec<_>>>()
            .map(|parts| parts.concat().into()),
        _ => Ok(Py::None),
    };
    Ok(match (query, data) {
        (Ast::Identity { .. }, _) => data.clone(),
        (Ast::Literal { value, .. }, _) => json::imported(&serde_json::to_value(value).map_err(failure)?),
        (Ast::Field { name, .. }, Py::Dict(dict)) => dict.get(&name.as_str().into()).into(),
        (Ast::Index { idx, .. }, Py::List(list)) => {
            py::position((*idx).into(), list.len()).and_then(|at| list.get(at)).into()
        }
        (Ast::Slice { start, stop, step, .. }, Py::List(_)) => {
            data.slice(&start.map(i64::from).into(), &stop.map(i64::from).into(), &Py::Int((*step).into()))?
        }
        (Ast::Subexpr { lhs, rhs, .. }, _) => run(rhs, &run(lhs, data)?)?,
        (Ast::Not { node, .. }, _) => (!holds(&run(node, data)?)?).into(),
        (Ast::And { lhs, rhs, .. } | Ast::Or { lhs, rhs, .. }, _) => match run(lhs, data)? {
            left if holds(&left)? == matches!(query, Ast::Or { .. }) => left,
            _ => run(rhs, data)?,
        },
        (Ast::Condition { predicate, then, .. }, _) if holds(&run(predicate, data)?)? => run(then, data)?,
        (Ast::Comparison { comparator, lhs, rhs, .. }, _) => {
            compare(&run(lhs, data)?, comparator, &run(rhs, data)?)?
        }
        (Ast::ObjectValues { node, .. }, _) => match run(node, data)? {
            Py::Dict(dict) => dict.fields()?.values().cloned().collect(),
            _ => Py::None,
        },
        (Ast::Projection { lhs, rhs, .. }, _) => of_list(run(lhs, data)?, &|item| {
            Ok(Vec::from_iter(Some(run(rhs, item)?).filter(|found| !matches!(found, Py::None))))
        })?,
        (Ast::Flatten { node, .. }, _) => of_list(run(node, data)?, &|item| match item {
            Py::List(_) => item.checked_items(),
            _ => Ok(vec![item.clone()]),
        })?,
        (Ast::MultiList { .. } | Ast::MultiHash { .. }, Py::None) => Py::None,
        (Ast::MultiList { elements, .. }, _) => {
            elements.iter().map(|part| run(part, data)).collect::<Result<_>>()?
        }
        (Ast::MultiHash { elements, .. }, _) => {
            let fields = elements.iter().map(|part| Ok((part.key.as_str().into(), run(&part.value, data)?)));
            fields.collect::<Result<Fields>>()?.into()
        }
        (Ast::Function { name, args: given, .. }, _) => match (name.as_str(), &given[..]) {
            ("map", [Ast::Expref { ast, .. }, list]) => {
                run(list, data)?.list()?.items()?.iter().map(|item| run(ast, item)).collect::<Result<_>>()?
            }
            ("sort_by" | "min_by" | "max_by", [list, Ast::Expref { ast, .. }]) => {
                let items = run(list, data)?.list()?.items()?.to_vec();
                let sorted = py::sorted(items, name == "max_by", |item| run(ast, item))?;
                if name == "sort_by" { sorted.into() } else { sorted.first().cloned().into() }
            }
            _ => {
                function(name, &given.iter().map(|part| run(part, data)).collect::<Result<Vec<_>>>()?, args)?
            }
        },
        _ => Py::None,
    })
}

fn compare(left: &Py, comparator: &Comparator, right: &Py) -> Result<Py> {
    let is_equal = || left.equals(right).map(|is_equal| is_equal && is_number(left) == is_number(right));
    let symbol = match comparator {
        Comparator::Equal => return is_equal().map(Py::from),
        Comparator::NotEqual => return is_equal().map(|is_equal| (!is_equal).into()),
        Comparator::LessThan => "<",
        Comparator::LessThanEqual => "<=",
        Comparator::GreaterThan => ">",
        Comparator::GreaterThanEqual => ">=",
    };
    let has_order = [left, right].iter().all(|side| is_number(side) || side.as_str().is_some());
    if has_order { left.operate(symbol, right) } else { Ok(Py::None) }
}

fn function(name: &str, given: &[Py], args: &Args) -> Result<Py> {
    let filter = |name: &str, input: &Py| {
        Callee::named(PluginKind::Filter, &format!("ansible.builtin.{name}"), args.renderer)
            .call(input, &Args::new(Vec::new(), args.renderer))
    };
    let sorted =
        |list: &Py, reverse| py::sorted(list.list()?.items()?.to_vec(), reverse, |item| Ok(item.clone()));
    Ok(match (name, given) {
        ("abs" | "length" | "reverse" | "sum", [value]) => filter(name, value)?,
        ("avg", [list]) if list.len()? == 0 => Py::None,
        ("avg", [list]) => filter("sum", list)?.operate("/", &list.len()?.into())?,
        ("ceil", [number]) => filter("int", &number.float()?.ceil().into())?,
        ("floor", [number]) => filter("int", &number.float()?.floor().into())?,
        ("contains", [whole @ (Py::List(_) | Py::Str(_)), part]) => whole.contains(part)?.into(),
        ("starts_with", [text, affix]) => text.str()?.starts_with(affix.str()?).into(),
        ("ends_with", [text, affix]) => text.str()?.ends_with(affix.str()?).into(),
        ("join", [separator, list]) => {
            joined(&list.list()?.items()?.iter().map(Py::str).collect::<Result<Vec<_>>>()?, separator.str()?)?
        }
        ("keys", [dict @ Py::Dict(_)]) => filter("list", dict)?,
        ("values", [Py::Dict(dict)]) => dict.fields()?.values().cloned().collect(),
        ("min" | "max", [list]) => sorted(list, name == "max")?.first().cloned().into(),
        ("sort", [list]) => sorted(list, false)?.into(),
        ("merge", dicts) => filter("combine", &dicts.to_vec().into())?,
        ("not_null", values) => values.iter().find(|value| !matches!(value, Py::None)).cloned().into(),
        ("to_array", [value @ Py::List(_)]) | ("to_string", [value @ Py::Str(_)]) => value.clone(),
        ("to_array", [_]) => given.to_vec().into(),
        ("to_string", [value]) => json::compact(value, args.renderer)?.into(),
        ("to_number", [value @ Py::Str(text)]) => {
            numbers::parse_integer(text, 10).map_or_else(|| numbers::to_float(value).into(), Py::from)
        }
        ("to_number", [value]) => is_number(value).then(|| value.clone()).into(),
        ("type", [value]) => match value {
            Py::None => "null",
            Py::Bool(_) => "boolean",
            Py::List(_) => "array",
            Py::Dict(_) => "object",
            _ if is_number(value) => "number",
            _ => "string",
        }
        .into(),
        _ => return Err(failed!("there is no function `{name}` for these arguments")),
    })
}
