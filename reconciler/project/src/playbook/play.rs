//! Reading playbooks and their plays.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use moorline_template::{Key, Map, Text, Value};

use super::{
    Context, Keyword, Loader, Place, Play, Prompt, Step, Task, collections,
    draft::{Draft, LARGE, Tally},
    keywords::{Entries, Level, one_or_many},
    steps::MAX_INCLUDE_DEPTH,
    task::source_text,
};
use crate::{Diagnostic, Node, NodeKind, Result, check_variable_name, merge_vars, search, yaml::list};

const IMPORT_KEYS: [&str; 3] =
    ["import_playbook", "ansible.builtin.import_playbook", "ansible.legacy.import_playbook"];

/// What the imports that lead to a playbook give its plays.
#[derive(Clone, Default)]
struct Imports {
    tally: Tally,
    files: Vec<PathBuf>,
    vars: Map,
    keywords: Vec<(Keyword, Value)>,
}

impl Loader {
    /// `name` is a path, or the full name of a collection's playbook.
    pub fn playbook(&self, name: &str) -> Result<Vec<Arc<Play>>> {
        self.modules.add_collection_root(self.config.base_dir.join("collections/ansible_collections"));
        self.playbook_file(&self.find_playbook(name, &self.config.base_dir)?, Imports::default())
    }

    /// Reads plays that are in no file, as if from one in `dir`.
    pub fn plays(&self, node: &Node, dir: &Path) -> Result<Vec<Arc<Play>>> {
        self.plays_in(node, dir, &Imports::default())
    }

    fn find_playbook(&self, name: &str, dir: &Path) -> Result<PathBuf> {
        let in_collection = collections::split(name).and_then(|(collection, playbook)| {
            let stem = self.modules.collection_dir(collection)?.join("playbooks");
            let named = [
                playbook.to_owned(),
                format!("{}.yml", playbook.replace('.', "/")),
                format!("{}.yaml", playbook.replace('.', "/")),
            ];
            named.into_iter().map(|file| stem.join(file)).find(|file| file.is_file())
        });
        let path =
            in_collection.unwrap_or_else(|| search::normalize(&dir.join(self.config.expand_home(name))));
        if path.exists() {
            Ok(path)
        } else {
            Err(Diagnostic::new(format!("there is no playbook {}", path.display())))
        }
    }

    fn playbook_file(&self, path: &Path, mut imports: Imports) -> Result<Vec<Arc<Play>>> {
        if imports.files.iter().any(|open| open == path) {
            return Err(Diagnostic::new(format!("{} imports itself", path.display())));
        }
        if imports.files.len() >= MAX_INCLUDE_DEPTH {
            return Err(Diagnostic::new(format!("imports go more than {MAX_INCLUDE_DEPTH} deep")));
        }
        imports.files.push(path.to_owned());
        self.plays_in(&*self.files.yaml(path)?, path.parent().unwrap_or(path), &imports)
    }

    fn plays_in(&self, node: &Node, dir: &Path, imports: &Imports) -> Result<Vec<Arc<Play>>> {
        let owner = collections::owner(dir);
        self.modules.add_base(dir);
        self.modules.add_collection_root(dir.join("collections/ansible_collections"));
        owner.iter().for_each(|(_, root)| self.modules.add_collection_root(root.clone()));
        let root = Context::root(Place {
            playbook_dir: dir.into(),
            role: None,
            collections: owner.map(|(name, _)| name.into()).into_iter().collect(),
            files: Vec::new(),
            is_handler: false,
        });
        let entries = list(Some(node), "a playbook")?;
        if entries.is_empty() {
            return Err(Diagnostic::at(&node.origin, "this playbook has no plays"));
        }
        let mut plays = Vec::new();
        for entry in entries {
            imports.tally.add(LARGE).map_err(|error| error.or_at(&entry.origin))?;
            let read = match IMPORT_KEYS.into_iter().find(|key| entry.get(key).is_some()) {
                Some(key) => self.import_playbook(entry, key, &root, imports),
                None => self.play(entry, &root, imports).map(|play| vec![Arc::new(play)]),
            };
            plays.extend(self.tolerate(read.map_err(|error| error.or_at(&entry.origin)))?);
        }
        Ok(plays)
    }

