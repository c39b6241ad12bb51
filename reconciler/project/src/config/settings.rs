//! Each setting that is read: its names, its type and its default.

#[derive(Clone, Copy)]
pub enum Kind {
    Flag,
    Number,
    Text,
    OneOf(&'static [&'static str]),
    /// Words parted by commas.
    List,
    Path,
    /// Paths parted by this character.
    Paths(char),
    /// One that would change results, and that works only at one of these values.
    Only(&'static [&'static str]),
}

pub struct Setting {
    /// As `ansible-config` and the `config` lookup name it.
    pub name: &'static str,
    /// `section.key`, or a key of `[defaults]`. Of several, the last wins.
    pub keys: &'static str,
    /// Environment variables, less `ANSIBLE_`. Of several, the last wins.
    pub variables: &'static str,
    pub kind: Kind,
    /// Empty for none.
    pub default: &'static str,
}

const fn setting(
    name: &'static str,
    keys: &'static str,
    variables: &'static str,
    kind: Kind,
    default: &'static str,
) -> Setting {
    Setting { name, keys, variables, kind, default }
}

pub const VARS_EXTENSIONS: &str = ".yml,.yaml,.json";
const INVENTORY_FORMATS: &str = "host_list,script,auto,yaml,ini,toml";
const IGNORED_ENDINGS: &str = ".pyc,.pyo,.swp,.bak,~,.rpm,.md,.txt,.rst,.orig,.cfg,.retry";
const PRECEDENCE: &str = "all_inventory,groups_inventory,all_plugins_inventory,all_plugins_play,groups_plugins_inventory,groups_plugins_play";

use Kind::{Flag, List, Number, OneOf, Only, Path, Paths, Text};

