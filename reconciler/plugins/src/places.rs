//! Where plugins may be, and what can be told of them without running any.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use moorline_project::{Config, playbook::Modules};
use moorline_template::PluginKind;
use serde::Serialize;

const KINDS: [PluginKind; 3] = [PluginKind::Filter, PluginKind::Test, PluginKind::Lookup];
const FOLDERS: [&str; 5] = ["filter", "test", "lookup", "vars", "action"];

/// What the helper searches besides the folders that ansible.cfg names.
#[derive(Clone, Default, PartialEq, Eq, Serialize)]
pub struct Places {
    /// The folders of playbooks and roles that have plugins beside them.
    bases: Vec<PathBuf>,
    /// The folders that hold an `ansible_collections`.
    collections: Vec<PathBuf>,
}

#[derive(Default)]
pub struct Survey {
    /// The value of [`Modules::growth`] that it is as new as.
    pub growth: Option<usize>,
    pub places: Places,
    /// The names of the vars plugins outside collections, in the order that they run.
    pub vars_plugins: Vec<String>,
    kinds: HashSet<PluginKind>,
    /// For each kind in order, the names that plugin files outside collections seem to define.
    names: [HashSet<String>; 3],
}

impl Survey {
    pub fn of(config: &Config, modules: &Modules) -> Self {
        let mut survey = Self { growth: Some(modules.growth()), ..Self::default() };
        let folder = |base: &Path, kind: &str| base.join(format!("{kind}_plugins"));
        let mut bases = modules.plugin_bases();
        let has_plugins = |base: &PathBuf| FOLDERS.iter().any(|kind| folder(base, kind).is_dir());
        bases.retain(has_plugins);
        let files = |kind: &str, configured: &[PathBuf]| -> Vec<PathBuf> {
            let folders = bases.iter().map(|base| folder(base, kind)).chain(configured.iter().cloned());
            folders.flat_map(|folder| python_files(&folder)).collect()
        };
        for name in files("vars", &config.plugins.vars).iter().flat_map(|file| stem(file)) {
            if !survey.vars_plugins.contains(&name) {
                survey.vars_plugins.push(name);
            }
        }
        for (kind, configured) in
            KINDS.into_iter().zip([&config.plugins.filters, &config.plugins.tests, &config.plugins.lookups])
        {
            for file in files(&kind.to_string(), configured) {
                survey.kinds.insert(kind);
                survey.names[kind as usize].extend(names_in(&file, kind));
            }
        }
        let roots = modules.collection_roots().into_iter().filter(|root| root.is_dir());
        survey.places =
            Places { bases, collections: roots.filter_map(|root| Some(root.parent()?.to_owned())).collect() };
        survey
    }

    pub fn defines(&self, kind: PluginKind, name: &str) -> bool {
        self.names[kind as usize].contains(name.strip_prefix("ansible.legacy.").unwrap_or(name))
    }

    /// Whether Python might know the name. Some collections' plugins also answer to a short one.
    pub fn may_have(&self, kind: PluginKind, name: &str) -> bool {
        name.contains('.') && !name.starts_with("ansible.builtin.")
            || self.kinds.contains(&kind)
            || !self.places.collections.is_empty()
    }
}

/// Sorted.
fn python_files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    files.retain(|file| {
        file.extension().is_some_and(|ending| ending == "py") && !file.ends_with("__init__.py")
    });
    files.sort();
    files
}

fn stem(file: &Path) -> Option<String> {
    Some(file.file_stem()?.to_string_lossy().into_owned())
}

fn names_in(file: &Path, kind: PluginKind) -> Vec<String> {
    match kind {
        PluginKind::Lookup => stem(file).into_iter().collect(),
        _ => keys_in_method(&fs::read_to_string(file).unwrap_or_default(), &format!("def {kind}s(")),
    }
}

/// The keys of the dictionary that a method writes out, as `'name': f` or `name=f`.
fn keys_in_method(source: &str, heading: &str) -> Vec<String> {
    let body = source.split_once(heading).map_or("", |(_, rest)| rest.split("def ").next().unwrap_or(rest));
    let code = body.lines().flat_map(|line| line.split('#').next());
    let heads = code
        .flat_map(|line| line.split_inclusive([':', '=']).filter_map(|part| part.strip_suffix([':', '='])));
    let key = |head: &str| {
        let name = head
            .trim_end()
            .trim_end_matches(['\'', '"', ']'])
            .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
            .next()?;
        (!name.is_empty()).then(|| name.to_owned())
    };
    heads.filter_map(key).collect()
}

#[cfg(test)]
mod tests {
    use super::keys_in_method;

    #[test]
    fn names_are_read_from_the_usual_ways_to_list_them() {
        let cases = [
            (
                "def filters(self):\n  return {'a': f, \"b_2\" : g,\n # 'old': h\n}\ndef f(default=1): pass",
                "a b_2",
            ),
            ("def f(list=1): pass\nclass FilterModule:\n def filters(self):\n  return dict(a=f, b=g)", "a b"),
            ("def other(): return {'a': 1}", ""),
        ];
        for (source, names) in cases {
            assert_eq!(keys_in_method(source, "def filters(").join(" "), names);
        }
    }
}
