//! Each function panics if its parser does, or gives a result that can't be right.

#![allow(clippy::unwrap_used)]

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::Path,
    sync::{Arc, LazyLock},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use moorline_engine::{Project, Sources};
use moorline_project::{Config, Files, Inventory, LookupPolicy, NativeLookups, args, yaml};
use moorline_protocol::{Call, Reply, frame};
use moorline_template::{FileOptions, Lookups, Map, RenderError, Renderer, Templar, Value};
use moorline_transport::{HostKeyPolicy, NewHosts};
use tempfile::TempDir;

pub type Parser = (&'static str, fn(&[u8]));

/// The names are those of the folders in `seeds`.
pub const PARSERS: [Parser; 11] = [
    ("arguments", arguments),
    ("config", config),
    ("ini", ini),
    ("jinja", jinja),
    ("journal", journal),
    ("known_hosts", known_hosts),
    ("pattern", pattern),
    ("playbook", playbook),
    ("protocol", protocol),
    ("vault", vault),
    ("yaml", yaml),
];
const QUIET: LookupPolicy = LookupPolicy { run_commands: false, write_files: false, kept: None };

static CONFIG: LazyLock<Config> =
    LazyLock::new(|| Config::load(Path::new("/nonexistent"), &BTreeMap::new()).unwrap());

fn folder_with(name: &str, content: &[u8]) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    folder
}

fn files() -> Arc<Files> {
    Files::new(Arc::default())
}

fn read_yaml(text: &str) -> Option<Value> {
    yaml::parse(text, Path::new("input.yml").into(), &Arc::default()).ok().map(|node| node.to_value())
}

fn read_ini(input: &[u8]) -> Option<Inventory> {
    let folder = folder_with("hosts.ini", input);
    Inventory::load(&[folder.path().join("hosts.ini").display().to_string()], &CONFIG, &files()).ok()
}

/// What is read can be written, and reads the same again.
fn yaml(input: &[u8]) {
    let Some(data) = read_yaml(&String::from_utf8_lossy(input)).map(|value| value.to_json()) else { return };
    if let Ok(written) = Value::from_json(data.clone()).to_yaml(2) {
        assert_eq!(read_yaml(&written).map(|value| value.to_json()), Some(data), "{written}");
    }
}

fn playbook(input: &[u8]) {
    let folder = folder_with("site.yml", input);
    let config = Config::load(folder.path(), &BTreeMap::new()).unwrap();
    let (inventory, playbooks) = (Inventory::empty(&config), vec!["site.yml".to_owned()]);
    let (files, extra_vars, modules) = (files(), Map::new(), Vec::new());
    Project::survey(Sources { config, files, inventory, playbooks, extra_vars, modules, lookups: QUIET });
}

fn config(input: &[u8]) {
    _ = Config::load(folder_with("ansible.cfg", input).path(), &BTreeMap::new());
}

/// `all` has each host once.
fn ini(input: &[u8]) {
    let Some(inventory) = read_ini(input) else { return };
    let all = inventory.groups().get("all").and_then(Value::as_list).unwrap().len();
    assert_eq!(all, inventory.hosts().count());
}

/// It names no host twice, and none that is not there.
fn pattern(input: &[u8]) {
    static FLEET: LazyLock<Inventory> =
        LazyLock::new(|| read_ini(b"[web]\nweb[1:5]\n[db]\ndb1\nweb1").unwrap());
    let Ok(selection) = FLEET.select(&String::from_utf8_lossy(input)) else { return };
    let mut seen = HashSet::new();
    assert!(selection.hosts.iter().all(|host| seen.insert(host) && FLEET.resolve(host).is_some()));
}

/// Text with no special character is the same after it has been quoted.
fn arguments(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    _ = (args::parse(&text, false), args::parse(&text, true));
    let plain = text.replace(['"', '\\', '{', '}'], "");
    assert_eq!(args::parse(&format!("key=\"{plain}\""), false).unwrap().named, [("key".to_owned(), plain)]);
}

/// No lookups, so that no input reads this machine's files.
struct OnlyYaml(NativeLookups);

impl Lookups for OnlyYaml {
    fn has(&self, _: &str) -> bool {
        false
    }

    fn lookup(&self, _: &str, _: &[Value], _: &Map, _: &Renderer) -> Result<Vec<Value>, RenderError> {
        Ok(Vec::new())
    }

    fn parse_yaml(&self, text: &str) -> Result<Value, String> {
        self.0.parse_yaml(text)
    }
}

fn jinja(input: &[u8]) {
    const VARIABLES: &str = include_str!("../../../reconciler/template/tests/cases/vars.json");
    static SCOPE: LazyLock<Arc<Map>> =
        LazyLock::new(|| read_yaml(VARIABLES).unwrap().as_map().unwrap().clone().into());
    let source = String::from_utf8_lossy(input);
    let renderer =
        Templar::new(Arc::new(OnlyYaml(NativeLookups::new(files(), &CONFIG, QUIET)))).renderer(SCOPE.clone());
    _ = renderer.render(&Value::trusted(&source, None));
    _ = renderer.render_file(Path::new("/nonexistent/input.j2"), &source, &FileOptions::default());
    _ = renderer.condition(&Value::from(&*source));
}

/// Damaged data gives the seed's text or nothing.
fn vault(input: &[u8]) {
    let opened = moorline_vault::Envelope::parse(input).ok().and_then(|sealed| sealed.decrypt(b"password"));
    assert!(opened.is_none_or(|text| text == b"the secret\n"));
}

/// No seed has this key, so no damage makes it known.
fn known_hosts(input: &[u8]) {
    let key = BASE64_STANDARD
        .decode("AAAAC3NzaC1lZDI1NTE5AAAAICCR9aYdAr4IzpbaLIjlVGxDyXq+AHkZfb1Q9NICX4tq")
        .unwrap();
    let folder = folder_with("known_hosts", input);
    let policy =
        HostKeyPolicy { files: vec![folder.path().join("known_hosts")], new_hosts: NewHosts::Refuse };
    assert!(policy.verify("web1", 22, &key).is_err());
}

/// A ledger that opens can be read.
fn journal(input: &[u8]) {
    let folder = folder_with("environments/prod/journal.jsonl", input);
    fs::write(folder.path().join("key"), "the key that the seed was written with").unwrap();
    if let Ok(ledger) = moorline_state::Store::open(folder.path()).and_then(|store| store.ledger("prod")) {
        _ = ledger.history(&Default::default());
    }
}

fn protocol(mut input: &[u8]) {
    while let Ok(frame) = frame::read(&mut input) {
        assert!(frame.payload.len() <= frame.kind.limit());
        _ = serde_json::from_slice::<Call>(&frame.payload);
        if let Ok(reply) = serde_json::from_slice::<Reply>(&frame.payload) {
            Reply::from_result(reply.into_result());
        }
    }
}
