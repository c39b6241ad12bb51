//! Unknown values, marks, trust and laziness.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use moorline_template::{ErrorKind, Map, Marks, Renderer, Scope, Sealed, Text, Unknown, Value};

use crate::support::{map, render_file, renderer, template};

#[derive(Debug)]
struct Vaulted;

impl Sealed for Vaulted {
    fn open(&self) -> Result<Value, String> {
        Ok("hunter2".into())
    }

    fn ciphertext(&self) -> &str {
        "$ANSIBLE_VAULT;1.1;AES256\n3132\n"
    }
}

fn fixture() -> Renderer {
    let unknown = Value::Unknown(Arc::new(Unknown { host: "web1".into(), task: "probe".into() }));
    let (secret, hostile) = (Value::Sealed(Arc::new(Vaulted)), Value::from("{{ 1 / 0 }}"));
    renderer(map([
        ("u", unknown.clone()),
        ("derived", template("{{ u.stdout }}")),
        ("held", map([("known", Value::Int(1)), ("u", unknown.clone()), ("secret", secret.clone())]).into()),
        ("listed", vec![Value::Int(1), unknown].into()),
        ("secret", secret),
        ("dsn", template("db:{{ secret }}")),
        (
            "out",
            Value::from(map([("stdout", hostile), ("test", "1 == 1".into())])).with_marks(Marks::UNTRUSTED),
        ),
    ]))
}

#[test]
fn nothing_makes_an_unknown_value_known() {
    let expressions = "u; u.a[0].b(); u[1:]; derived; held; listed; held.u; u | default(1); derived | d(1, true)
        u is defined; u is undefined; u is none; u is changed; u is failed; u | type_debug; u | mandatory
        u | ternary(1, 2); 1 if u else 2; not u; u or 1; -u; u + 1; 'a' ~ u; u == 1; 1 < u < 3; 1 in u; u in [1]
        2 in listed; {u: 1}; '%s' % u; '{}'.format(u); 'a'.split(u); held[u]; held.get(u, 1); range(u) | list
        missing | default(u); missing | replace(u, 'a') | default(1); lookup('list', u, errors='ignore')
        lookup('vars', 'u') | default(1); listed | join; listed | sort | length; listed | select | list
        listed | select('defined') | length; listed | map('default', 1); listed | last; listed | unique | length
        [held] | map(attribute='u', default=1); [held] | selectattr('u', 'defined') | length; listed | sum
        held | to_json; held | to_yaml; held | string; held | combine({}) | length; held | dict2items | length
        held | json_query('u'); listed | flatten | length; listed is all; listed | hash; listed | ipaddr
        {'results': listed} is changed; [held] | subelements('u', skip_missing=true); listed == [1, 2]
        u | bool; u | int; vars.u; {'a': held} | combine({'a': {'u': {}}}, recursive=true) | json_query('a.u')";
    for expression in expressions.split([';', '\n']) {
        let kind = fixture().evaluate(expression).map_err(|error| error.kind);
        assert_eq!(kind, Err(ErrorKind::Unknown), "{expression}");
    }
    for source in [
        "a{{ u }}",
        "{% if u %}{% endif %}",
        "{% for i in u %}{% endfor %}",
        "{% include u %}",
        "{% set l = [] %}{% set _ = l.append(u) %}{{ l }}",
    ] {
        let error = render_file(&fixture(), source).unwrap_err();
        assert_eq!(&*error.unknown.expect(source).task, "probe");
    }
    assert_eq!(fixture().condition(&template("{{ u }}")).unwrap_err().kind, ErrorKind::Unknown);
}

#[test]
fn an_unknown_value_that_is_not_used_does_no_harm() {
    for expression in
        ["held.known", "listed[0]", "1 or u", "1 if true else u", "1 | default(u)", "listed | first"]
    {
        assert_eq!(fixture().evaluate(expression), Ok(Value::Int(1)), "{expression}");
    }
}

