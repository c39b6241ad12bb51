//! An action plugin at work. The helper forks for each, so that one which waits holds up no other.

use std::{
    io,
    os::fd::{AsRawFd, OwnedFd},
    path::PathBuf,
};

use moorline_template::{Map, Marks, RenderError, Renderer, Value};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::unix::pipe::{Receiver, Sender},
};

use crate::{
    PythonPlugins, Result,
    variables::Reader,
    wire::{self, Answer, MAX_MESSAGE_BYTES, Message, Request},
};

#[derive(Serialize)]
pub struct ActionCall {
    pub name: String,
    #[serde(skip)]
    pub args: Map,
    /// Attributes of Ansible's task.
    pub task: Json,
    /// Attributes of its play context, which are also the connection's options.
    pub login: Json,
    pub search_path: Vec<PathBuf>,
}

/// What a plugin wants done on its host.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Need {
    Module {
        name: String,
        #[serde(deserialize_with = "wire::mapping")]
        args: Map,
        /// It means the controller instead.
        is_local: bool,
    },
    Command {
        line: String,
        input: Option<String>,
        /// It only finds a home, or makes or removes a temporary folder.
        is_harmless: bool,
    },
    Put {
        source: PathBuf,
        target: String,
    },
    Fetch {
        source: String,
        target: PathBuf,
    },
}

pub enum Step {
    Need(Need),
    Done(Value),
}

/// Dropping it ends the plugin, and the programs that it started.
pub struct Action {
    to: Sender,
    from: BufReader<Receiver>,
    reader: Reader,
}

impl PythonPlugins {
    /// It may block while the helper starts. The plugin reads its variables through `renderer`.
    pub fn start_action(&self, call: &ActionCall, renderer: &Renderer) -> Result<Action> {
        let ((incoming, to), (from, outgoing)) = (io::pipe().map_err(broken)?, io::pipe().map_err(broken)?);
        let path = |end: &dyn AsRawFd| format!("/proc/{}/fd/{}", std::process::id(), end.as_raw_fd());
        let mut described = serde_json::json!(call);
        described["args"] = wire::encode_given(&call.args.clone().into(), renderer.marks());
        let request =
            Request::Action { incoming: path(&incoming), outgoing: path(&outgoing), call: described };
        self.request("action plugin", &call.name, &request, None)?;
        renderer.mark(Marks::UNTRUSTED);
        Ok(Action {
            to: Sender::from_owned_fd(OwnedFd::from(to)).map_err(broken)?,
            from: BufReader::new(Receiver::from_owned_fd(OwnedFd::from(from)).map_err(broken)?),
            reader: Reader::new(Some(renderer.clone())),
        })
    }
}

impl Action {
    /// After a [`Step::Need`], it waits for [`Self::answer`].
    pub async fn next(&mut self) -> Result<Step> {
        loop {
            let mut line = String::new();
            (&mut self.from).take(MAX_MESSAGE_BYTES).read_line(&mut line).await.map_err(broken)?;
            match wire::parse(&line).map_err(RenderError::failed)? {
                Message::Need(need) => return self.reader.check().map(|()| Step::Need(need)),
                message => match self.reader.answer(&message) {
                    Some(answer) => self.send(&answer).await?,
                    None => return self.reader.conclude(message).map(Step::Done),
                },
            }
        }
    }

    /// An error is raised in the plugin.
    pub async fn answer(&mut self, result: std::result::Result<Json, String>) -> Result<()> {
        self.send(&result.map_or_else(Answer::Failed, Answer::Value)).await
    }

    async fn send(&mut self, answer: &Answer) -> Result<()> {
        self.to.write_all(format!("{}\n", serde_json::json!(answer)).as_bytes()).await.map_err(broken)
    }
}

fn broken(error: io::Error) -> RenderError {
    RenderError::failed(format!("can't talk to the action plugin: {error}"))
}
