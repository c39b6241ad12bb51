//! The HTTP server: health, metrics, the API and webhooks.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Bytes, HttpBody, to_bytes};
use axum::extract::{self, FromRequest, Path, Query, State};
use axum::http::{HeaderValue, Method, StatusCode, header, uri::Authority};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::block_in_place;
use tokio::time::timeout;
use tracing::warn;

use super::{Request, Service, listener, metrics, page, webhook};
use crate::config::read_secret;

/// GitHub's own limit on a webhook's payload.
const LARGEST_WEBHOOK: usize = 25 << 20;
const LARGEST_REQUEST: usize = 1 << 20;
/// A webhook has to be read before its sender is known, so this bounds the memory that strangers can take.
const WEBHOOKS_AT_ONCE: usize = 4;
/// A proxy on this machine calls from loopback, for a client that may be anywhere.
const PROXY_HEADERS: [&str; 4] = ["forwarded", "via", "x-forwarded-for", "x-real-ip"];
const BODY_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Server {
    pub service: Arc<Service>,
    token_file: Option<PathBuf>,
    is_loopback: bool,
    webhooks: Semaphore,
}

pub(super) type Shared = State<Arc<Server>>;
pub(super) type Routes = Router<Arc<Server>>;

pub(super) struct SmallBody(pub Bytes);

impl FromRequest<Arc<Server>> for SmallBody {
    type Rejection = Response;

    async fn from_request(request: extract::Request, _: &Arc<Server>) -> Result<Self, Response> {
        read_body(request, LARGEST_REQUEST).await.map(Self)
    }
}

async fn read_body(request: extract::Request, largest: usize) -> Result<Bytes, Response> {
    let too_large =
        || refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("a body here has at most {largest} bytes"));
    if request.body().size_hint().lower() > largest as u64 {
        return Err(too_large());
    }
    match timeout(BODY_PATIENCE, to_bytes(request.into_body(), largest)).await {
        Ok(body) => body.map_err(|_| too_large()),
        Err(_) => Err(refusal(StatusCode::REQUEST_TIMEOUT, "the body did not arrive in time")),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PlanFields {
    revision: Option<String>,
    #[serde(default)]
    offline: bool,
}

pub(super) async fn serve(listener: TcpListener, service: Arc<Service>, token_file: Option<PathBuf>) {
    let is_loopback = listener.local_addr().is_ok_and(|address| address.ip().is_loopback());
    let server =
        Arc::new(Server { service, token_file, is_loopback, webhooks: Semaphore::new(WEBHOOKS_AT_ONCE) });
    let guarded = Router::new()
        .route(
            "/api/v1/status",
            get(|State(server): Shared| async move { server.answer(Request::Status).await }),
        )
        .route("/api/v1/environments/{name}/history", get(history))
        .route("/api/v1/environments/{name}/hosts/{host}", get(host))
        .route("/api/v1/environments/{name}/{verb}", post(act))
        .merge(page::data())
        .layer(middleware::from_fn_with_state(server.clone(), guard));
    let open = Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(scrape))
        .route("/hooks/{name}", post(hook))
        .merge(page::files());
    let router = open.merge(guarded).fallback(refusal_of_unknown).layer(middleware::map_response(confine));
    listener::serve(listener, router.with_state(server)).await;
}

async fn refusal_of_unknown() -> Response {
    refusal(StatusCode::NOT_FOUND, "there is nothing at this path")
}

