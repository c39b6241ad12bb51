//! Finding roles, and reading them with their dependencies.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use moorline_template::{Key, Map, Origin, Text, Value};

use super::{
    Context, Keyword, Loader, Place, Role, RoleRequest, Step, Task, collections,
    draft::{Draft, LARGE},
    keywords::{Entries, Level, one_or_many},
};
use crate::{Diagnostic, Node, NodeKind, Result, merge_vars, search::normalize, yaml::list};

const MAX_DEPENDENCY_DEPTH: usize = 64;

pub(super) struct Location {
    name: Text,
    collection: Option<Text>,
    pub path: PathBuf,
}

/// An item of `roles` or `dependencies`, or an include, with all that its role's files declare.
struct Use {
    request: RoleRequest,
    location: Location,
    /// Holds the keywords and `vars` written on the use. Its parent is set when the tasks are read.
    own: Context,
    params: Arc<Map>,
    origin: Origin,
    meta: Option<Arc<Node>>,
    collections: Vec<Text>,
    /// Its own, over those of its dependencies.
    defaults: [Arc<Map>; 2],
    vars: [Arc<Map>; 2],
    dependencies: Vec<Use>,
}

impl Use {
    fn full_name(&self) -> Text {
        let Location { name, collection, .. } = &self.location;
        collection.as_ref().map_or_else(|| name.clone(), |collection| format!("{collection}.{name}").into())
    }

    fn dependency_names(&self) -> Vec<Text> {
        self.dependencies
            .iter()
            .flat_map(|it| it.dependency_names().into_iter().chain([it.full_name()]))
            .collect()
    }

    fn key(&self, include_vars: Option<Arc<Map>>) -> Text {
        let keyword =
            |wanted| self.own.keywords.iter().find(|(it, _)| *it == wanted).map(|(_, value)| value.clone());
        let as_value = |vars: &Arc<Map>| Value::Map(vars.clone());
        let vars = [Some(&self.params), self.own.vars.as_ref(), include_vars.as_ref()]
            .map(|vars| vars.filter(|it| !it.is_empty()).map(as_value));
        let written: Value = [keyword(Keyword::When), keyword(Keyword::Tags)]
            .into_iter()
            .chain(vars)
            .map(Option::unwrap_or_default)
            .collect();
        let RoleRequest { tasks_from, vars_from, defaults_from, handlers_from, allows_duplicates, .. } =
            &self.request;
        let files = (tasks_from, vars_from, defaults_from, handlers_from, allows_duplicates.is_some());
        let mut written = written.to_json();
        written.sort_all_objects();
        format!("{:?} {files:?} {written}", self.location.path).into()
    }
}

impl Loader {
    fn find_role(&self, name: &str, place: &Place) -> Result<Location> {
        let short = place.collections.iter().map(|collection| (&**collection, name));
        for (collection, role) in collections::split(name).into_iter().chain(short) {
            let dir = self
                .modules
                .collection_dir(collection)
                .map(|dir| dir.join("roles").join(role.replace('.', "/")));
            if let Some(path) = dir.filter(|dir| dir.is_dir()) {
                return Ok(Location { name: role.into(), collection: Some(collection.into()), path });
            }
        }
        let mut dirs = vec![place.playbook_dir.join("roles")];
        dirs.extend(self.config.roles_path.iter().cloned());
        dirs.extend(place.role.iter().filter_map(|role| role.path.parent()).map(Path::to_owned));
        dirs.push(place.playbook_dir.to_path_buf());
        let in_dirs = dirs.iter().map(|dir| (normalize(&dir.join(name)), name));
        let as_path = (
            normalize(&self.config.resolve(name)),
            name.trim_end_matches('/').rsplit('/').next().unwrap_or(name),
        );
        match in_dirs.chain([as_path]).find(|(path, _)| !name.is_empty() && path.is_dir()) {
            Some((path, name)) => Ok(Location { name: name.into(), collection: None, path }),
            None => {
                let dirs: Vec<_> = dirs.iter().map(|dir| dir.display().to_string()).collect();
                let near = crate::files::names_in(&place.playbook_dir.join("roles")).unwrap_or_default();
                Err(Diagnostic::new(format!("there is no role `{name}`"))
                    .hint(format!("it was looked for in {}", dirs.join(", ")))
                    .suggest(name, near.iter().map(String::as_str)))
            }
        }
    }

    /// The role's folder, if it has every file that `request` asks for.
    pub(super) fn locate_role(&self, request: &RoleRequest, place: &Place) -> Result<PathBuf> {
        let path = self.find_role(&request.name, place)?.path;
        self.role_file(&path, "tasks", request.tasks_from.as_deref())?;
        self.role_file(&path, "handlers", request.handlers_from.as_deref())?;
        self.role_vars(&path, "vars", request.vars_from.as_deref())?;
        self.role_vars(&path, "defaults", request.defaults_from.as_deref())?;
        Ok(path)
    }

