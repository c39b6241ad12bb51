//! A keyed hash of what a task asks for, which holds still while that does.

use std::{collections::HashSet, path::PathBuf};

use moorline_project::{
    playbook::{FREE_FORM, Keyword, Kind},
    search,
};
use moorline_protocol::{Call, Effect, OfferKind};
use moorline_template::{Marks, Renderer, SourceKind, Value};

use super::{Connection, Errand, turn::Turn};
use crate::{
    Finding, Fingerprint,
    actions::{Request, Work},
    run::Run,
};

impl Errand {
    pub(super) fn fingerprint(&self, turns: &[Turn], findings: &[Finding]) -> Fingerprint {
        let mut digest = Digest::new(&self.run);
        for (turn, _) in turns
            .iter()
            .zip(findings)
            .filter(|(turn, finding)| turn.asked.is_some() || **finding != Finding::Inert)
        {
            digest.text(&turn.asked.unwrap_or_else(|| self.asked(turn, None)).to_string());
            if turn.doubt.is_some() {
                // Only a run can tell whether a difference here matters, so a new one calls for a run.
                digest.text(if turn.answer.effect == Some(Effect::Difference) { "differs" } else { "" });
                for condition in self.task.context.values(Keyword::When).flat_map(crate::one_or_many) {
                    digest.template(&condition.to_string(), SourceKind::Condition, &turn.renderer);
                }
            }
        }
        digest.finish()
    }

    /// Of the rendered `work`, if there is any and it holds still; or else of the task's source.
    pub(super) fn asked(&self, turn: &Turn, work: Option<(&Work, &Request, &Connection)>) -> Fingerprint {
        let mut digest = Digest::new(&self.run);
        digest.text(turn.delegate.as_deref().unwrap_or_default());
        digest.text(
            work.and_then(|(.., connection)| connection.become_as.as_ref()).map_or("", |user| &user.user),
        );
        match work.filter(|_| !turn.renderer.marks().contains(Marks::VOLATILE)) {
            Some((Work::Call(job), ..)) => digest.call(&job.call),
            Some((_, request, _)) => {
                digest.text(&request.module.name);
                digest.json(request.args().map(|args| Value::from(args.0).to_json()).unwrap_or_default());
                turn.sources.iter().for_each(|source| digest.text(source));
            }
            None => self.take_in_sources(&mut digest, turn),
        }
        digest.finish()
    }

    fn take_in_sources(&self, digest: &mut Digest, turn: &Turn) {
        let (task, project, renderer) = (&self.task, &self.run.project, &turn.renderer);
        let items = task.looping.iter().map(|looping| &looping.items);
        let keywords =
            [Keyword::Environment, Keyword::ModuleDefaults, Keyword::DelegateTo, Keyword::BecomeUser];
        let keywords = keywords.into_iter().flat_map(|keyword| task.context.values(keyword));
        digest.text(&task.action.written);
        task.action.args.iter().chain(items).chain(keywords).for_each(|value| digest.source(value, renderer));
        turn.sources.iter().for_each(|source| digest.template(source, SourceKind::File, renderer));
        // A commit to a file that the task would have read must not pass for one that leaves it alone.
        let read = if turn.sources.is_empty() { self.controller_file() } else { Read::Nothing };
        if let Read::File(path) = &read {
            digest.text(project.trees.hash(path).to_hex().as_str());
            if let Some(file) =
                project.files.read(path).ok().filter(|_| task.action.written.ends_with("template"))
            {
                digest.template(&String::from_utf8_lossy(&file.bytes), SourceKind::File, renderer);
            }
        }
        if digest.reads_files || matches!(read, Read::Anything) {
            digest.text(project.trees.hash(project.root()).to_hex().as_str());
        }
    }

