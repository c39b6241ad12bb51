//! Finds, with no connection, all that a run would stop at.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use indexmap::IndexSet;
use moorline_plugins::VarsPlugins;
use moorline_project::{
    Diagnostic,
    playbook::{Context, FREE_FORM, Keyword, Kind, Module, Play, Step, Task},
    search,
};
use moorline_template::{Map, Origin, PluginKind, SourceKind, Template, Text, Value};

use crate::{Project, actions, one_or_many, play, stage::Meta, task::route_kind};

struct Survey<'a> {
    project: &'a Project,
    /// Whether to look at what a run may never come to.
    is_thorough: bool,
    vars: VarsPlugins,
    found: Checked,
    /// The files and roles that have been looked at, each with the arguments of its include.
    seen: HashSet<(PathBuf, String)>,
}

/// What a repository has that Moorline can't run, or runs only with Python.
#[derive(Default)]
pub struct Checked {
    /// Each is listed once.
    pub problems: Vec<Diagnostic>,
    /// How many tasks there are for each native module.
    pub native: BTreeMap<Text, usize>,
    /// Each use of a module or plugin that is not native, with what it uses.
    pub foreign: IndexSet<(Origin, String)>,
    pub vars_plugins: Vec<String>,
}

impl Project {
    /// An include is followed if its name is not a template; so is a template's `src`.
    pub fn check(&self) -> Checked {
        self.look_over(true)
    }

    /// Those problems that no condition keeps a run from coming to. A repository that works may have
    /// others, such as in its tasks for Windows, or in a variable that nothing reads.
    pub fn certain_problems(&self) -> Vec<Diagnostic> {
        self.look_over(false).problems
    }

    fn look_over(&self, is_thorough: bool) -> Checked {
        let (vars, found) = (self.vars_source(), Checked::default());
        let mut survey = Survey { project: self, is_thorough, vars, found, seen: HashSet::new() };
        self.plays.iter().for_each(|(_, play)| survey.play(play));
        let mut problems = self.loader.take_problems();
        problems.append(&mut survey.found.problems);
        let mut seen = HashSet::new();
        problems.retain(|problem| seen.insert((problem.origin.clone(), problem.message.clone())));
        Checked { problems, vars_plugins: survey.vars.names(), ..survey.found }
    }
}