    /// `main`, if the role has one, or the file that was asked for.
    fn role_file(&self, role: &Path, part: &str, from: Option<&str>) -> Result<Option<PathBuf>> {
        let endings: &[&str] =
            if from.is_some() { &["", ".yml", ".yaml", ".json"] } else { &[".yml", ".yaml", ".json", ""] };
        let mut files =
            endings.iter().map(|ending| role.join(part).join(format!("{}{ending}", from.unwrap_or("main"))));
        match (files.find(|file| file.is_file()), from) {
            (None, Some(name)) => Err(missing(role, part, name)),
            (file, _) => Ok(file.map(|file| normalize(&file))),
        }
    }

    fn role_vars(&self, role: &Path, part: &str, from: Option<&str>) -> Result<Arc<Map>> {
        if let Ok(Some(file)) = self.role_file(role, part, from) {
            return self.files.vars(&file);
        }
        match (self.files.vars_named(&role.join(part), from.unwrap_or("main"))?, from) {
            (None, Some(name)) => Err(missing(role, part, name)),
            (vars, _) => Ok(vars.unwrap_or_default()),
        }
    }

    /// Lowest precedence first.
    fn merged<'a>(&self, layers: impl IntoIterator<Item = &'a Arc<Map>>) -> Arc<Map> {
        let mut layers = layers.into_iter().filter(|layer| !layer.is_empty());
        let mut all = layers.next().cloned().unwrap_or_default();
        layers.for_each(|layer| merge_vars(Arc::make_mut(&mut all), layer, self.config.hash_behaviour));
        all
    }
}

fn missing(role: &Path, part: &str, name: &str) -> Diagnostic {
    Diagnostic::new(format!("the role at {} has no `{part}/{name}`", role.display()))
}

