//! What a source names, and where its errors are.

use std::{collections::BTreeSet, path::Path};

use moorline_template::{ErrorKind, Map, Origin, SourceKind, Value};

use crate::support::{map, render_file, renderer, templar, template};

fn listed(names: &BTreeSet<String>) -> String {
    names.iter().cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn inspection_lists_what_a_source_names() {
    let source = "{% set own = a.b %}{% for i in c | select('odd') | map('my.ns.f') if i is t %}\
        {{ own ~ i ~ loop.index ~ lookup('env', '{{ d }}') | default(omit) }}{% endfor %}{{ i }}";
    let uses = templar().inspect(source, SourceKind::File);
    let names = [&uses.variables, &uses.filters, &uses.tests, &uses.lookups].map(listed);
    assert_eq!(names, ["a c d i", "default map my.ns.f select", "odd t", "env"]);
    assert_eq!(listed(&templar().inspect("a == '{{ b }}'", SourceKind::Condition).variables), "a b");
}

#[test]
fn errors_in_a_file_give_its_line() {
    let cases = [
        ("a\n{# b\n #}\n{{ missing }}", ErrorKind::Undefined, 4),
        ("#jinja2: trim_blocks: False\n{% if 1 %}\n{{ 1 / 0 }}{% endif %}", ErrorKind::Failed, 3),
        ("a\r\nb\r\n{% if %}", ErrorKind::Syntax, 3),
        ("a\n{{ 'b }}", ErrorKind::Syntax, 2),
    ];
    for (source, kind, line) in cases {
        let error = render_file(&renderer(Map::new()), source).unwrap_err();
        assert_eq!((error.kind, error.origin.map(|origin| origin.line)), (kind, Some(line)), "{source}");
    }
}

#[test]
fn an_error_in_a_variable_gives_that_variables_place() {
    let origin = Origin { file: Path::new("vars.yml").into(), line: 7, column: 3 };
    let renderer = renderer(map([("port", Value::trusted("{{ 80 | itn }}", Some(&origin)))]));
    let error = renderer.render(&template("{{ port }}")).unwrap_err();
    assert_eq!(error.message, "there is no filter named `itn`; did you mean `int`?");
    assert_eq!(error.origin, Some(origin));
}

#[test]
fn broken_conditions_can_be_allowed() {
    let lenient = templar().with_broken_conditionals(true).renderer(std::sync::Arc::new(Map::new()));
    for (condition, expected) in [("'text'", true), ("[]", false), ("", true)] {
        assert_eq!(lenient.condition(&condition.into()), Ok(expected));
        assert!(renderer(Map::new()).condition(&condition.into()).is_err());
    }
}
