//! What a task inherits from all that encloses it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use moorline_template::{Map, Text, Value};

use super::{
    Keyword, Role,
    keywords::{Entries, Level, one_or_many},
};
use crate::{Diagnostic, Node, Result};

/// One link of a chain that runs from a task out to its play.
#[derive(Clone, Debug)]
pub struct Context {
    pub(super) parent: Option<Arc<Context>>,
    pub(super) keywords: Vec<(Keyword, Value)>,
    pub(super) vars: Option<Arc<Map>>,
    /// The variables of a dynamic include, which outrank facts.
    pub(super) params: Option<Arc<Map>>,
    pub place: Arc<Place>,
}

/// Where names are looked up from.
#[derive(Clone, Debug)]
pub struct Place {
    pub playbook_dir: Arc<Path>,
    pub role: Option<Arc<Role>>,
    /// Searched first for a short name.
    pub collections: Vec<Text>,
    /// The task files that lead here, outermost first.
    pub(super) files: Vec<Arc<Path>>,
    pub is_handler: bool,
}

impl Context {
    pub(super) fn root(place: Place) -> Arc<Self> {
        Arc::new(Self {
            parent: None,
            keywords: Vec::new(),
            vars: None,
            params: None,
            place: Arc::new(place),
        })
    }

    pub(super) fn child(self: &Arc<Self>) -> Self {
        let place = self.place.clone();
        Self { parent: Some(self.clone()), keywords: Vec::new(), vars: None, params: None, place }
    }

    /// A child with the keywords, variables and collections in `entries`.
    pub(super) fn read(self: &Arc<Self>, entries: &mut Entries, level: Level) -> Result<Self> {
        let mut child = Self { keywords: entries.take_keywords(level), ..self.child() };
        child.vars = entries.take("vars").map(variables).transpose()?;
        if let Some(collections) = entries.take("collections") {
            let names = one_or_many(Some(collections)).iter().filter_map(Node::text).map(Text::from);
            Arc::make_mut(&mut child.place).collections.splice(..0, names);
        }
        Ok(child)
    }

    pub fn with(self: &Arc<Self>, keyword: Keyword, value: Value) -> Arc<Self> {
        Arc::new(Self { keywords: vec![(keyword, value)], ..self.child() })
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |context| context.parent.as_deref())
    }

    /// Innermost first, as are the other lists here.
    pub fn values(&self, wanted: Keyword) -> impl Iterator<Item = &Value> {
        let keywords = self.chain().flat_map(|context| &context.keywords);
        keywords.filter(move |(keyword, _)| *keyword == wanted).map(|(_, value)| value)
    }

    pub fn vars(&self) -> impl Iterator<Item = &Map> {
        self.chain().filter_map(|context| context.vars.as_deref())
    }

    pub fn params(&self) -> impl Iterator<Item = &Map> {
        self.chain().filter_map(|context| context.params.as_deref())
    }

    /// Where the files that a task in `file` names are looked for.
    pub fn search_path(&self, file: &Path) -> Vec<PathBuf> {
        let roles = self.place.role.iter().flat_map(|role| role.lineage()).map(|role| role.path.as_path());
        let mut dirs: Vec<PathBuf> = Vec::new();
        for dir in
            roles.chain(file.parent().filter(|dir| dir.is_absolute())).chain([&*self.place.playbook_dir])
        {
            if !dirs.iter().any(|known| known == dir) {
                dirs.push(dir.to_owned());
            }
        }
        dirs
    }
}

fn variables(node: &Node) -> Result<Arc<Map>> {
    let Some(vars) = node.to_variables() else {
        return Err(Diagnostic::at(&node.origin, "`vars` must be a mapping")
            .hint("write each variable as `name: value`, with no `- ` before it"));
    };
    vars.keys()
        .try_for_each(|name| crate::check_variable_name(&name.to_string()))
        .map_err(|e| e.or_at(&node.origin))?;
    Ok(vars)
}
