//! Rendering against one set of variables.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
};

use parking_lot::Mutex;

use crate::{
    ErrorKind, Map, Marks, PluginKind, RenderError, Result, Scope, Sealed, SourceKind, Templar, Template,
    Text, Value, budget, builtins,
    error::failed,
    functions,
    py::{Dict, List, Py},
    syntax::{self, Dialect},
};

/// Renders values, and gathers the marks of all that it reads, even when a render fails.
/// Clones, and renderers made from this one, share those marks.
#[derive(Clone, Debug)]
pub struct Renderer {
    session: Arc<Session>,
    scope: Arc<dyn Scope>,
}

type Opened = (Text, Arc<dyn Sealed>);

struct Session {
    templar: Templar,
    marks: AtomicU16,
    /// By the address of the text, which holding it keeps from being used again.
    opened: Mutex<BTreeMap<usize, Opened>>,
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Session").finish_non_exhaustive()
    }
}

thread_local! {
    /// The addresses of the templates being rendered, each with that of its scope.
    static ACTIVE: RefCell<Vec<(usize, usize)>> = const { RefCell::new(Vec::new()) };
}

impl Renderer {
    pub(crate) fn new(templar: Templar, scope: Arc<dyn Scope>) -> Self {
        Self {
            session: Arc::new(Session { templar, marks: AtomicU16::new(0), opened: Mutex::default() }),
            scope,
        }
    }

    /// A renderer in which `vars` hide the variables of the same names.
    pub fn with_vars(&self, vars: Map) -> Self {
        self.with_scope(Arc::new(Overlay { vars, below: self.scope.clone() }))
    }

    pub fn with_scope(&self, scope: Arc<dyn Scope>) -> Self {
        Self { session: self.session.clone(), scope }
    }

    /// The same variables, with marks of its own.
    pub fn unmarked(&self) -> Self {
        self.templar().renderer(self.scope.clone())
    }

    pub fn scope(&self) -> &Arc<dyn Scope> {
        &self.scope
    }

    pub fn templar(&self) -> &Templar {
        &self.session.templar
    }

    pub fn marks(&self) -> Marks {
        Marks::from_bits_retain(self.session.marks.load(Ordering::Relaxed))
    }

    pub fn mark(&self, marks: Marks) {
        self.session.templar.note(marks);
        self.session.marks.fetch_or(marks.bits(), Ordering::Relaxed);
    }

    /// Plain data, however deep. Omitted keys and items are gone; only the whole may be `Omit`.
    /// Parts with nothing to render are shared, not copied.
    pub fn render(&self, value: &Value) -> Result<Value> {
        Ok(self.rendered(value)?.unwrap_or_else(|| value.clone()))
    }

    /// The rendered variable. If there is none, the error's kind is `Undefined`.
    pub fn variable(&self, name: &str) -> Result<Value> {
        budget::nested(|| self.read(name).export())
    }

    /// The value of an expression without braces, which must be the repository's own text.
    pub fn evaluate(&self, expression: &str) -> Result<Value> {
        budget::nested(|| self.run(expression, SourceKind::Expression)?.export())
    }

    /// As [`Self::evaluate`], with a note in the place of each part that is undefined.
    pub fn show(&self, expression: &str) -> Result<Value> {
        budget::nested(|| self.run(expression, SourceKind::Expression).unwrap_or_else(Py::from).shown())
    }

    /// One condition, as in `when`: a boolean, an expression, or a template that gives either.
    /// Any other result is an error, as is an expression that is marked `UNTRUSTED`.
    pub fn condition(&self, condition: &Value) -> Result<bool> {
        let origin = match condition {
            Value::Template(template) => template.origin(),
            _ => None,
        };
        budget::nested(|| match self.condition_result(condition)?.checked()? {
            Py::Bool(flag) => Ok(*flag),
            other if self.templar().allows_broken_conditionals() => other.is_true(),
            other => Err(failed!(
                "a condition must have a boolean result, and this one gives '{}': compare it, or use `is truthy` or `| bool`",
                other.type_name()
            )),
        })
        .map_err(|error| error.at(origin))
    }