impl Draft<'_> {
    /// An item of a play's `roles`. Its own handlers go to `handlers`, apart from those that it imports.
    pub(super) fn listed_role(
        &mut self,
        node: &Node,
        context: &Arc<Context>,
        handlers: &mut Vec<Vec<Arc<Task>>>,
    ) -> Result<Vec<Step>> {
        let mut used = self.read_use(node, context, 0)?;
        used.request.is_public = !self.loader.config.private_role_vars;
        self.role_steps(&used, context, None, false, handlers)
    }

    pub(super) fn requested_role(
        &mut self,
        request: &RoleRequest,
        context: &Arc<Context>,
        vars: Option<Arc<Map>>,
        origin: &Origin,
    ) -> Result<Vec<Step>> {
        let used = self.open(request.clone(), context.child(), Arc::default(), origin, 0)?;
        let mut handlers = Vec::new();
        let steps = self.role_steps(&used, context, vars, false, &mut handlers)?;
        // They come after those of the roles that it imports.
        self.handlers.append(&mut handlers);
        Ok(steps)
    }

    fn read_use(&self, node: &Node, context: &Arc<Context>, depth: usize) -> Result<Use> {
        let (name, own, params) = if let NodeKind::Scalar(name) = &node.kind {
            (Some(name.clone()), context.child(), Map::new())
        } else {
            let mut entries = Entries::of(node, "a role")?;
            let own = context.read(&mut entries, Level::Role)?;
            let (role, name) = (entries.take_value("role"), entries.take_value("name"));
            let params = entries.take_matching(|_| true).into_iter();
            (
                role.or(name),
                own,
                params.map(|(name, _, value)| (Key::from(name), value.to_marked())).collect(),
            )
        };
        let opened = name.ok_or_else(|| Diagnostic::new("this item names no role")).and_then(|name| {
            let request =
                RoleRequest { name: self.render(&name, &own)?.to_string(), ..RoleRequest::default() };
            self.open(request, own, Arc::new(params), &node.origin, depth)
        });
        opened.map_err(|error| error.or_at(&node.origin))
    }

    fn open(
        &self,
        request: RoleRequest,
        own: Context,
        params: Arc<Map>,
        origin: &Origin,
        depth: usize,
    ) -> Result<Use> {
        if depth > MAX_DEPENDENCY_DEPTH {
            return Err(Diagnostic::new(format!(
                "the dependencies of `{}` go round in a circle",
                request.name
            )));
        }
        self.tally.add(LARGE)?;
        let loader = self.loader;
        let location = loader.find_role(&request.name, &own.place)?;
        if location.collection.is_none() {
            loader.modules.add_base(&location.path);
        }
        let meta = loader
            .role_file(&location.path, "meta", None)?
            .map(|file| loader.files.yaml(&file))
            .transpose()?;
        let declared = |key| meta.as_ref().and_then(|meta| meta.get(key)).filter(|node| !node.is_null());
        let listed = one_or_many(declared("collections")).iter().filter_map(Node::text).map(Text::from);
        let mut used = Use {
            collections: location.collection.iter().cloned().chain(listed).collect(),
            defaults: [
                Arc::default(),
                loader.role_vars(&location.path, "defaults", request.defaults_from.as_deref())?,
            ],
            vars: [Arc::default(), loader.role_vars(&location.path, "vars", request.vars_from.as_deref())?],
            dependencies: Vec::new(),
            origin: origin.clone(),
            meta: meta.clone(),
            request,
            location,
            own,
            params,
        };
        // Dependencies are found from the role, before it is known what they add to it.
        let within = self.role_context(&used, &Arc::new(used.own.clone()), None, false);
        for node in list(declared("dependencies"), "`dependencies`")? {
            used.dependencies.push(self.read_use(node, &within, depth + 1)?);
        }
        used.defaults[0] = loader.merged(used.dependencies.iter().flat_map(|it| &it.defaults));
        used.vars[0] = loader.merged(used.dependencies.iter().flat_map(|it| &it.vars));
        Ok(used)
    }

    fn role_context(
        &self,
        used: &Use,
        outer: &Arc<Context>,
        vars: Option<Arc<Map>>,
        is_dependency: bool,
    ) -> Arc<Context> {
        let (loader, parent) = (self.loader, outer.place.role.clone());
        let inherited = |part: fn(&Role) -> &Arc<Map>| parent.as_deref().map(part);
        let declared = used.meta.as_ref().and_then(|meta| meta.get("allow_duplicates")?.to_value().to_bool());
        let role = Role {
            name: used.location.name.clone(),
            full_name: used.full_name(),
            collection: used.location.collection.clone(),
            path: used.location.path.clone(),
            is_dependency,
            dependencies: used.dependency_names(),
            defaults: loader.merged(
                [Some(&used.defaults[0]), inherited(|it| &it.defaults), Some(&used.defaults[1])]
                    .into_iter()
                    .flatten(),
            ),
            vars: loader.merged(inherited(|it| &it.vars).into_iter().chain(&used.vars).chain(&used.own.vars)),
            params: loader.merged(inherited(|it| &it.params).into_iter().chain([&used.params])),
            exports: used
                .request
                .is_public
                .then(|| (loader.merged(&used.defaults), loader.merged(&used.vars))),
            key: used.key(vars),
            allows_duplicates: used.request.allows_duplicates.or(declared).unwrap_or(false),
            parent: parent.clone(),
        };
        let place = Place {
            role: Some(Arc::new(role)),
            collections: used.collections.clone(),
            ..(*outer.place).clone()
        };
        Arc::new(Context { keywords: used.own.keywords.clone(), place: Arc::new(place), ..outer.child() })
    }

    fn role_steps(
        &mut self,
        used: &Use,
        outer: &Arc<Context>,
        vars: Option<Arc<Map>>,
        is_dependency: bool,
        handlers: &mut Vec<Vec<Arc<Task>>>,
    ) -> Result<Vec<Step>> {
        let context = self.role_context(used, outer, vars, is_dependency);
        let Some(role) = context.place.role.clone() else { return Ok(Vec::new()) };
        if !is_dependency {
            self.roles.push(role.clone());
        }
        let mut steps = Vec::new();
        for dependency in &used.dependencies {
            steps.extend(self.role_steps(dependency, &context, None, true, handlers)?);
        }
        let (loader, request) = (self.loader, &used.request);
        if let Some(file) = loader.role_file(&role.path, "handlers", request.handlers_from.as_deref())? {
            handlers.push(self.handlers(Some(&*loader.files.yaml(&file)?), &context)?);
        }
        let mut own: Vec<Step> = self.validation(used, &context)?.map(Step::Task).into_iter().collect();
        if let Some(file) = loader.role_file(&role.path, "tasks", request.tasks_from.as_deref())? {
            own.extend(self.task_file(&file, &context)?);
        }
        steps.push(Step::Role(role, own.into()));
        Ok(steps)
    }

    /// The task that checks the role's variables against its argument specification.
    fn validation(&self, used: &Use, context: &Arc<Context>) -> Result<Option<Arc<Task>>> {
        let mut files = ["yml", "yaml", "json"]
            .into_iter()
            .map(|end| used.location.path.join("meta/argument_specs").with_extension(end));
        let own_file =
            files.find(|file| file.is_file()).map(|file| self.loader.files.yaml(&file)).transpose()?;
        let entry = used.request.tasks_from.as_deref().unwrap_or("main");
        let source = own_file.or_else(|| used.meta.clone()).filter(|_| !used.request.skips_validation);
        let Some(spec) = source
            .as_ref()
            .and_then(|source| source.get("argument_specs")?.get(entry))
            .filter(|it| !it.is_null())
        else {
            return Ok(None);
        };
        let about = [
            ("type", "role".into()),
            ("name", Value::from(used.location.name.clone())),
            ("argument_spec_name", entry.into()),
            ("path", used.location.path.display().to_string().into()),
        ];
        let args = [
            ("argument_spec", spec.get("options").map_or_else(|| Map::new().into(), Node::to_value)),
            ("provided_arguments", Value::Map(used.params.clone())),
            (
                "validate_args_context",
                about.into_iter().map(|(name, value)| (name.into(), value)).collect::<Map>().into(),
            ),
        ];
        let args = args.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let name = format!("Check the arguments of '{entry}'");
        let context = context.with(Keyword::Tags, "always".into());
        Ok(Some(Task::implicit(&name, "validate_argument_spec", args, context, &used.origin)))
    }
}