    fn import_playbook(
        &self,
        node: &Node,
        key: &'static str,
        root: &Arc<Context>,
        outer: &Imports,
    ) -> Result<Vec<Arc<Play>>> {
        let mut entries = Entries::of(node, "an import")?;
        let name = entries.take_value(key).ok_or_else(|| Diagnostic::new("this import names no playbook"))?;
        let context = root.read(&mut entries, Level::Role)?;
        entries.take("name");
        entries.finish("`import_playbook`")?;
        let mut imports = outer.clone();
        imports.vars = context.vars.as_deref().cloned().unwrap_or_default();
        imports.vars.extend(outer.vars.clone());
        let passed =
            context.keywords.iter().filter(|(keyword, _)| matches!(keyword, Keyword::When | Keyword::Tags));
        imports.keywords.splice(..0, passed.cloned());
        let name = Draft::new(self, vec![Arc::new(imports.vars.clone())]).render(&name, &context)?;
        self.playbook_file(&self.find_playbook(name.to_string().trim(), &root.place.playbook_dir)?, imports)
    }

    fn play(&self, node: &Node, root: &Arc<Context>, imports: &Imports) -> Result<Play> {
        let mut entries = Entries::of(node, "a play")?;
        let mut context = root.read(&mut entries, Level::Play)?;
        context.keywords.extend(entries.take_value("user").map(|user| (Keyword::RemoteUser, user)));
        if context.values(Keyword::RemoteUser).count() > 1 {
            return Err(Diagnostic::at(
                &node.origin,
                "this play has both `user` and `remote_user`; keep the second",
            ));
        }
        let mut vars = context.vars.take().unwrap_or_default();
        merge_vars(Arc::make_mut(&mut vars), &imports.vars, crate::HashBehaviour::Replace);
        let for_handlers = Arc::new(context.clone());
        context.keywords.extend(imports.keywords.iter().cloned());
        let context = Arc::new(context);
        let (name, hosts) = (entries.take("name"), entries.take("hosts"));
        let [pre_tasks, roles, tasks, post_tasks, handlers] =
            ["pre_tasks", "roles", "tasks", "post_tasks", "handlers"].map(|key| entries.take(key));
        let mut play = Play {
            origin: node.origin.clone(),
            name: name.map(Node::to_value),
            label: one_or_many(name.or(hosts)).iter().map(source_text).collect::<Vec<_>>().join(",").into(),
            hosts: hosts.map(Node::to_value).unwrap_or_default(),
            vars_files: one_or_many(entries.take("vars_files")).iter().map(Node::to_value).collect(),
            prompts: one_or_many(entries.take("vars_prompt")).iter().map(prompt).collect::<Result<_>>()?,
            gather_facts: entries.take_value("gather_facts"),
            serial: entries.take_value("serial"),
            order: entries.take_value("order"),
            strategy: entries.take_value("strategy"),
            max_fail_percentage: entries.take_value("max_fail_percentage"),
            force_handlers: entries.take_value("force_handlers"),
            gather: gather(&mut entries, &context),
            sections: Default::default(),
            handlers: Vec::new(),
            roles: Vec::new(),
            context: context.clone(),
            vars,
        };
        let specification = entries.take_value("validate_argspec");
        entries.finish("a play")?;
        check_hosts(hosts, node)?;
        let mut draft = self.draft(&play);
        draft.tally = imports.tally.clone();
        let specification = specification.map(|name| draft.render(&name, &context)).transpose()?;
        play.sections[0].extend(
            specification.map(|name| self.validation(&name, &play)).transpose()?.flatten().map(Step::Task),
        );
        let mut listed = Vec::new();
        for role in list(roles, "`roles`")? {
            play.sections[1].extend(self.tolerate(draft.listed_role(role, &context, &mut listed))?);
        }
        listed.push(draft.handlers(handlers, &for_handlers)?);
        let mut imported = [const { Vec::new() }; 3];
        for (index, node) in [pre_tasks, tasks, post_tasks].into_iter().enumerate() {
            play.sections[index].extend(draft.steps(node, &context)?);
            imported[index] = std::mem::take(&mut draft.handlers);
        }
        // Ansible reads `post_tasks` before `tasks`.
        let [early, main, late] = imported;
        Ok(Play { handlers: [listed, early, late, main].concat(), roles: draft.roles, ..play })
    }

