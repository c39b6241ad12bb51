//! Filters, tests and lookups from outside the crate.

use std::sync::Arc;

use moorline_template::{Map, PluginKind, Plugins, RenderError, Renderer, Value};

use crate::support::{map, templar, template};

/// Gives back what it was called with.
struct Echo;

impl Plugins for Echo {
    fn has(&self, _: PluginKind, name: &str) -> Result<bool, RenderError> {
        Ok(matches!(name, "my.ns.echo" | "upper" | "lower"))
    }

    fn replaces(&self, _: PluginKind, name: &str) -> bool {
        name == "lower"
    }

    fn call(
        &self,
        kind: PluginKind,
        _: &str,
        arguments: &[Value],
        options: &Map,
        _: &Renderer,
    ) -> Result<Value, RenderError> {
        Ok(format!("{kind} {} {}", Value::from(arguments.to_vec()), Value::from(options.clone())).into())
    }
}

#[test]
fn plugins_get_rendered_arguments() {
    let vars = map([("list", vec![template("{{ 1 + 1 }}")].into())]);
    let renderer = templar().with_plugins(Arc::new(Echo)).renderer(Arc::new(vars));
    let cases = [
        ("list | my.ns.echo(1, a=list)", "filter [[2], 1] {'a': [2]}"),
        ("list | map('my.ns.echo') | first", "filter [2] {}"),
        ("1 is my.ns.echo", "test [1] {}"),
        ("lookup('my.ns.echo', 'a', b=1, errors='strict')", "lookup ['a'] {'b': 1}"),
        ("missing | my.ns.echo | default('none')", "none"),
        ("'native' | upper", "NATIVE"),
        ("'A' | lower", "filter ['A'] {}"),
        ("'A' | ansible.builtin.lower", "a"),
    ];
    for (expression, expected) in cases {
        assert_eq!(renderer.evaluate(expression), Ok(expected.into()));
    }
}
