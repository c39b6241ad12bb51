//! A web server that keeps what is posted to it.

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};

#[derive(Clone, Debug)]
pub struct Post {
    pub path: String,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

#[derive(Default)]
struct Desk {
    posts: Vec<Post>,
    refusal: Option<StatusCode>,
    /// The end of a path that it does not have.
    missing: Option<String>,
}

pub struct Receiver {
    pub url: String,
    desk: Arc<Mutex<Desk>>,
    _runtime: Runtime,
}

impl Receiver {
    pub fn start() -> Self {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let (url, desk) =
            (format!("http://{}", listener.local_addr().unwrap()), Arc::<Mutex<Desk>>::default());
        let shared = desk.clone();
        let take = move |uri: Uri, headers: HeaderMap, text: String| async move {
            let mut desk = shared.lock();
            let is_missing = desk.missing.as_ref().is_some_and(|end| uri.path().ends_with(end));
            desk.refusal.or(is_missing.then_some(StatusCode::NOT_FOUND)).unwrap_or_else(|| {
                let body = serde_json::from_str(&text).unwrap();
                desk.posts.push(Post { path: uri.path().to_owned(), headers, text, body });
                StatusCode::CREATED
            })
        };
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
        Self { url, desk, _runtime: runtime }
    }

    /// Answers with that status and keeps nothing, until it is given `None`.
    pub fn refuse(&self, code: Option<u16>) {
        self.desk.lock().refusal = code.map(|code| StatusCode::from_u16(code).unwrap());
    }

    pub fn lose(&self, end_of_path: &str) {
        self.desk.lock().missing = Some(end_of_path.to_owned());
    }

    /// Those whose path starts so.
    pub fn posts(&self, path: &str) -> Vec<Post> {
        self.desk.lock().posts.iter().filter(|post| post.path.starts_with(path)).cloned().collect()
    }
}
