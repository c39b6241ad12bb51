//! Finds a repository's playbook and inventories, by the names that people give them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use moorline_project::Config;
use moorline_project::yaml::{self, NodeKind};
use walkdir::WalkDir;

const MAIN_PLAYBOOKS: [&str; 3] = ["site", "main", "playbook"];
const INVENTORY_FOLDERS: [&str; 4] = ["inventories", "inventory", "environments", "envs"];
const STAGES: [&str; 8] = ["production", "prod", "staging", "stage", "development", "dev", "testing", "qa"];
const ONLY_ENVIRONMENT: &str = "prod";

pub(super) struct Layout {
    pub playbook: String,
    /// By the name of their environment.
    pub inventories: BTreeMap<String, String>,
    pub needs_vault_password: bool,
}

impl Layout {
    pub fn find(root: &Path, playbook: Option<String>, inventory: Option<String>) -> Result<Self> {
        let config = Config::load(root, &BTreeMap::new())?;
        let inventories = match inventory {
            Some(path) => BTreeMap::from([(ONLY_ENVIRONMENT.to_owned(), path)]),
            None => find_inventories(root, &config)?,
        };
        let playbook = playbook.map_or_else(|| find_playbook(root), Ok)?;
        Ok(Self { playbook, inventories, needs_vault_password: has_vault_data(root) })
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.inventories.values().chain([&self.playbook])
    }
}

/// As paths from the root, in order.
fn entries(root: &Path, folder: &str) -> Vec<String> {
    let names =
        fs::read_dir(root.join(folder)).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let names = names.filter(|name| !name.as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> =
        names.filter_map(|name| Some(Path::new(folder).join(name).to_str()?.to_owned())).collect();
    paths.sort();
    paths
}

fn stem(path: &str) -> &str {
    Path::new(path).file_stem().and_then(|stem| stem.to_str()).unwrap_or(path)
}

fn is_playbook(file: &Path) -> bool {
    let is_yaml = file.extension().is_some_and(|extension| extension == "yml" || extension == "yaml");
    let text = is_yaml.then(|| fs::read_to_string(file).ok()).flatten();
    let tree = text.and_then(|text| yaml::parse(&text, file.into(), &Default::default()).ok());
    let keys = ["hosts", "import_playbook", "ansible.builtin.import_playbook"];
    tree.is_some_and(|tree| match &tree.kind {
        NodeKind::List(plays) => plays.iter().any(|play| keys.iter().any(|key| play.get(key).is_some())),
        _ => false,
    })
}

fn find_playbook(root: &Path) -> Result<String> {
    let mut found = ["", "playbooks", "ansible"].map(|folder| entries(root, folder)).concat();
    found.retain(|path| is_playbook(&root.join(path)));
    let main = MAIN_PLAYBOOKS.iter().find_map(|name| found.iter().find(|path| stem(path) == *name));
    match (main, &found[..]) {
        (Some(only), _) | (None, [only]) => Ok(only.clone()),
        (None, []) => bail!("found no playbook; name it with --playbook"),
        (None, several) => bail!("found the playbooks {}; name one with --playbook", several.join(", ")),
    }
}

fn find_inventories(root: &Path, config: &Config) -> Result<BTreeMap<String, String>> {
    let is_inventory = |path: &String| {
        let extension = Path::new(path).extension().and_then(|extension| extension.to_str());
        let is_variables = matches!(stem(path), "group_vars" | "host_vars");
        let has_kind = matches!(extension, None | Some("ini" | "yml" | "yaml" | "toml" | "json"));
        has_kind && !is_variables && !stem(path).starts_with("README") && !is_playbook(&root.join(path))
    };
    let is_stage = |path: &String| STAGES.contains(&stem(path));
    // The plain files of `inventory/` are most often parts of one.
    let in_folders = INVENTORY_FOLDERS.iter().flat_map(|folder| entries(root, folder));
    let in_folders = in_folders
        .filter(|path| !path.starts_with("inventory/") || root.join(path).is_dir() || is_stage(path));
    let mut stages = BTreeMap::new();
    for path in in_folders.chain(entries(root, "").into_iter().filter(is_stage)).filter(is_inventory) {
        stages.entry(environment_name(&path)).or_insert(path);
    }
    if !stages.is_empty() {
        return Ok(stages);
    }
    let configured =
        config.inventory.iter().filter_map(|path| Some(path.strip_prefix(root).ok()?.to_str()?.to_owned()));
    let usual = ["", "ansible"].map(|folder| entries(root, folder)).concat().into_iter();
    let usual = usual.filter(|path| matches!(stem(path), "hosts" | "inventory") && is_inventory(path));
    match configured.chain(usual).next() {
        Some(path) => Ok(BTreeMap::from([(ONLY_ENVIRONMENT.to_owned(), path)])),
        None => bail!("found no inventory in the repository; name it with --inventory"),
    }
}

fn environment_name(inventory: &str) -> String {
    let name = stem(inventory).replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    name.trim_start_matches(['-', '_']).to_owned()
}

fn has_vault_data(root: &Path) -> bool {
    const LARGEST_READ: u64 = 1 << 20;
    let files = WalkDir::new(root).into_iter().filter_entry(|entry| entry.file_name() != ".git").flatten();
    let mut small =
        files.filter(|entry| entry.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_READ));
    small.any(|file| {
        let text = fs::read_to_string(file.path()).unwrap_or_default();
        text.lines().any(|line| line.trim_start().starts_with("$ANSIBLE_VAULT;"))
    })
}
