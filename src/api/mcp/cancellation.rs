//! Ends a tool call over HTTP when its client cancels it or hangs up.
//!
//! A client cancels with a second request, which names the first by its JSON-RPC id. Every client
//! counts those ids from the same start, so each is given a session id that tells it from the
//! others. Nothing is stored for a session, so any replica can serve any of its requests.

use std::{collections::HashMap, sync::Arc};

use axum::{
    body::Bytes,
    extract::{FromRequest, Request, State},
    http::{HeaderValue, request::Parts},
    middleware::Next,
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{store::audit::Actor, support::random};

const SESSION_HEADER: &str = "mcp-session-id";

/// This request extension is cancelled once nobody wants the call's answer.
#[derive(Clone)]
pub(super) struct Abandoned(pub CancellationToken);

/// This response extension says that the call waited, so running it again would give another answer.
#[derive(Clone)]
pub(crate) struct Unrepeatable;

/// The calls that are running in this process.
#[derive(Clone, Default)]
pub(super) struct RunningCalls(Arc<Mutex<HashMap<CallKey, CancellationToken>>>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct CallKey {
    actor: String,
    session: Option<HeaderValue>,
    /// The JSON of the request's id.
    request_id: String,
}

/// The parts of a JSON-RPC message that matter here.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    method: String,
    id: Value,
    params: Params,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Params {
    request_id: Value,
    /// The tool that is called.
    name: String,
}

/// A call that can be cancelled. Dropping it ends the call, and forgets it.
struct RunningCall {
    calls: RunningCalls,
    key: CallKey,
    abandoned: CancellationToken,
}

impl Drop for RunningCall {
    fn drop(&mut self) {
        self.abandoned.cancel();
        let mut calls = self.calls.0.lock();
        // A later call may have taken the same key.
        if calls
            .get(&self.key)
            .is_some_and(CancellationToken::is_cancelled)
        {
            calls.remove(&self.key);
        }
    }
}

impl CallKey {
    fn new(request: &Parts, request_id: &Value) -> Self {
        let actor = request.extensions.get::<Actor>();
        Self {
            actor: actor.map(|actor| actor.id.clone()).unwrap_or_default(),
            session: request.headers.get(SESSION_HEADER).cloned(),
            request_id: request_id.to_string(),
        }
    }
}

pub(super) async fn track_calls(
    State(calls): State<RunningCalls>,
    request: Request,
    next: Next,
) -> Response {
    let (mut parts, body) = request.into_parts();
    let body = match Bytes::from_request(Request::from_parts(parts.clone(), body), &()).await {
        Ok(body) => body,
        Err(rejection) => return rejection.into_response(),
    };
    // rmcp answers a message that cannot be parsed.
    let message: Message = serde_json::from_slice(&body).unwrap_or_default();
    let mut _running = None;
    match message.method.as_str() {
        "tools/call" => {
            let (key, abandoned) = (CallKey::new(&parts, &message.id), CancellationToken::new());
            parts.extensions.insert(Abandoned(abandoned.clone()));
            calls.0.lock().insert(key.clone(), abandoned.clone());
            _running = Some(RunningCall {
                calls,
                key,
                abandoned,
            });
        }
        "notifications/cancelled" => {
            let key = CallKey::new(&parts, &message.params.request_id);
            if let Some(abandoned) = calls.0.lock().get(&key) {
                abandoned.cancel();
            }
        }
        _ => {}
    }
    let mut response = next.run(Request::from_parts(parts, body.into())).await;
    if message.params.name == "wait_for" {
        response.extensions_mut().insert(Unrepeatable);
    }
    if message.method == "initialize"
        && let Ok(session) = HeaderValue::try_from(random::id())
    {
        response.headers_mut().insert(SESSION_HEADER, session);
    }
    response
}