    fn condition_result(&self, condition: &Value) -> Result<Py> {
        let is_empty =
            matches!(condition, Value::Null) || condition.as_str().is_some_and(|text| text.trim().is_empty());
        if is_empty && self.templar().allows_broken_conditionals() {
            return Ok(true.into());
        }
        let own = self.templar().renderer(self.scope.clone());
        let result = match condition {
            Value::Text(source) => return self.run(source, SourceKind::Condition),
            Value::Template(template) if !syntax::is_wrapped(template.source()) => {
                return self.run(template.source(), SourceKind::Condition);
            }
            other => own.render(other),
        };
        self.mark(own.marks());
        match result? {
            Value::Text(_) if own.marks().contains(Marks::UNTRUSTED) => {
                Err(failed!("this condition is untrusted text, which is never evaluated as an expression"))
            }
            Value::Text(source) => self.run(&source, SourceKind::Condition),
            other => Ok(self.adopt(&other)),
        }
    }

    /// What `query(name, ...)` gives, as for `with_name`. Terms and options need not be rendered yet,
    /// and `first_found` passes over those that are undefined.
    pub fn lookup(&self, name: &str, terms: &[Value], options: &Map) -> Result<Vec<Value>> {
        budget::nested(|| {
            let terms: Py = terms.iter().map(|term| self.adopt(term)).collect();
            let is_search = builtins::short_name(name) == "first_found";
            let terms = if is_search { terms.without_undefined()? } else { terms }.items()?;
            let options = Py::from(Dict::stored(Arc::new(options.clone()), self)).export()?;
            let found = self.run_lookup(name, &terms, options.as_map().unwrap_or(&Map::new()))?;
            Ok(self.render(&found.into())?.as_list().unwrap_or_default().to_vec())
        })
    }

    pub(crate) fn run_lookup(&self, name: &str, terms: &[Py], options: &Map) -> Result<Vec<Value>> {
        let terms = &terms
            .iter()
            .filter(|term| !matches!(term, Py::Omit))
            .map(Py::export_argument)
            .collect::<Result<Vec<_>>>()?;
        if self.templar().is_native(PluginKind::Lookup, name) {
            return self.templar().lookups().lookup(name, terms, options, self);
        }
        let plugins = self.templar().plugin(PluginKind::Lookup, name)?;
        let found = plugins.call(PluginKind::Lookup, name, terms, options, self)?;
        Ok(found.as_list().map_or_else(|| vec![found.clone()], <[Value]>::to_vec))
    }

    /// `None` if the value is plain already.
    fn rendered(&self, value: &Value) -> Result<Option<Value>> {
        match value {
            Value::List(items) => budget::nested(|| {
                let changes = self.changes(items.iter())?;
                Ok((!changes.is_empty()).then(|| {
                    let mut items = items.to_vec();
                    changes.into_iter().for_each(|(index, item)| items[index] = item);
                    items.retain(|item| !matches!(item, Value::Omit));
                    items.into()
                }))
            }),
            Value::Map(map) => budget::nested(|| {
                let changes = self.changes(map.values())?;
                Ok((!changes.is_empty()).then(|| {
                    let mut map = Map::clone(map);
                    changes.into_iter().for_each(|(index, value)| map[index] = value);
                    map.retain(|_, value| !matches!(value, Value::Omit));
                    map.into()
                }))
            }),
            Value::Template(_)
            | Value::Marked(_)
            | Value::Unknown(_)
            | Value::Sealed(_)
            | Value::Scope(_) => {
                budget::nested(|| self.adopt(value).export().map(Some)).map_err(|error| match value {
                    Value::Template(template) => error.at(template.origin()),
                    _ => error,
                })
            }
            Value::Omit => Ok(Some(Value::Omit)),
            _ => Ok(None),
        }
    }

