//! The variables that a plugin reads, which stay in Moorline until it asks.

use moorline_template::{ErrorKind, Marks, RenderError, Renderer, Value};

use crate::{
    Result,
    wire::{self, Answer, Message},
};

/// Answers one plugin's questions.
pub struct Reader {
    renderer: Option<Renderer>,
    /// A plugin may catch the error of a variable that it read, and go on to a wrong result.
    unread: Option<RenderError>,
}

impl Reader {
    pub fn new(renderer: Option<Renderer>) -> Self {
        Self { renderer, unread: None }
    }

    /// `None` if the message is no question about variables.
    pub fn answer(&mut self, message: &Message) -> Option<Answer> {
        let answer = match (message, &self.renderer) {
            (Message::Read(path), Some(renderer)) => read(renderer, path),
            (Message::Peek(path), Some(renderer)) => match read(renderer, path) {
                Err(error) if error.kind != ErrorKind::Unknown => Ok(Answer::Missing(())),
                answer => answer,
            },
            (Message::Names(path), Some(renderer)) => Ok(names(renderer, path)),
            (Message::Secret(()), renderer) => {
                renderer.iter().for_each(|renderer| renderer.mark(Marks::SECRET));
                Ok(Answer::Missing(()))
            }
            _ => return None,
        };
        Some(answer.map_err(|error| _ = self.unread.get_or_insert(error)).unwrap_or(Answer::Missing(())))
    }

    /// Fails if a variable could not be read.
    pub fn check(&self) -> Result<()> {
        self.unread.clone().map_or(Ok(()), Err)
    }

    /// The result that a plugin's last message gives.
    pub fn conclude(&self, message: Message) -> Result<Value> {
        self.check()?;
        match message {
            Message::Value(json) => wire::decode(&json)
                .ok_or_else(|| RenderError::failed("its result has a key that is no scalar")),
            Message::Undefined(reason) => Err(RenderError::undefined(reason)),
            Message::Failed(reason) => Err(RenderError::failed(reason)),
            _ => Err(RenderError::failed("a plugin read variables outside a call")),
        }
    }
}

/// The renderer of the lazy mapping at `path`, such as `["hostvars", "web1"]`.
fn scope_at(renderer: &Renderer, path: &[String]) -> Option<Renderer> {
    path.iter().try_fold(renderer.clone(), |outer, name| match outer.scope().get(name)? {
        Value::Scope(scope) => Some(outer.with_scope(scope)),
        _ => None,
    })
}

fn names(renderer: &Renderer, path: &[String]) -> Answer {
    let names = scope_at(renderer, path).map(|inner| inner.scope().names()).unwrap_or_default();
    Answer::Value(names.iter().map(|name| &**name).collect())
}

/// A variable that needs an undefined one counts as missing, so that a plugin can copy them all.
fn read(renderer: &Renderer, path: &[String]) -> Result<Answer> {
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
