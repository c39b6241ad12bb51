//! A keyed hash of what a task asks for, which holds still while that does.

use std::collections::HashSet;

use moorline_protocol::{Call, OfferKind};
use moorline_template::{Marks, Renderer, SourceKind, Value};

use crate::{Fingerprint, run::Run};

pub(super) struct Digest {
    hasher: blake3::Hasher,
    /// Each revision has a checkout of its own, so this is left out of every text.
    root: String,
    variables: HashSet<String>,
}

impl Digest {
    pub fn new(run: &Run) -> Self {
        let root = run.project.root().to_string_lossy().into_owned();
        Self {
            hasher: blake3::Hasher::new_keyed(&run.options.fingerprint_key),
            root,
            variables: HashSet::new(),
        }
    }

    pub fn finish(&self) -> Fingerprint {
        let mut bytes = [0; 16];
        self.hasher.finalize_xof().fill(&mut bytes);
        Fingerprint(bytes)
    }

    pub fn text(&mut self, text: &str) {
        let text = if self.root.len() > 1 { text.replace(&self.root, "\0") } else { text.to_owned() };
        self.hasher.update(&(text.len() as u64).to_le_bytes()).update(text.as_bytes());
    }

    pub fn json(&mut self, mut value: serde_json::Value) {
        value.sort_all_objects();
        self.text(&value.to_string());
    }

    pub fn call(&mut self, call: &Call) {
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
    pub fn source(&mut self, value: &Value, renderer: &Renderer) {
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

    pub fn template(&mut self, source: &str, kind: SourceKind, renderer: &Renderer) {
        self.text(source);
        for name in renderer.templar().inspect(source, kind).variables {
            if self.variables.insert(name.clone()) {
                self.source(&renderer.scope().get(&name).unwrap_or_default(), renderer);
            }
        }
    }
}
