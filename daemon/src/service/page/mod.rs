//! The web page: its files, which are in daemon/page, and the data that they ask for.

mod plan;
mod views;

use anyhow::Result;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use tokio::task::block_in_place;

use super::http::{Routes, Shared, SmallBody, refusal};

/// The page loads nothing from outside, can't be framed, and can't turn a string into markup.
pub(super) const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

macro_rules! embed {
    ($($kind:literal => $($name:literal)*;)*) => {
        [$($((concat!("/page/", $name), $kind, include_str!(concat!("../../../page/", $name))),)*)*]
    };
}

/// They hold nothing about the fleet, so anyone may have them.
pub(super) fn files() -> Routes {
    let index = ("/", "text/html; charset=utf-8", include_str!("../../../page/index.html"));
    let others = embed! {
        "image/svg+xml" => "icon.svg";
        "text/css; charset=utf-8" => "style.css";
        "text/javascript; charset=utf-8" =>
            "api.js" "app.js" "dom.js" "fleet.js" "host.js" "hosts.js" "orders.js" "plan.js" "rollout.js";
    };
    others.into_iter().chain([index]).fold(Router::new(), |router, (path, kind, content)| {
        router.route(path, get(([(header::CONTENT_TYPE, kind)], content)))
    })
}

/// These go behind the API's guard, which is all that signing in has to pass.
pub(super) fn data() -> Routes {
    Router::new()
        .route("/page/overview", get(overview))
        .route("/page/host", get(host))
        .route("/page/plan", post(plan))
        .route("/page/sign-in", post(StatusCode::NO_CONTENT))
}

#[derive(Deserialize)]
struct Subject {
    /// By default, the first.
    environment: Option<String>,
    host: Option<String>,
}

async fn overview(State(server): Shared, Query(subject): Query<Subject>, headers: HeaderMap) -> Response {
    block_in_place(|| tagged(views::overview(&server.service, subject.environment.as_deref()), &headers))
}

async fn host(State(server): Shared, Query(subject): Query<Subject>, headers: HeaderMap) -> Response {
    let (name, host) = (subject.environment.unwrap_or_default(), subject.host.unwrap_or_default());
    let environment = server.service.environment(&name);
    block_in_place(|| tagged(environment.and_then(|environment| views::host(&environment, &host)), &headers))
}

async fn plan(State(server): Shared, SmallBody(body): SmallBody) -> Response {
    let subject: Subject = match serde_json::from_slice(&body) {
        Ok(subject) => subject,
        Err(error) => return refusal(StatusCode::BAD_REQUEST, error),
    };
    match plan::draw_up(&server.service, subject.environment.unwrap_or_default(), subject.host).await {
        Ok(plan) => Json(plan).into_response(),
        Err(error) => refusal(StatusCode::CONFLICT, error),
    }
}

/// The page asks every second, and most often has the answer already.
fn tagged(view: Result<impl Serialize>, headers: &HeaderMap) -> Response {
    let body = match view.and_then(|view| Ok(serde_json::to_vec(&view)?)) {
        Ok(body) => body,
        Err(error) => return refusal(StatusCode::NOT_FOUND, error),
    };
    let tag = format!("\"{}\"", &blake3::hash(&body).to_hex()[..32]);
    if headers.get(header::IF_NONE_MATCH).is_some_and(|known| known == &tag) {
        return StatusCode::NOT_MODIFIED.into_response();
    }
    ([(header::ETAG, tag.as_str()), (header::CONTENT_TYPE, "application/json")], body).into_response()
}
