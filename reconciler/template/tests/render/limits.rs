//! A runaway template is an error, never a crash. Tests run on threads with small stacks.

use moorline_template::{Map, Value};

use crate::support::{map, renderer, template};

#[test]
fn runaway_templates_are_refused() {
    let doubling = |step| {
        format!(
            "{{% set ns = namespace(a=['a'], s='a') %}}{{% for i in range(300) %}}{step}{{% endfor %}}{{{{ ns.a }}}}"
        )
    };
    let cases = [
        ("{{ range(10 ** 12) }}".to_owned(), "items"),
        ("{{ [0] * 10 ** 12 }}".to_owned(), "items"),
        ("{{ 'a' * 10 ** 12 }}".to_owned(), "MiB"),
        ("{{ 'a'.ljust(10 ** 12) }}".to_owned(), "MiB"),
        ("{{ '%999999999999d' % 1 }}".to_owned(), "MiB"),
        ("{{ '%.999999f' % 1 }}".to_owned(), "precision"),
        ("{{ ('a' * 10000) | replace('a', 'b' * 10000) }}".to_owned(), "MiB"),
        ("{{ ('a' * 10000) | regex_replace('a', 'b' * 10000) }}".to_owned(), "MiB"),
        (r"{{ ('a' * 10 ** 6) | regex_replace('(.+)', '\1' * 10 ** 5) }}".to_owned(), "MiB"),
        ("{{ 9 ** (9 ** 9) }}".to_owned(), "too large"),
        ("{{ 'a' | password_hash(rounds=999999999) }}".to_owned(), "steps"),
        ("{{ 'a' | password_hash('bcrypt', rounds=31) }}".to_owned(), "steps"),
        ("{% set s = 'a' * 10 ** 7 %}{% for i in range(999) if s == s %}{% endfor %}".to_owned(), "steps"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}".to_owned(), "recursi"),
        ("{% for i in [1] recursive %}{{ loop([1]) }}{% endfor %}".to_owned(), "recursi"),
        ("{% set l = [] | list %}{{ l.append(l) }}{{ l }}".to_owned(), "deep"),
        ("{% set l = [] | list %}{{ l.append(l) }}{{ l == l }}".to_owned(), "deep"),
        ("{% set l = [] | list %}{{ l.append(l) }}{{ l | to_yaml }}".to_owned(), "deep"),
        (doubling("{% set ns.s = ns.s ~ ns.s %}"), "MiB"),
        (doubling("{% set ns.a = [ns.a] %}"), "deep"),
        (format!("{{{{ 1{} }}}}", " + 1".repeat(20_000)), "operators"),
        (format!("{{{{ {}1{} }}}}", "(".repeat(2000), ")".repeat(2000)), "recursi"),
        ("{% if 1 %}".repeat(2000), "recursi"),
    ];
    for (source, reason) in cases {
        let message = renderer(Map::new()).render(&template(&source)).expect_err(&source).message;
        assert!(message.contains(reason), "{source:.80}: {message}");
    }
}

#[test]
fn long_and_deep_templates_within_the_limits_work() {
    let nesting = "{% set ns = namespace(a=1) %}{% for i in range(20000) %}{% set ns.a = [{'a': ns.a}] %}{% endfor %}{{ 1 }}";
    let cases = [
        (format!("{{{{ 1{} }}}}", " * 1".repeat(2000)), 1),
        (format!("{{% if 0 %}}{}{{% else %}}{{{{ 2 }}}}{{% endif %}}", "{% elif 0 %}".repeat(100)), 2),
        (format!("{{{{ 3 | json_query('{}@{}') }}}}", "(".repeat(2000), ")".repeat(2000)), 3),
        (nesting.to_owned(), 1),
    ];
    for (source, expected) in cases {
        assert_eq!(renderer(Map::new()).render(&template(&source)), Ok(Value::Int(expected)), "{source:.80}");
    }
}

#[test]
fn variables_chain_only_so_deep() {
    let mut vars = map([("v0", Value::Int(0))]);
    vars.extend((1..1000).map(|n| (format!("v{n}").into(), template(&format!("{{{{ v{} + 1 }}}}", n - 1)))));
    let renderer = renderer(vars);
    assert_eq!(renderer.variable("v200"), Ok(Value::Int(200)));
    assert!(renderer.variable("v999").unwrap_err().message.contains("deep"));
}
