//! The variables that a lookup plugin reads, which stay in Moorline until it asks.

use moorline_template::{ErrorKind, RenderError, Renderer, Value};

use crate::wire::{self, Answer};

/// The renderer of the lazy mapping at `path`, such as `["hostvars", "web1"]`.
fn scope_at(renderer: &Renderer, path: &[String]) -> Option<Renderer> {
    path.iter().try_fold(renderer.clone(), |outer, name| match outer.scope().get(name)? {
        Value::Scope(scope) => Some(outer.with_scope(scope)),
        _ => None,
    })
}

pub fn names(renderer: &Renderer, path: &[String]) -> Answer {
    let names = scope_at(renderer, path).map(|inner| inner.scope().names()).unwrap_or_default();
    Answer::Value(names.iter().map(|name| &**name).collect())
}

/// A variable that needs an undefined one counts as missing, so that a plugin can copy them all.
pub fn read(renderer: &Renderer, path: &[String]) -> Result<Answer, RenderError> {
    let place = path.split_last().and_then(|(name, outer)| Some((name, scope_at(renderer, outer)?)));
    let Some((name, renderer)) = place else { return Ok(Answer::Missing(())) };
    match renderer.scope().get(name) {
        None => Ok(Answer::Missing(())),
        Some(Value::Scope(_)) => Ok(Answer::Lazy(())),
        Some(value) => match renderer.render(&value) {
            Ok(Value::Omit) => Ok(Answer::Missing(())),
            Ok(value) => Ok(Answer::Value(wire::encode(&value))),
            Err(error) if error.kind == ErrorKind::Undefined => Ok(Answer::Missing(())),
            Err(error) => Err(error),
        },
    }
}