impl Survey<'_> {
    fn note<T>(&mut self, result: moorline_project::Result<T>, origin: &Origin) -> Option<T> {
        result.map_err(|problem| self.found.problems.push(problem.or_at(origin))).ok()
    }

    fn play(&mut self, play: &Play) {
        let (project, origin) = (self.project, &play.origin);
        let strategy = play.strategy.as_ref().map_or(Some(&*project.config.strategy), Value::as_str);
        self.note(strategy.map(play::strategy).transpose().map_err(Diagnostic::new), origin);
        self.variables(&play.vars, origin);
        for entry in play
            .vars_files
            .iter()
            .filter(|entry| one_or_many(entry).iter().all(|name| name.as_str().is_some()))
        {
            let vars = self.note(project.loader.vars_file(play, entry), origin);
            vars.iter().for_each(|vars| self.variables(vars, origin));
        }
        let patterns: Vec<_> = one_or_many(&play.hosts).iter().filter_map(Value::as_str).collect();
        let hosts =
            self.note(project.inventory.select_all(&patterns), origin).map(|selection| selection.hosts);
        if !self.is_thorough && !patterns.is_empty() && hosts.as_ref().is_some_and(Vec::is_empty) {
            return;
        }
        let mut seen = HashSet::new();
        for host in hosts.iter().flatten() {
            let layers = self.note(
                project.inventory.host_vars(host, &play.context.place.playbook_dir, &self.vars),
                origin,
            );
            layers
                .iter()
                .flatten()
                .filter(|layer| seen.insert(Arc::as_ptr(layer)))
                .for_each(|layer| self.variables(layer, origin));
        }
        play.sections.iter().for_each(|steps| self.steps(play, steps));
        play.handlers.iter().flatten().for_each(|handler| self.task(play, handler));
    }

    fn steps(&mut self, play: &Play, steps: &[Step]) {
        Step::tasks(steps).into_iter().for_each(|task| self.task(play, task));
    }

    fn task(&mut self, play: &Play, task: &Task) {
        let origin = &task.origin;
        let is_never = |tags| one_or_many(tags).contains(&"never".into());
        let may_be_skipped = task.context.values(Keyword::When).next().is_some()
            || task.context.values(Keyword::Tags).any(is_never);
        if may_be_skipped && !self.is_thorough {
            return;
        }
        self.context(&task.context, origin);
        task.action.args.iter().filter(|_| !task.is_implicit).for_each(|args| self.value(args, origin));
        if let Some(looping) = &task.looping {
            self.value(&looping.items, origin);
            looping.lookup.iter().for_each(|name| self.plugin(PluginKind::Lookup, name, origin));
        }
        let args = task.action.named_args();
        match &task.action.kind {
            Kind::Module(module) => self.module(task, module, &args),
            Kind::Meta => _ = self.note(Meta::of(task), origin),
            Kind::IncludeTasks(_) | Kind::IncludeRole(_) => self.include(play, task, args),
            Kind::Templated(name) => self.value(name, origin),
        }
    }

    fn context(&mut self, context: &Context, origin: &Origin) {
        for keyword in Keyword::CONDITIONS {
            context
                .values(keyword)
                .flat_map(one_or_many)
                .for_each(|condition| self.condition(condition, origin));
        }
        for keyword in [
            Keyword::Environment,
            Keyword::DelegateTo,
            Keyword::BecomeUser,
            Keyword::Notify,
            Keyword::ModuleDefaults,
        ] {
            context.values(keyword).for_each(|value| self.value(value, origin));
        }
        self.note(
            context.values(Keyword::Connection).next().and_then(Value::as_str).map(route_kind).transpose(),
            origin,
        );
        context.vars().for_each(|vars| self.variables(vars, origin));
        if let Some(role) = context
            .place
            .role
            .as_ref()
            .filter(|role| self.seen.insert((role.path.clone(), role.key.to_string())))
        {
            [&role.defaults, &role.vars, &role.params]
                .into_iter()
                .for_each(|vars| self.variables(vars, origin));
        }
    }

    fn module(&mut self, task: &Task, module: &Module, args: &Map) {
        let origin = &task.origin;
        self.note(actions::check_support(self.project, module), origin);
        self.note(actions::check_free_form(module, args), origin);
        if actions::is_foreign(self.project, module, args.keys().filter_map(|name| name.as_str())) {
            let kind = if module.action.is_some() { "action plugin" } else { "module" };
            self.found.foreign.insert((origin.clone(), format!("{kind} {}", task.action.written)));
        } else if !task.is_implicit {
            *self.found.native.entry(module.name.clone()).or_default() += 1;
        }
        if let Some(info) =
            self.project.native.get(&*module.name).filter(|_| !actions::has_own_parameters(module))
        {
            let is_unknown = |name: &&str| {
                !info.parameters.contains(name)
                    && *name != FREE_FORM
                    && !Template::has_syntax(name)
                    && !actions::falls_back_for(self.project, module, name)
            };
            for name in args.keys().filter_map(|name| name.as_str()).filter(is_unknown) {
                let problem =
                    Diagnostic::at(origin, format!("`{}` has no parameter `{name}`", task.action.written));
                self.found.problems.push(problem.suggest(name, info.parameters.iter().copied()));
            }
        }
        let find = |subdir, name: Option<&Value>| {
            search::find(&task.context.search_path(&origin.file), subdir, name?.as_str()?)
        };
        match module.builtin() {
            Some("assert") => args
                .get("that")
                .into_iter()
                .flat_map(one_or_many)
                .for_each(|that| self.condition(that, origin)),
            Some("template") if !args.keys().any(|name| name.to_string().ends_with("_string")) => {
                find("templates", args.get("src")).iter().for_each(|file| self.template_file(file, origin));
            }
            Some("include_vars") => {
                let file = find("vars", args.get("file").or(args.get(FREE_FORM)));
                let vars = file.and_then(|file| self.note(self.project.files.vars(&file), origin));
                vars.iter().for_each(|vars| self.variables(vars, origin));
            }
            _ => {}
        }
    }

    fn include(&mut self, play: &Play, task: &Task, mut args: Map) {
        args.shift_remove("apply");
        let loader = &self.project.loader;
        if args.is_empty() || args.values().any(|value| matches!(value, Value::Template(_))) {
            return;
        }
        let Some(path) = self.note(loader.locate(task, &args), &task.origin) else { return };
        if !self.seen.insert((path, Value::from(args.clone()).to_string())) {
            return;
        }
        if let Some(included) = self.note(loader.include(play, task, &args, &Map::new(), None), &task.origin)
        {
            self.steps(play, &included.steps);
            included.handlers.iter().flatten().for_each(|handler| self.task(play, handler));
        }
    }

    fn template_file(&mut self, path: &Path, origin: &Origin) {
        let Some(file) = self.note(self.project.files.read(path), origin) else { return };
        if let Some(source) = self.note(file.text(path), origin).filter(|_| !file.was_encrypted) {
            self.source(source, SourceKind::File, &Origin { file: path.into(), line: 1, column: 1 });
        }
    }

    fn variables(&mut self, vars: &Map, origin: &Origin) {
        if !self.is_thorough {
            return;
        }
        self.note(vars.get("ansible_connection").and_then(Value::as_str).map(route_kind).transpose(), origin);
        vars.values().for_each(|value| self.value(value, origin));
    }

    fn condition(&mut self, condition: &Value, origin: &Origin) {
        match condition {
            Value::Text(source) => self.source(source, SourceKind::Condition, origin),
            Value::Template(template) => {
                self.source(template.source(), SourceKind::Condition, template.origin().unwrap_or(origin))
            }
            _ => {}
        }
    }

    /// Secret values are passed over, as a syntax error may quote them.
    fn value(&mut self, value: &Value, origin: &Origin) {
        match value {
            Value::Template(template) => {
                self.source(template.source(), SourceKind::Template, template.origin().unwrap_or(origin))
            }
            Value::List(items) => items.iter().for_each(|item| self.value(item, origin)),
            Value::Map(map) => map.values().for_each(|item| self.value(item, origin)),
            _ => {}
        }
    }

    fn source(&mut self, source: &str, kind: SourceKind, origin: &Origin) {
        let uses = self.project.loader.templar.inspect(source, kind);
        let at_line = |line: Option<u32>| Origin {
            line: line.filter(|_| kind == SourceKind::File).unwrap_or(origin.line),
            ..origin.clone()
        };
        if let Some(error) = uses.error {
            self.found
                .problems
                .push(Diagnostic::at(&at_line(error.origin.map(|origin| origin.line)), error.message));
        }
        for (plugin, names) in [
            (PluginKind::Filter, uses.filters),
            (PluginKind::Test, uses.tests),
            (PluginKind::Lookup, uses.lookups),
        ] {
            for name in names {
                let line = source.lines().position(|line| line.contains(&name)).map(|index| index as u32 + 1);
                self.plugin(plugin, &name, &at_line(line));
            }
        }
    }

    fn plugin(&mut self, kind: PluginKind, name: &str, origin: &Origin) {
        let templar = &self.project.loader.templar;
        if let Err(error) = templar.require(kind, name) {
            self.found.problems.push(Diagnostic::at(origin, error.message));
        } else if !templar.is_native(kind, name) {
            self.found.foreign.insert((origin.clone(), format!("{kind} {name}")));
        }
    }
}