    fn changes<'a>(&self, values: impl ExactSizeIterator<Item = &'a Value>) -> Result<Vec<(usize, Value)>> {
        budget::spend(values.len())?;
        let change = |(index, value)| Some(self.rendered(value).transpose()?.map(|new| (index, new)));
        values.enumerate().filter_map(change).collect()
    }

    /// A variable as a template sees it.
    pub(crate) fn read(&self, name: &str) -> Py {
        match self.scope.get(name) {
            Some(value) => self.adopt(&value),
            None if name == "vars" => Dict::scope(self.clone()).into(),
            None => functions::global(name),
        }
    }

    /// Renders the surface of `value`. What it contains waits until it is read, and an error until
    /// the result is used.
    pub(crate) fn adopt(&self, value: &Value) -> Py {
        match value {
            Value::List(items) => List::stored(items.clone(), self).into(),
            Value::Map(map) => Dict::stored(map.clone(), self).into(),
            Value::Scope(scope) => Dict::scope(self.with_scope(scope.clone())).into(),
            Value::Template(template) => {
                self.expand(template).unwrap_or_else(|error| error.at(template.origin()).into())
            }
            Value::Marked(marked) => {
                self.mark(marked.marks);
                budget::with_stack(|| self.adopt(&marked.value))
            }
            Value::Unknown(unknown) => RenderError::unknown(unknown.clone()).into(),
            Value::Sealed(sealed) => self.open(sealed).unwrap_or_else(Py::from),
            scalar => Py::plain(scalar),
        }
    }

    fn open(&self, sealed: &Arc<dyn Sealed>) -> Result<Py> {
        self.mark(Marks::SECRET);
        let opened = self.adopt(&sealed.open().map_err(RenderError::failed)?);
        if let Py::Str(text) = &opened {
            self.session.opened.lock().insert(Arc::as_ptr(text).addr(), (text.clone(), sealed.clone()));
        }
        Ok(opened)
    }

    /// The vault value that this very text was read from.
    pub(crate) fn source_of(&self, text: &Text) -> Option<Arc<dyn Sealed>> {
        self.session.opened.lock().get(&Arc::as_ptr(text).addr()).map(|(_, sealed)| sealed.clone())
    }

    fn expand(&self, template: &Arc<Template>) -> Result<Py> {
        struct Entered;
        impl Drop for Entered {
            fn drop(&mut self) {
                ACTIVE.with_borrow_mut(Vec::pop);
            }
        }
        let key = (Arc::as_ptr(template).addr(), Arc::as_ptr(&self.scope).addr());
        if ACTIVE.with_borrow(|active| active.contains(&key)) {
            return Err(failed!("recursive loop: the template `{}` needs its own value", template.source()));
        }
        ACTIVE.with_borrow_mut(|active| active.push(key));
        let _entered = Entered;
        let program = match template.program.get() {
            Some(program) => program,
            None => {
                let source = template.source();
                let compiled = self.templar().program(source, &Dialect::of(SourceKind::Template, source))?;
                template.program.get_or_init(|| compiled)
            }
        };
        program.run(self, None)
    }

    pub(crate) fn run(&self, source: &str, kind: SourceKind) -> Result<Py> {
        if kind == SourceKind::Condition && source.trim().is_empty() {
            return Err(RenderError::new(ErrorKind::Syntax, "a condition must not be empty"));
        }
        self.templar().program(source, &Dialect::bare(kind))?.run(self, None)
    }
}

#[derive(Debug)]
struct Overlay {
    vars: Map,
    below: Arc<dyn Scope>,
}

impl Scope for Overlay {
    fn get(&self, name: &str) -> Option<Value> {
        self.vars.get(name).cloned().or_else(|| self.below.get(name))
    }

    fn names(&self) -> Vec<Text> {
        let mut names = self.below.names();
        names.retain(|name| !self.vars.contains_key(&**name));
        names.extend(self.vars.keys().map(|key| Text::from(key.to_string())));
        names
    }
}
