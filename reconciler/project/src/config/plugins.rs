//! Where modules and plugins are looked for, besides beside playbooks, in roles and in collections.

use std::path::PathBuf;

use super::resolve::Settings;

#[derive(Clone, Debug)]
pub struct PluginConfig {
    pub library: Vec<PathBuf>,
    pub module_utils: Vec<PathBuf>,
    pub filters: Vec<PathBuf>,
    pub tests: Vec<PathBuf>,
    pub lookups: Vec<PathBuf>,
    pub actions: Vec<PathBuf>,
    pub vars: Vec<PathBuf>,
    /// In rising precedence. Ansible's own has its short name.
    pub enabled_vars: Vec<String>,
    pub enabled_callbacks: Vec<String>,
}

impl PluginConfig {
    pub(super) fn new(settings: &Settings) -> Self {
        let enabled: Vec<String> = settings.list("VARIABLE_PLUGINS_ENABLED");
        Self {
            library: settings.list("DEFAULT_MODULE_PATH"),
            module_utils: settings.list("DEFAULT_MODULE_UTILS_PATH"),
            filters: settings.list("DEFAULT_FILTER_PLUGIN_PATH"),
            tests: settings.list("DEFAULT_TEST_PLUGIN_PATH"),
            lookups: settings.list("DEFAULT_LOOKUP_PLUGIN_PATH"),
            actions: settings.list("DEFAULT_ACTION_PLUGIN_PATH"),
            vars: settings.list("DEFAULT_VARS_PLUGIN_PATH"),
            enabled_vars: enabled.iter().map(|name| crate::short_name(name).to_owned()).collect(),
            enabled_callbacks: settings.list("CALLBACKS_ENABLED"),
        }
    }
}
