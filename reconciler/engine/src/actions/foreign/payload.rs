//! Packs a foreign module and the libraries that it imports, once for each revision.
//!
//! A library travels whole, in a bundle of its own, so that all its modules share one copy on the host.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, OnceLock},
};

use moorline_project::{Diagnostic, playbook::Module};
use moorline_protocol::{Style, sha1_hex};
use moorline_template::Text;
use parking_lot::Mutex;

use super::super::offers::{entries, name_of};
use crate::{
    Project,
    fault::{Fault, Result},
};

pub(super) struct Payload {
    pub style: Style,
    pub entry: String,
    pub bundles: Vec<Arc<Bundle>>,
}

/// A tar file.
pub(super) struct Bundle {
    pub sha1: String,
    pub bytes: Arc<[u8]>,
    /// The collections that its code names, as `namespace/name`.
    imports: BTreeSet<String>,
}

#[derive(Default)]
pub(crate) struct Payloads {
    core: OnceLock<PathBuf>,
    modules: Mutex<HashMap<Text, Arc<Payload>>>,
    libraries: Mutex<HashMap<PathBuf, Arc<Bundle>>>,
}

impl Payloads {
    pub(super) fn of(&self, project: &Project, module: &Module) -> Result<Arc<Payload>> {
        let mut modules = self.modules.lock();
        if !modules.contains_key(&module.name) {
            modules.insert(module.name.clone(), self.pack(project, module)?.into());
        }
        Ok(modules[&module.name].clone())
    }

    pub(super) fn source_of(&self, project: &Project, module: &Module) -> Result<PathBuf> {
        let from_core = || {
            let name = module.name.rsplit('.').next().unwrap_or_default();
            Ok(self.core(project, module)?.join(format!("modules/{name}.py")))
        };
        module.file.clone().map_or_else(from_core, Ok)
    }

    /// The folder of the package `ansible` on the controller.
    fn core(&self, project: &Project, module: &Module) -> Result<&Path> {
        if let Some(known) = self.core.get() {
            return Ok(known);
        }
        let mut python = Command::new(moorline_plugins::interpreter(&project.config));
        let output =
            python.args(["-c", "import ansible; print(*ansible.__path__)"]).current_dir("/").output();
        let folder = output.map(|output| PathBuf::from(String::from_utf8_lossy(&output.stdout).trim()));
        let Some(folder) =
            folder.ok().filter(|folder| folder.is_absolute() && folder.join("module_utils").is_dir())
        else {
            let name = module.name.trim_start_matches("ansible.legacy.");
            let error = Diagnostic::new(format!("the module `{name}` needs ansible-core on the controller"));
            return Err(error.hint(moorline_plugins::INSTALL_HINT).into());
        };
        Ok(self.core.get_or_init(|| folder))
    }

    fn pack(&self, project: &Project, module: &Module) -> Result<Payload> {
        let source = project.files.read(&self.source_of(project, module)?)?.bytes;
        let style = style_of(&source);
        if style != Style::Python {
            let bundles = vec![Bundle::new([("module".to_owned(), source)].into())?.into()];
            return Ok(Payload { style, entry: "module".to_owned(), bundles });
        }
        let parts: Vec<_> = module.name.splitn(3, '.').collect();
        let entry = match parts[..] {
            ["ansible", _, name] if module.file.is_none() => format!("ansible.modules.{name}"),
            ["ansible", "legacy", name] => format!("ansible.legacy.{name}"),
            [namespace, collection, name] => {
                format!("ansible_collections.{namespace}.{collection}.plugins.modules.{name}")
            }
            _ => return Err(Fault::failed(format!("`{}` is not the full name of a module", module.name))),
        };
        let own = Bundle::new([(entry.replace('.', "/") + ".py", source)].into())?;
        let mut bundles =
            vec![self.library(&self.core(project, module)?.join("module_utils"), "ansible/module_utils")?];
        if parts[..2] == ["ansible", "legacy"] {
            let beside =
                project.loader.modules.plugin_bases().into_iter().map(|base| base.join("module_utils"));
            for folder in beside
                .chain(project.config.plugins.module_utils.iter().cloned())
                .filter(|it| it.is_dir())
                .rev()
            {
                bundles.push(self.library(&folder, "ansible/module_utils")?);
            }
        }
        let mut wanted = vec![parts[..2].join("/")];
        wanted.extend(bundles[1..].iter().flat_map(|bundle| &bundle.imports).chain(&own.imports).cloned());
        let (roots, mut seen) = (project.loader.modules.collection_roots(), BTreeSet::new());
        while let Some(collection) = wanted.pop() {
            let found = roots.iter().map(|root| root.join(&collection)).find(|folder| folder.is_dir());
            let folder =
                found.map(|folder| folder.join("plugins/module_utils")).filter(|folder| folder.is_dir());
            if let Some(folder) = folder.filter(|_| seen.insert(collection.clone())) {
                let library =
                    self.library(&folder, &format!("ansible_collections/{collection}/plugins/module_utils"))?;
                wanted.extend(library.imports.iter().cloned());
                bundles.push(library);
            }
        }
        bundles.push(own.into());
        Ok(Payload { style, entry, bundles })
    }

    fn library(&self, folder: &Path, package: &str) -> Result<Arc<Bundle>> {
        let mut libraries = self.libraries.lock();
        if !libraries.contains_key(folder) {
            let mut files = BTreeMap::new();
            gather(folder, package, &mut files)?;
            libraries.insert(folder.to_owned(), Bundle::new(files)?.into());
        }
        Ok(libraries[folder].clone())
    }
}

fn style_of(source: &[u8]) -> Style {
    let Some(text) = str::from_utf8(source).ok().filter(|text| !text.contains('\0')) else {
        return Style::Json;
    };
    let imports_library = |line: &str| {
        let line = line.trim_start();
        (line.starts_with("from ") || line.starts_with("import ")) && line.contains("module_utils")
    };
    match text {
        _ if text.lines().any(imports_library) => Style::Python,
        _ if text.contains(Style::INLINE_MARK) => Style::Inline,
        _ if text.contains("WANT_JSON") => Style::Json,
        _ => Style::Pairs,
    }
}

fn gather(folder: &Path, package: &str, files: &mut BTreeMap<String, Vec<u8>>) -> Result<()> {
    for path in entries(folder)? {
        let name = format!("{package}/{}", name_of(&path)?);
        if path.is_dir() {
            gather(&path, &name, files)?;
        } else if name.ends_with(".py") {
            files.insert(name, fs::read(&path).map_err(|error| Diagnostic::unreadable(&path, &error))?);
        }
    }
    Ok(())
}

impl Bundle {
    /// The same files give the same bytes.
    fn new(files: BTreeMap<String, Vec<u8>>) -> Result<Self> {
        let unpackable = |error| Fault::failed(format!("can't pack the module: {error}"));
        let (mut archive, mut imports) = (tar::Builder::new(Vec::new()), BTreeSet::new());
        for (name, bytes) in files {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(0o700);
            archive.append_data(&mut header, name, &bytes[..]).map_err(unpackable)?;
            for rest in String::from_utf8_lossy(&bytes).split("ansible_collections.").skip(1) {
                let words = rest.split(|it: char| !it.is_alphanumeric() && it != '_');
                imports.insert(words.take(2).collect::<Vec<_>>().join("/"));
            }
        }
        imports.retain(|name| !name.starts_with('/'));
        let bytes = archive.into_inner().map_err(unpackable)?;
        Ok(Self { sha1: sha1_hex(&bytes), bytes: bytes.into(), imports })
    }
}
