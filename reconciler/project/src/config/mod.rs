//! ansible.cfg and the `ANSIBLE_*` environment variables.

mod galaxy;
mod plugins;
mod resolve;
mod settings;

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

pub use galaxy::GalaxyServer;
use moorline_template::{Map, Value};
pub use plugins::PluginConfig;
use resolve::Settings;
pub(crate) use settings::VARS_EXTENSIONS;

use crate::{Diagnostic, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gathering {
    #[default]
    Implicit,
    Explicit,
    Smart,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HashBehaviour {
    #[default]
    Replace,
    Merge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Ignore,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FactCacheConfig {
    pub dir: PathBuf,
    pub prefix: String,
    /// In seconds; 0 for never.
    pub timeout: u64,
}

/// How inventory sources are read.
#[derive(Clone, Debug)]
pub struct InventoryConfig {
    /// If false, a source that is a script is an error, and is not run.
    pub allow_scripts: bool,
    /// Whether it is an error, not a warning, that any one source can't be read.
    pub any_unparsed_is_failed: bool,
    /// Whether it is an error that no source can be read.
    pub unparsed_is_failed: bool,
    pub formats: Vec<String>,
    pub ignored_endings: Vec<String>,
    pub ignored_patterns: Vec<String>,
    /// Whether `web-1` becomes `web_1`.
    pub sanitize_group_names: bool,
    pub pattern_mismatch: Severity,
    pub export: bool,
    /// For a `constructed` source with `use_extra_vars`. The caller sets them.
    pub extra_vars: Map,
}

#[derive(Clone)]
pub struct Config {
    /// Stands for the working directory.
    pub base_dir: PathBuf,
    /// Stands for the environment, in lookups and in the programs that a repository runs.
    pub env: Arc<BTreeMap<String, String>>,
    pub file: Option<PathBuf>,
    pub inventory: Vec<PathBuf>,
    pub inventory_options: InventoryConfig,
    pub roles_path: Vec<PathBuf>,
    pub collections_path: Vec<PathBuf>,
    pub plugins: PluginConfig,
    /// For commands that have no playbook.
    pub playbook_dir: Option<PathBuf>,
    pub forks: usize,
    pub remote_user: Option<String>,
    pub remote_port: Option<u16>,
    pub private_key_file: Option<PathBuf>,
    pub host_key_checking: bool,
    pub timeout: u64,
    pub task_timeout: u64,
    pub ssh_args: Option<String>,
    pub ssh_common_args: Option<String>,
    pub ssh_extra_args: Option<String>,
    pub ssh_retries: u32,
    pub transport: String,
    /// The shell of `shell` tasks.
    pub executable: String,
    /// `become`.
    pub escalate: bool,
    pub become_user: String,
    pub become_method: String,
    pub become_exe: Option<String>,
    pub become_flags: Option<String>,
    pub become_ask_pass: bool,
    pub become_password_file: Option<PathBuf>,
    pub ask_pass: bool,
    pub connection_password_file: Option<PathBuf>,
    pub ask_vault_pass: bool,
    pub vault_password_file: Option<PathBuf>,
    pub vault_identity: String,
    pub vault_identity_list: Vec<String>,
    pub vault_encrypt_identity: Option<String>,
    pub vault_id_match: bool,
    pub editor: String,
    pub gathering: Gathering,
    pub fact_cache: Option<FactCacheConfig>,
    pub inject_facts_as_vars: bool,
    pub force_handlers: bool,
    pub any_errors_fatal: bool,
    pub error_on_missing_handler: bool,
    pub private_role_vars: bool,
    pub allow_broken_conditionals: bool,
    pub hash_behaviour: HashBehaviour,
    pub duplicate_keys: Severity,
    pub vars_extensions: Vec<String>,
    pub strategy: String,
    pub run_tags: Vec<String>,
    pub skip_tags: Vec<String>,
    pub display_skipped_hosts: bool,
    pub display_ok_hosts: bool,
    pub diff_always: bool,
    pub no_log: bool,
    pub verbosity: u8,
    pub poll_interval: u64,
    pub ansible_managed: Option<String>,
    /// The module of an ad hoc command that names none.
    pub module_name: String,
    pub warnings: Vec<Diagnostic>,
    settings: Settings,
}

// The environment may hold secrets.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("base_dir", &self.base_dir)
            .field("file", &self.file)
            .finish_non_exhaustive()
    }
}

impl Config {
    /// Reads the configuration that Ansible would, run in the absolute `base_dir` with `env`.
    pub fn load(base_dir: &Path, env: &BTreeMap<String, String>) -> Result<Self> {
        let (file, warning) = resolve::find_file(base_dir, env);
        let settings = Settings::resolve(file.as_deref(), base_dir, env)?;
        Ok(Self {
            file,
            warnings: warning.into_iter().collect(),
            ..Self::from_settings(settings, base_dir, env)?
        })
    }

    fn from_settings(settings: Settings, base_dir: &Path, env: &BTreeMap<String, String>) -> Result<Self> {
        let text = |name| settings.text(name).unwrap_or_default();
        Ok(Self {
            base_dir: base_dir.to_owned(),
            env: Arc::new(env.clone()),
            file: None,
            inventory: settings.list("DEFAULT_HOST_LIST"),
            inventory_options: inventory_options(&settings),
            roles_path: settings.list("DEFAULT_ROLES_PATH"),
            collections_path: settings.list("COLLECTIONS_PATHS"),
            plugins: PluginConfig::new(&settings),
            playbook_dir: settings.path("PLAYBOOK_DIR"),
            forks: settings.number("DEFAULT_FORKS").unwrap_or(1).max(1),
            remote_user: settings.text("DEFAULT_REMOTE_USER"),
            remote_port: remote_port(&settings)?,
            private_key_file: settings.path("DEFAULT_PRIVATE_KEY_FILE"),
            host_key_checking: settings.flag("HOST_KEY_CHECKING"),
            timeout: settings.number("DEFAULT_TIMEOUT").unwrap_or_default(),
            task_timeout: settings.number("TASK_TIMEOUT").unwrap_or_default(),
            ssh_args: settings.text("ssh_args"),
            ssh_common_args: settings.text("ssh_common_args"),
            ssh_extra_args: settings.text("ssh_extra_args"),
            ssh_retries: settings.number("reconnection_retries").unwrap_or_default(),
            transport: text("DEFAULT_TRANSPORT"),
            executable: text("DEFAULT_EXECUTABLE"),
            escalate: settings.flag("DEFAULT_BECOME"),
            become_user: text("DEFAULT_BECOME_USER"),
            become_method: text("DEFAULT_BECOME_METHOD"),
            become_exe: settings.text("DEFAULT_BECOME_EXE"),
            become_flags: settings.text("DEFAULT_BECOME_FLAGS"),
            become_ask_pass: settings.flag("DEFAULT_BECOME_ASK_PASS"),
            become_password_file: settings.path("BECOME_PASSWORD_FILE"),
            ask_pass: settings.flag("DEFAULT_ASK_PASS"),
            connection_password_file: settings.path("CONNECTION_PASSWORD_FILE"),
            ask_vault_pass: settings.flag("DEFAULT_ASK_VAULT_PASS"),
            vault_password_file: settings.path("DEFAULT_VAULT_PASSWORD_FILE"),
            vault_identity: text("DEFAULT_VAULT_IDENTITY"),
            vault_identity_list: settings.list("DEFAULT_VAULT_IDENTITY_LIST"),
            vault_encrypt_identity: settings.text("DEFAULT_VAULT_ENCRYPT_IDENTITY"),
            vault_id_match: settings.flag("DEFAULT_VAULT_ID_MATCH"),
            editor: editor(&settings, env),
            gathering: gathering(&text("DEFAULT_GATHERING")),
            fact_cache: fact_cache(&settings)?,
            inject_facts_as_vars: settings.flag("INJECT_FACTS_AS_VARS"),
            force_handlers: settings.flag("DEFAULT_FORCE_HANDLERS"),
            any_errors_fatal: settings.flag("ANY_ERRORS_FATAL"),
            error_on_missing_handler: settings.flag("ERROR_ON_MISSING_HANDLER"),
            private_role_vars: settings.flag("DEFAULT_PRIVATE_ROLE_VARS"),
            allow_broken_conditionals: settings.flag("ALLOW_BROKEN_CONDITIONALS"),
            hash_behaviour: hash_behaviour(&text("DEFAULT_HASH_BEHAVIOUR")),
            duplicate_keys: severity(&text("DUPLICATE_YAML_DICT_KEY")),
            vars_extensions: settings.list("YAML_FILENAME_EXTENSIONS"),
            strategy: text("DEFAULT_STRATEGY"),
            run_tags: settings.list("TAGS_RUN"),
            skip_tags: settings.list("TAGS_SKIP"),
            display_skipped_hosts: settings.flag("DISPLAY_SKIPPED_HOSTS"),
            display_ok_hosts: settings.flag("display_ok_hosts"),
            diff_always: settings.flag("DIFF_ALWAYS"),
            no_log: settings.flag("DEFAULT_NO_LOG"),
            verbosity: settings.number("DEFAULT_VERBOSITY").unwrap_or(u8::MAX),
            poll_interval: settings.number("DEFAULT_POLL_INTERVAL").unwrap_or_default(),
            ansible_managed: settings.text("DEFAULT_MANAGED_STR"),
            module_name: text("DEFAULT_MODULE_NAME"),
            warnings: Vec::new(),
            settings,
        })
    }

    /// The absolute path for a name that a user gave, with `~` and `$NAME` expanded.
    pub fn resolve(&self, name: &str) -> PathBuf {
        resolve::expand_path(name, &self.base_dir, &self.env)
    }

    pub fn expand_home(&self, name: &str) -> String {
        resolve::expand_home(name, &self.env)
    }

    /// A setting by the name that `ansible-config` gives it.
    pub fn setting(&self, name: &str) -> Option<&Value> {
        self.settings.get(name)
    }
}

fn editor(settings: &Settings, env: &BTreeMap<String, String>) -> String {
    settings.text("EDITOR").or_else(|| env.get("EDITOR").cloned()).unwrap_or_else(|| "vi".to_owned())
}

fn gathering(word: &str) -> Gathering {
    match word {
        "explicit" => Gathering::Explicit,
        "smart" => Gathering::Smart,
        _ => Gathering::Implicit,
    }
}

fn hash_behaviour(word: &str) -> HashBehaviour {
    if word == "merge" { HashBehaviour::Merge } else { HashBehaviour::Replace }
}

fn severity(word: &str) -> Severity {
    match word {
        "error" => Severity::Error,
        "ignore" => Severity::Ignore,
        _ => Severity::Warning,
    }
}

fn remote_port(settings: &Settings) -> Result<Option<u16>> {
    let port = settings.number::<u32>("DEFAULT_REMOTE_PORT").map(u16::try_from);
    port.transpose().map_err(|_| Diagnostic::new("`remote_port` must be below 65536"))
}

fn fact_cache(settings: &Settings) -> Result<Option<FactCacheConfig>> {
    if settings.text("CACHE_PLUGIN").as_deref() != Some("jsonfile") {
        return Ok(None);
    }
    let dir = settings.path("CACHE_PLUGIN_CONNECTION").ok_or_else(|| {
        Diagnostic::new("`fact_caching = jsonfile` needs a folder")
            .hint("name one in `fact_caching_connection`")
    })?;
    let prefix = settings.text("CACHE_PLUGIN_PREFIX").unwrap_or_default();
    Ok(Some(FactCacheConfig {
        dir,
        prefix,
        timeout: settings.number("CACHE_PLUGIN_TIMEOUT").unwrap_or_default(),
    }))
}

fn inventory_options(settings: &Settings) -> InventoryConfig {
    let formats: Vec<String> = settings.list("INVENTORY_ENABLED");
    let group_names = settings.text("TRANSFORM_INVALID_GROUP_CHARS").unwrap_or_default();
    InventoryConfig {
        allow_scripts: true,
        any_unparsed_is_failed: settings.flag("INVENTORY_ANY_UNPARSED_IS_FAILED"),
        unparsed_is_failed: settings.flag("INVENTORY_UNPARSED_IS_FAILED"),
        formats: formats.iter().map(|name| crate::short_name(name).to_owned()).collect(),
        ignored_endings: settings.list("INVENTORY_IGNORE_EXTS"),
        ignored_patterns: settings.list("INVENTORY_IGNORE_PATTERNS"),
        sanitize_group_names: matches!(group_names.as_str(), "always" | "silently"),
        pattern_mismatch: severity(&settings.text("HOST_PATTERN_MISMATCH").unwrap_or_default()),
        export: settings.flag("INVENTORY_EXPORT"),
        extra_vars: Map::new(),
    }
}
