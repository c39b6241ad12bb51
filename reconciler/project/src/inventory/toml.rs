//! Inventories in TOML, which differ from those in YAML only in listing their children.

use std::{path::Path, sync::Arc};

use moorline_template::{Marks, Origin, Value};
use toml::de::{DeTable, DeValue};

use crate::{Diagnostic, Node, NodeKind, Result};

struct Source {
    file: Arc<Path>,
    line_starts: Vec<usize>,
    marks: Marks,
}

/// The tree that the same inventory would be in YAML.
pub fn parse(text: &str, file: &Path, marks: Marks) -> Result<Node> {
    let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let source = Source { file: file.into(), line_starts, marks };
    let table = DeTable::parse(text).map_err(|error| {
        Diagnostic::at(&source.origin(error.span().unwrap_or_default().start), error.message())
    })?;
    let mut root = source.node(&DeValue::Table(table.into_inner()), 0)?;
    for (key, section) in entries(&mut root).iter_mut().flat_map(|(_, group)| entries(group)) {
        if let (Some("children"), NodeKind::List(names)) = (key.text(), &section.kind) {
            let empty = |name: &Node| Node { kind: NodeKind::Scalar(Value::Null), ..name.clone() };
            section.kind = NodeKind::Map(names.iter().map(|name| (name.clone(), empty(name))).collect());
        }
    }
    Ok(root)
}

fn entries(node: &mut Node) -> &mut [(Node, Node)] {
    if let NodeKind::Map(entries) = &mut node.kind { entries } else { &mut [] }
}

impl Source {
    fn origin(&self, offset: usize) -> Origin {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        Origin { file: self.file.clone(), line: line as u32, column: 1 }
    }

    fn node(&self, value: &DeValue, offset: usize) -> Result<Node> {
        let origin = self.origin(offset);
        let too_large = || Diagnostic::at(&origin, "this number is too large");
        let kind = match value {
            DeValue::String(text) => NodeKind::Scalar(Value::trusted(text, Some(&origin))),
            DeValue::Integer(digits) => NodeKind::Scalar(
                i64::from_str_radix(digits.as_str(), digits.radix()).map_err(|_| too_large())?.into(),
            ),
            DeValue::Float(digits) => {
                NodeKind::Scalar(Value::Float(digits.as_str().parse().map_err(|_| too_large())?))
            }
            DeValue::Boolean(flag) => NodeKind::Scalar((*flag).into()),
            DeValue::Datetime(moment) => NodeKind::Scalar(Value::Date(moment.to_string().into())),
            DeValue::Array(items) => NodeKind::List(
                items
                    .iter()
                    .map(|item| self.node(item.get_ref(), item.span().start))
                    .collect::<Result<_>>()?,
            ),
            DeValue::Table(table) => {
                let mut entries = Vec::new();
                for (key, value) in table {
                    let name = self.node(&DeValue::String(key.get_ref().clone()), key.span().start)?;
                    entries.push((name, self.node(value.get_ref(), value.span().start)?));
                }
                NodeKind::Map(entries)
            }
        };
        Ok(Node { origin, kind, marks: self.marks })
    }
}