/// Tells a browser to take each answer for what it says it is, and to keep none.
async fn confine(mut response: Response) -> Response {
    let headers = [
        (header::CONTENT_SECURITY_POLICY, page::POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub(super) fn refusal(code: StatusCode, message: impl std::fmt::Display) -> Response {
    (code, Json(json!({"error": format!("{message:#}")}))).into_response()
}

/// Reading is free on loopback, to a client that calls it by a loopback name. A web page can't do that.
async fn guard(State(server): Shared, request: extract::Request, next: Next) -> Response {
    let headers = request.headers();
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let is_local = text(header::HOST).and_then(|host| host.parse::<Authority>().ok()).is_some_and(|host| {
        host.host() == "localhost"
            || host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    });
    // A `public_url` means that there is a proxy, and one such as nginx adds no header unless it is told to.
    let is_proxied = PROXY_HEADERS.iter().any(|name| headers.contains_key(*name))
        || server.service.all().iter().any(|environment| environment.config.audience.link.is_some());
    if server.is_loopback
        && is_local
        && !is_proxied
        && matches!(*request.method(), Method::GET | Method::HEAD)
    {
        return next.run(request).await;
    }
    let Some(file) = &server.token_file else {
        return refusal(
            StatusCode::FORBIDDEN,
            "this needs a token, and the configuration has no `api_token_file`",
        );
    };
    let given = text(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let token = read_secret(file).inspect_err(|error| warn!("{error:#}"));
    if token.is_ok_and(|token| given.is_some_and(|given| webhook::are_equal(&token, given))) {
        return next.run(request).await;
    }
    ([(header::WWW_AUTHENTICATE, "Bearer")], refusal(StatusCode::UNAUTHORIZED, "this needs the API's token"))
        .into_response()
}

impl Server {
    /// In a task of its own, so that a client that hangs up does not leave an order half done.
    async fn answer(&self, request: Request) -> Response {
        if let Some(Err(error)) = request.environment().map(|name| self.service.environment(name)) {
            return refusal(StatusCode::NOT_FOUND, error);
        }
        let service = self.service.clone();
        match tokio::spawn(async move { service.answer(request).await }).await {
            Ok(Ok(Value::String(recorded))) => Json(json!({"recorded": recorded})).into_response(),
            Ok(Ok(answer)) => Json(answer).into_response(),
            Ok(Err(error)) => refusal(StatusCode::CONFLICT, error),
            Err(error) => refusal(StatusCode::INTERNAL_SERVER_ERROR, error),
        }
    }
}

async fn ready(State(server): Shared) -> Response {
    match server.service.all().iter().all(|environment| environment.controller.is_ready()) {
        true => "ok\n".into_response(),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not ready\n").into_response(),
    }
}

async fn scrape(State(server): Shared) -> Response {
    match block_in_place(|| metrics::encode(&server.service)) {
        Ok(text) => ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], text).into_response(),
        Err(error) => refusal(StatusCode::INTERNAL_SERVER_ERROR, error),
    }
}

async fn history(
    State(server): Shared,
    Path(environment): Path<String>,
    Query(query): Query<moorline_state::Query>,
) -> Response {
    server.answer(Request::History { environment, query }).await
}

async fn host(State(server): Shared, Path((environment, host)): Path<(String, String)>) -> Response {
    server.answer(Request::Host { environment, host }).await
}

async fn act(
    State(server): Shared,
    Path((environment, verb)): Path<(String, String)>,
    SmallBody(body): SmallBody,
) -> Response {
    match request(environment, &verb, &body) {
        Ok(request) => server.answer(request).await,
        Err(error) => refusal(StatusCode::BAD_REQUEST, error),
    }
}

fn request(environment: String, verb: &str, body: &[u8]) -> serde_json::Result<Request> {
    let mut fields: Map<String, Value> =
        if body.trim_ascii().is_empty() { Map::new() } else { serde_json::from_slice(body)? };
    let by: Option<String> = fields.remove("by").map(serde_json::from_value).transpose()?;
    let by = by.map_or("the API".to_owned(), |name| format!("{name} (API)"));
    Ok(match verb {
        "sweep" => Request::Sweep { environment },
        "plan" => {
            let PlanFields { revision, offline } = serde_json::from_value(fields.into())?;
            Request::Plan { environment, revision, offline, by: Some(by) }
        }
        _ => {
            fields.insert("verb".into(), verb.into());
            Request::Order { environment, order: serde_json::from_value(fields.into())?, by }
        }
    })
}

/// A webhook only prompts a fetch. Nothing in its payload is believed, or even read.
async fn hook(State(server): Shared, Path(name): Path<String>, request: extract::Request) -> Response {
    let environment = server.service.environment(&name).ok();
    let Some((environment, file)) =
        environment.as_ref().and_then(|it| Some((it, it.config.webhook_secret_file.as_ref()?)))
    else {
        return refusal(StatusCode::NOT_FOUND, "no environment of that name has a `webhook_secret_file`");
    };
    let (headers, Ok(Ok(_turn))) =
        (request.headers().clone(), timeout(BODY_PATIENCE, server.webhooks.acquire()).await)
    else {
        return refusal(StatusCode::SERVICE_UNAVAILABLE, "too many webhooks are being read");
    };
    let body = match read_body(request, LARGEST_WEBHOOK).await {
        Ok(body) => body,
        Err(refusal) => return refusal,
    };
    let secret = read_secret(file).inspect_err(|error| warn!("{error:#}"));
    if !secret.is_ok_and(|secret| webhook::is_authentic(&secret, &headers, &body)) {
        return refusal(StatusCode::UNAUTHORIZED, "the webhook's secret is wrong or missing");
    }
    environment.prompt.notify_one();
    StatusCode::ACCEPTED.into_response()
}