#[test]
fn a_render_carries_the_marks_of_what_it_read() {
    let cases = [
        ("held.known", Marks::empty()),
        ("1 if true else secret", Marks::empty()),
        ("60 | random(seed='a')", Marks::empty()),
        ("'%Y' | strftime(0)", Marks::empty()),
        ("held.secret | length", Marks::SECRET),
        ("dsn | b64encode", Marks::SECRET),
        ("dsn + 1", Marks::SECRET),
        ("lookup('vars', 'dsn')", Marks::SECRET),
        ("'a' | password_hash('md5', 'salt')", Marks::SECRET),
        ("'a' | password_hash('md5')", Marks::SECRET | Marks::VOLATILE),
        ("out.stdout", Marks::UNTRUSTED),
        ("now()", Marks::VOLATILE),
        ("'%Y' | strftime", Marks::VOLATILE),
        ("[1, 2] | shuffle", Marks::VOLATILE),
        ("'/etc' is exists", Marks::EXTERNAL),
    ];
    for (expression, marks) in cases {
        let renderer = fixture();
        drop(renderer.with_vars(Map::new()).evaluate(expression));
        assert_eq!(renderer.marks(), marks, "{expression}");
    }
}

#[test]
fn text_from_a_host_is_never_run() {
    for source in [
        "{{ out.stdout }}",
        "{{ lookup('list', out.stdout) }}",
        "{{ [out.stdout] | to_yaml | from_yaml | first }}",
    ] {
        assert_eq!(fixture().render(&template(source)), Ok("{{ 1 / 0 }}".into()), "{source}");
    }
    assert!(fixture().condition(&template("{{ out.test }}")).unwrap_err().message.contains("untrusted"));
}

#[test]
fn a_vault_value_can_stay_encrypted() {
    let text = |expression| fixture().evaluate(expression).unwrap().to_string();
    assert_eq!(text("[secret is vault_encrypted, dsn is vault_encrypted]"), "[True, False]");
    assert_eq!(text("[secret] | to_json"), r#"["hunter2"]"#);
    assert!(text("secret | to_json(vault_to_text=false)").starts_with(r#"{"__ansible_vault": "$ANSIBLE"#));
    let encrypted = "a: !vault |\n    $ANSIBLE_VAULT;1.1;AES256\n    3132\n";
    assert_eq!(text("{'a': secret} | to_nice_yaml(vault_behavior='keep_encrypted')"), encrypted);
    assert_eq!(text("[secret] | to_yaml(vault_behavior='redact')"), "[<redacted>]\n");
    let unrendered = Value::from(map([("b", template("{{ x }}")), ("a", Value::Sealed(Arc::new(Vaulted)))]));
    assert_eq!(unrendered.to_nice_yaml().unwrap(), format!("{encrypted}b: '{{{{ x }}}}'\n"));
}

#[derive(Debug, Default)]
struct Hosts {
    reads: AtomicUsize,
}

impl Scope for Hosts {
    fn get(&self, name: &str) -> Option<Value> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        let vars = map([
            ("name", name.into()),
            ("fqdn", template("{{ name }}.lan")),
            ("bad", template("{{ 1 / 0 }}")),
        ]);
        Some(Value::Scope(Arc::new(vars)))
    }

    fn names(&self) -> Vec<Text> {
        (0..100).map(|number| format!("h{number}").into()).collect()
    }
}

#[test]
fn a_loop_over_hosts_reads_each_once_and_renders_in_its_own_scope() {
    let sources = [
        "{% for h in hostvars %}{{ hostvars[h].fqdn }}{{ ' ' if hostvars[h].name }}{% endfor %}",
        "{{ hostvars | map('extract', hostvars, 'fqdn') | join(' ') }}",
        "{{ hostvars.values() | map(attribute='fqdn') | join(' ') }}",
        "{{ hostvars | dict2items | map(attribute='value.fqdn') | join(' ') }}",
        "{{ hostvars | json_query('*.fqdn') | join(' ') }}",
    ];
    for source in sources {
        let hosts = Arc::new(Hosts::default());
        let renderer = renderer(map([("hostvars", Value::Scope(hosts.clone())), ("name", "own".into())]));
        assert!(
            renderer.render(&template(source)).unwrap().to_string().starts_with("h0.lan h1.lan "),
            "{source}"
        );
        assert_eq!(hosts.reads.load(Ordering::Relaxed), 100, "{source}");
    }
}