    fn controller_file(&self) -> Read {
        let module = match &self.task.action.kind {
            Kind::Meta => return Read::Nothing,
            Kind::Module(module) => module,
            Kind::IncludeTasks(_) | Kind::IncludeRole(_) | Kind::Templated(_) => return Read::Anything,
        };
        let (subdir, names): (_, &[&str]) = match module.builtin() {
            Some("template") => ("templates", &["src"]),
            Some("copy" | "assemble" | "unarchive" | "uri") => ("files", &["src"]),
            Some("script") => ("files", &[FREE_FORM, "cmd"]),
            Some("include_vars") => ("vars", &[FREE_FORM, "file", "dir"]),
            _ => return Read::Nothing,
        };
        let layers = &self.task.action.args;
        let given = |name: &str| layers.iter().rev().find_map(|layer| layer.get(name));
        let Some(name) = names.iter().find_map(|name| given(name)).map(Value::to_string) else {
            return if layers.iter().all(|layer| layer.as_map().is_some()) {
                Read::Nothing
            } else {
                Read::Anything
            };
        };
        let name = if module.builtin() == Some("script") {
            name.split_whitespace().next().unwrap_or_default()
        } else {
            &name
        };
        match search::find(&self.task.context.search_path(&self.task.origin.file), subdir, name) {
            _ if given("remote_src").and_then(Value::to_bool) == Some(true) => Read::Nothing,
            Some(path) => Read::File(path),
            None => Read::Anything,
        }
    }
}

/// What a task reads on the controller, as far as its source tells.
enum Read {
    Nothing,
    File(PathBuf),
    Anything,
}

struct Digest {
    hasher: blake3::Hasher,
    /// Each revision has a checkout of its own, so this is left out of every text.
    root: String,
    variables: HashSet<String>,
    /// Whether a source that it has taken in may read any file of the repository.
    reads_files: bool,
}

impl Digest {
    fn new(run: &Run) -> Self {
        let root = run.project.root().to_string_lossy().into_owned();
        Self {
            hasher: blake3::Hasher::new_keyed(&run.options.fingerprint_key),
            root,
            variables: HashSet::new(),
            reads_files: false,
        }
    }

    fn finish(&self) -> Fingerprint {
        let mut bytes = [0; 16];
        self.hasher.finalize_xof().fill(&mut bytes);
        Fingerprint(bytes)
    }

    fn text(&mut self, text: &str) {
        let text = if self.root.len() > 1 { text.replace(&self.root, "\0") } else { text.to_owned() };
        self.hasher.update(&(text.len() as u64).to_le_bytes()).update(text.as_bytes());
    }

    fn json(&mut self, mut value: serde_json::Value) {
        value.sort_all_objects();
        self.text(&value.to_string());
    }

    fn call(&mut self, call: &Call) {
        self.text(&call.module);
        self.json(serde_json::json!([call.args, call.environment]));
        for offer in &call.offers {
            self.text(&offer.path);
            self.text(match &offer.kind {
                OfferKind::File { sha1, .. } => sha1,
                OfferKind::Directory => "/",
                OfferKind::Link { target } => target,
            });
        }
    }

    /// For what can't be rendered, or never renders the same: its source, and that of the variables that
    /// it names. What hosts report is left out, as it may differ at each look.
    fn source(&mut self, value: &Value, renderer: &Renderer) {
        match value {
            Value::Template(template) => self.template(template.source(), SourceKind::Template, renderer),
            Value::List(items) => items.iter().for_each(|item| self.source(item, renderer)),
            Value::Map(map) => {
                let mut entries: Vec<_> = map.iter().map(|(key, value)| (key.to_string(), value)).collect();
                entries.sort_by(|(one, _), (other, _)| one.cmp(other));
                for (key, value) in entries {
                    self.text(&key);
                    self.source(value, renderer);
                }
            }
            Value::Marked(marked) if !marked.marks.intersects(Marks::VOLATILE | Marks::UNTRUSTED) => {
                self.source(&marked.value, renderer);
            }
            Value::Sealed(sealed) => self.source(&sealed.open().unwrap_or_default(), renderer),
            Value::Marked(_) | Value::Unknown(_) | Value::Scope(_) => self.text(""),
            plain => self.json(plain.to_json()),
        }
    }

    fn template(&mut self, source: &str, kind: SourceKind, renderer: &Renderer) {
        self.text(source);
        let uses = renderer.templar().inspect(source, kind);
        let brings_file = |tag: &str| {
            ["include", "import", "from", "extends"]
                .iter()
                .any(|word| tag.trim_start_matches(['-', '+', ' ']).starts_with(word))
        };
        self.reads_files |= !uses.lookups.is_empty() || source.split("{%").skip(1).any(brings_file);
        for name in uses.variables {
            if self.variables.insert(name.clone()) {
                self.source(&renderer.scope().get(&name).unwrap_or_default(), renderer);
            }
        }
    }
}