/// `ANSIBLE_HOME` comes first, as other defaults are made from it.
#[rustfmt::skip]
pub const SETTINGS: &[Setting] = &[
    setting("ANSIBLE_HOME", "home", "HOME", Path, "~/.ansible"),
    setting("DEFAULT_HOST_LIST", "inventory", "INVENTORY", Paths(','), "/etc/ansible/hosts"),
    setting("DEFAULT_ROLES_PATH", "roles_path", "ROLES_PATH", Paths(':'), "{{HOME}}/roles:/usr/share/ansible/roles:/etc/ansible/roles"),
    setting("COLLECTIONS_PATHS", "collections_path", "COLLECTIONS_PATH", Paths(':'), "{{HOME}}/collections:/usr/share/ansible/collections"),
    setting("DEFAULT_MODULE_UTILS_PATH", "module_utils", "MODULE_UTILS", Paths(':'), "{{HOME}}/plugins/module_utils:/usr/share/ansible/plugins/module_utils"),
    setting("DEFAULT_MODULE_PATH", "library", "LIBRARY", Paths(':'), "{{HOME}}/plugins/modules:/usr/share/ansible/plugins/modules"),
    setting("DEFAULT_FILTER_PLUGIN_PATH", "filter_plugins", "FILTER_PLUGINS", Paths(':'), "{{HOME}}/plugins/filter:/usr/share/ansible/plugins/filter"),
    setting("DEFAULT_TEST_PLUGIN_PATH", "test_plugins", "TEST_PLUGINS", Paths(':'), "{{HOME}}/plugins/test:/usr/share/ansible/plugins/test"),
    setting("DEFAULT_LOOKUP_PLUGIN_PATH", "lookup_plugins", "LOOKUP_PLUGINS", Paths(':'), "{{HOME}}/plugins/lookup:/usr/share/ansible/plugins/lookup"),
    setting("DEFAULT_ACTION_PLUGIN_PATH", "action_plugins", "ACTION_PLUGINS", Paths(':'), "{{HOME}}/plugins/action:/usr/share/ansible/plugins/action"),
    setting("DEFAULT_VARS_PLUGIN_PATH", "vars_plugins", "VARS_PLUGINS", Paths(':'), "{{HOME}}/plugins/vars:/usr/share/ansible/plugins/vars"),
    setting("PLAYBOOK_DIR", "playbook_dir", "PLAYBOOK_DIR", Path, ""),

    setting("DEFAULT_FORKS", "forks", "FORKS", Number, "5"),
    setting("DEFAULT_TRANSPORT", "transport", "TRANSPORT", Text, "ssh"),
    setting("DEFAULT_REMOTE_USER", "remote_user", "REMOTE_USER", Text, ""),
    setting("DEFAULT_REMOTE_PORT", "remote_port", "REMOTE_PORT", Number, ""),
    setting("DEFAULT_PRIVATE_KEY_FILE", "private_key_file", "PRIVATE_KEY_FILE", Path, ""),
    setting("HOST_KEY_CHECKING", "host_key_checking ssh_connection.host_key_checking", "HOST_KEY_CHECKING SSH_HOST_KEY_CHECKING", Flag, "true"),
    setting("DEFAULT_TIMEOUT", "timeout ssh_connection.timeout", "TIMEOUT SSH_TIMEOUT", Number, "10"),
    setting("ssh_args", "ssh_connection.ssh_args", "SSH_ARGS", Text, ""),
    setting("ssh_common_args", "ssh_connection.ssh_common_args", "SSH_COMMON_ARGS", Text, ""),
    setting("ssh_extra_args", "ssh_connection.ssh_extra_args", "SSH_EXTRA_ARGS", Text, ""),
    setting("reconnection_retries", "connection.retries ssh_connection.retries", "SSH_RETRIES", Number, "0"),
    setting("DEFAULT_ASK_PASS", "ask_pass", "ASK_PASS", Flag, "false"),
    setting("CONNECTION_PASSWORD_FILE", "connection_password_file", "CONNECTION_PASSWORD_FILE", Path, ""),
    setting("DEFAULT_EXECUTABLE", "executable", "EXECUTABLE", Text, "/bin/sh"),

    setting("DEFAULT_BECOME", "privilege_escalation.become", "BECOME", Flag, "false"),
    setting("DEFAULT_BECOME_USER", "privilege_escalation.become_user sudo_become_plugin.user", "BECOME_USER SUDO_USER", Text, "root"),
    setting("DEFAULT_BECOME_METHOD", "privilege_escalation.become_method", "BECOME_METHOD", Text, "sudo"),
    setting("DEFAULT_BECOME_EXE", "privilege_escalation.become_exe sudo_become_plugin.executable", "BECOME_EXE SUDO_EXE", Text, ""),
    setting("DEFAULT_BECOME_FLAGS", "privilege_escalation.become_flags sudo_become_plugin.flags", "BECOME_FLAGS SUDO_FLAGS", Text, ""),
    setting("DEFAULT_BECOME_ASK_PASS", "privilege_escalation.become_ask_pass", "BECOME_ASK_PASS", Flag, "false"),
    setting("BECOME_PASSWORD_FILE", "become_password_file", "BECOME_PASSWORD_FILE", Path, ""),

    setting("DEFAULT_ASK_VAULT_PASS", "ask_vault_pass", "ASK_VAULT_PASS", Flag, "false"),
    setting("DEFAULT_VAULT_PASSWORD_FILE", "vault_password_file", "VAULT_PASSWORD_FILE", Path, ""),
    setting("DEFAULT_VAULT_IDENTITY", "vault_identity", "VAULT_IDENTITY", Text, "default"),
    setting("DEFAULT_VAULT_IDENTITY_LIST", "vault_identity_list", "VAULT_IDENTITY_LIST", List, ""),
    setting("DEFAULT_VAULT_ENCRYPT_IDENTITY", "vault_encrypt_identity", "VAULT_ENCRYPT_IDENTITY", Text, ""),
    setting("DEFAULT_VAULT_ID_MATCH", "vault_id_match", "VAULT_ID_MATCH", Flag, "false"),
    setting("EDITOR", "editor", "EDITOR", Text, ""),

    setting("DEFAULT_GATHERING", "gathering", "GATHERING", OneOf(&["implicit", "explicit", "smart"]), "implicit"),
    setting("CACHE_PLUGIN", "fact_caching", "CACHE_PLUGIN", Only(&["memory", "jsonfile"]), "memory"),
    setting("CACHE_PLUGIN_CONNECTION", "fact_caching_connection", "CACHE_PLUGIN_CONNECTION", Path, ""),
    setting("CACHE_PLUGIN_PREFIX", "fact_caching_prefix", "CACHE_PLUGIN_PREFIX", Text, ""),
    setting("CACHE_PLUGIN_TIMEOUT", "fact_caching_timeout", "CACHE_PLUGIN_TIMEOUT", Number, "86400"),
    setting("INJECT_FACTS_AS_VARS", "inject_facts_as_vars", "INJECT_FACT_VARS", Flag, "true"),

    setting("DEFAULT_STRATEGY", "strategy", "STRATEGY", Text, "linear"),
    setting("TASK_TIMEOUT", "task_timeout", "TASK_TIMEOUT", Number, "0"),
    setting("DEFAULT_POLL_INTERVAL", "poll_interval", "POLL_INTERVAL", Number, "15"),
    setting("DEFAULT_FORCE_HANDLERS", "force_handlers", "FORCE_HANDLERS", Flag, "false"),
    setting("ANY_ERRORS_FATAL", "any_errors_fatal", "ANY_ERRORS_FATAL", Flag, "false"),
    setting("ERROR_ON_MISSING_HANDLER", "error_on_missing_handler", "ERROR_ON_MISSING_HANDLER", Flag, "true"),
    setting("DEFAULT_PRIVATE_ROLE_VARS", "private_role_vars", "PRIVATE_ROLE_VARS", Flag, "false"),
    setting("DEFAULT_HASH_BEHAVIOUR", "hash_behaviour", "HASH_BEHAVIOUR", OneOf(&["replace", "merge"]), "replace"),
    setting("ALLOW_BROKEN_CONDITIONALS", "allow_broken_conditionals", "ALLOW_BROKEN_CONDITIONALS", Flag, "false"),
    setting("TAGS_RUN", "tags.run", "RUN_TAGS", List, ""),
    setting("TAGS_SKIP", "tags.skip", "SKIP_TAGS", List, ""),
    setting("DEFAULT_MANAGED_STR", "ansible_managed", "", Text, ""),
    setting("DEFAULT_MODULE_NAME", "module_name", "", Text, "command"),
    setting("DUPLICATE_YAML_DICT_KEY", "duplicate_dict_key", "DUPLICATE_YAML_DICT_KEY", OneOf(&["warn", "error", "ignore"]), "warn"),
    setting("YAML_FILENAME_EXTENSIONS", "yaml_valid_extensions", "YAML_FILENAME_EXT", List, VARS_EXTENSIONS),

    setting("DEFAULT_NO_LOG", "no_log", "NO_LOG", Flag, "false"),
    setting("DEFAULT_VERBOSITY", "verbosity", "VERBOSITY", Number, "0"),
    setting("DISPLAY_SKIPPED_HOSTS", "display_skipped_hosts", "DISPLAY_SKIPPED_HOSTS", Flag, "true"),
    setting("display_ok_hosts", "display_ok_hosts", "DISPLAY_OK_HOSTS", Flag, "true"),
    setting("DIFF_ALWAYS", "diff.always", "DIFF_ALWAYS", Flag, "false"),
    setting("CALLBACKS_ENABLED", "callbacks_enabled", "CALLBACKS_ENABLED", List, ""),

    setting("INVENTORY_ENABLED", "inventory.enable_plugins", "INVENTORY_ENABLED", List, INVENTORY_FORMATS),
    setting("INVENTORY_IGNORE_EXTS", "inventory_ignore_extensions inventory.ignore_extensions", "INVENTORY_IGNORE", List, IGNORED_ENDINGS),
    setting("INVENTORY_IGNORE_PATTERNS", "inventory_ignore_patterns inventory.ignore_patterns", "INVENTORY_IGNORE_REGEX", List, ""),
    setting("INVENTORY_UNPARSED_IS_FAILED", "inventory.unparsed_is_failed", "INVENTORY_UNPARSED_FAILED", Flag, "false"),
    setting("INVENTORY_ANY_UNPARSED_IS_FAILED", "inventory.any_unparsed_is_failed", "INVENTORY_ANY_UNPARSED_IS_FAILED", Flag, "false"),
    setting("use_extra_vars", "inventory_plugins.use_extra_vars", "INVENTORY_USE_EXTRA_VARS", Flag, "false"),
    setting("INVENTORY_EXPORT", "inventory.export", "INVENTORY_EXPORT", Flag, "false"),
    setting("HOST_PATTERN_MISMATCH", "inventory.host_pattern_mismatch", "HOST_PATTERN_MISMATCH", OneOf(&["warning", "error", "ignore"]), "warning"),
    setting("TRANSFORM_INVALID_GROUP_CHARS", "force_valid_group_names", "TRANSFORM_INVALID_GROUP_CHARS", Text, "never"),

    setting("GALAXY_SERVER", "galaxy.server", "GALAXY_SERVER", Text, "https://galaxy.ansible.com"),
    setting("GALAXY_SERVER_LIST", "galaxy.server_list", "GALAXY_SERVER_LIST", List, ""),
    setting("GALAXY_SERVER_TIMEOUT", "galaxy.server_timeout", "GALAXY_SERVER_TIMEOUT", Number, "60"),
    setting("GALAXY_IGNORE_CERTS", "galaxy.ignore_certs", "GALAXY_IGNORE", Flag, "false"),
    setting("COLLECTIONS_ON_ANSIBLE_VERSION_MISMATCH", "collections_on_ansible_version_mismatch", "COLLECTIONS_ON_ANSIBLE_VERSION_MISMATCH", OneOf(&["error", "warning", "ignore"]), "warning"),

    setting("VARIABLE_PRECEDENCE", "precedence", "PRECEDENCE", Only(&[PRECEDENCE]), PRECEDENCE),
    setting("VARIABLE_PLUGINS_ENABLED", "vars_plugins_enabled", "VARS_ENABLED", List, "host_group_vars"),
    setting("PLAYBOOK_VARS_ROOT", "playbook_vars_root", "PLAYBOOK_VARS_ROOT", Only(&["top"]), "top"),
    setting("FACTS_MODULES", "facts_modules", "FACTS_MODULES", Only(&["smart", "setup"]), "smart"),
    setting("DEFAULT_JINJA2_EXTENSIONS", "jinja2_extensions", "JINJA2_EXTENSIONS", Only(&["", "jinja2.ext.do"]), ""),
    setting("ssh_executable", "ssh_connection.ssh_executable", "SSH_EXECUTABLE", Only(&["ssh", "/usr/bin/ssh"]), "ssh"),
];