    /// The task that checks the play's variables against a specification in `PLAYBOOK.meta.yml`.
    fn validation(&self, wanted: &Value, play: &Play) -> Result<Option<Arc<Task>>> {
        let name = match (wanted.to_bool(), &play.name) {
            _ if matches!(wanted, Value::Omit | Value::Null) => return Ok(None),
            (Some(false), _) => return Ok(None),
            (Some(true), Some(name)) => self.draft(play).render(name, &play.context)?.to_string(),
            (Some(true), None) => {
                return Err(Diagnostic::new("`validate_argspec: true` needs the play to have a `name`"));
            }
            (None, _) => wanted.to_string(),
        };
        let files =
            ["meta.yml", "meta.yaml", "meta.json"].map(|ending| play.origin.file.with_extension(ending));
        let file = files.iter().find(|file| file.is_file()).unwrap_or(&files[0]);
        let meta = self.files.yaml(file)?;
        let options = meta.get("argument_specs").and_then(|all| all.get(&name)?.get("options"));
        let options = options.ok_or_else(|| {
            Diagnostic::new(format!(
                "{} has no `options` for `{name}` under `argument_specs`",
                file.display()
            ))
        })?;
        let args = Map::from([("argument_spec".into(), options.to_value())]);
        let title = format!("Check the arguments of '{name}'");
        Ok(Some(Task::implicit(
            &title,
            "validate_argument_spec",
            args,
            preamble(&play.context),
            &play.origin,
        )))
    }

    /// Imports see those of the play's `vars_files` that can be read without a host. Running the play
    /// reports on the others.
    fn draft(&self, play: &Play) -> Draft<'_> {
        let mut draft = Draft::new(self, vec![play.vars.clone()]);
        for entry in &play.vars_files {
            let names = entry.as_list().unwrap_or(std::slice::from_ref(entry)).iter();
            let names: Value = names.filter_map(|name| draft.render(name, &play.context).ok()).collect();
            draft.play_vars.extend(self.vars_file(play, &names).ok());
        }
        draft
    }

    /// Reads an item of the play's `vars_files`, once it is rendered.
    pub fn vars_file(&self, play: &Play, entry: &Value) -> Result<Arc<Map>> {
        let names: Vec<_> =
            entry.as_list().unwrap_or(std::slice::from_ref(entry)).iter().map(Value::to_string).collect();
        let dirs = [play.context.place.playbook_dir.to_path_buf()];
        let found = names.iter().find_map(|name| search::find(&dirs, "vars", &self.config.expand_home(name)));
        let missing = || {
            Diagnostic::at(
                &play.origin,
                format!("`vars_files` names {}, which does not exist", names.join(" or ")),
            )
        };
        self.files.vars(&found.ok_or_else(missing)?)
    }
}

fn check_hosts(hosts: Option<&Node>, play: &Node) -> Result<()> {
    let patterns = one_or_many(hosts);
    let is_pattern =
        |node: &Node| matches!(node.kind, NodeKind::Scalar(_)) && !node.is_null() && node.text() != Some("");
    if patterns.is_empty() || !patterns.iter().all(is_pattern) {
        return Err(Diagnostic::at(
            &hosts.unwrap_or(play).origin,
            "a play needs `hosts`: a pattern, or a list of them",
        ));
    }
    Ok(())
}

fn gather(entries: &mut Entries, context: &Arc<Context>) -> Arc<Task> {
    let settings = ["gather_subset", "gather_timeout", "fact_path"].into_iter();
    let args = settings.filter_map(|name| Some((Key::from(name), entries.take_value(name)?))).collect();
    Task::implicit("Gathering Facts", "gather_facts", args, preamble(context), entries.origin)
}

/// For the tasks that a play begins with by itself.
fn preamble(context: &Arc<Context>) -> Arc<Context> {
    let mut own = context.child();
    own.keywords.push((Keyword::RunOnce, false.into()));
    if context.values(Keyword::Tags).next().is_none() {
        own.keywords.push((Keyword::Tags, "always".into()));
    }
    Arc::new(own)
}

fn prompt(node: &Node) -> Result<Prompt> {
    let mut entries = Entries::of(node, "a prompt")?;
    let name: Text = entries.take("name").map(source_text).unwrap_or_default();
    check_variable_name(&name).map_err(|error| error.or_at(&node.origin))?;
    let mut flag =
        |key, default| entries.take_value(key).and_then(|value| value.to_bool()).unwrap_or(default);
    let prompt = Prompt {
        name,
        private: flag("private", true),
        confirm: flag("confirm", false),
        is_unsafe: flag("unsafe", false),
        question: entries.take_value("prompt"),
        default: entries.take_value("default"),
        encrypt: entries.take_value("encrypt"),
        salt: entries.take_value("salt"),
    };
    entries.take("salt_size");
    entries.finish("a prompt").map(|()| prompt)
}
