//! The layer around every route: it admits the caller, and commits the event before the answer.

use std::{net::SocketAddr, sync::Arc, time::Instant};

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, Method, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use percent_encoding::percent_decode_str;

use super::{App, dashboard, problem};
use crate::{
    store::{
        access::{Caller, Name, Secret},
        audit::{Actor, Audit, AuditDetails, Event, REQUEST, Subject},
    },
    support::error::{Code, Result},
};

const HEALTH: &str = "/api/v1/health";
const METRICS: &str = "/metrics";
const SIGN_IN: &str = "/api/v1/sign-in";
const TOKEN_ALWAYS: [&str; 5] = ["workspaces", "registry", "admin", "internal", "transcript"];
const LONGEST_AUDITED_PATH: usize = 512;
/// The status recorded for a caller who hung up before the answer.
const ABANDONED: u16 = 499;

pub(super) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let origin = app.parts.access_policy.admit_origin(request.headers());
    let cors = origin.clone().ok().flatten();
    let mut response = match request.uri().path() {
        path if (path == HEALTH || dashboard::has(path)) && !is_preflight(&request) => {
            problem::in_standard_form(next.run(request).await).await
        }
        _ => audited(&app, origin, request, next).await,
    };
    app.metrics.observe(response.status(), began.elapsed());
    let headers = response.headers_mut();
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    if let Some(origin) = cors {
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(header::VARY, HeaderValue::from_static("Origin"));
    }
    response
}

async fn audited(
    app: &App,
    origin: Result<Option<HeaderValue>>,
    mut request: Request,
    next: Next,
) -> Response {
    let caller = match request.uri().path() {
        SIGN_IN => Ok(None),
        path => authenticate(app, path, request.headers()).await.map(Some),
    };
    let known = caller.as_ref().ok().and_then(Option::as_ref);
    let mut actor = known.map_or_else(|| Actor::named(Actor::ANONYMOUS), Caller::actor);
    actor.address = request
        .extensions()
        .get::<SocketAddr>()
        .map(|peer| peer.ip().to_canonical().to_string());
    let mut pending_event = PendingEvent::begin(&app.parts.audit, &request, actor.clone());
    let is_unauthenticated = known.is_none() || origin.is_err();
    let response = match (origin, check_workspace_id(request.uri().path()).and(caller)) {
        // A browser sends no credentials with a preflight.
        (Ok(Some(_)), _) if is_preflight(&request) => preflight(request.headers()),
        (Err(refusal), _) | (_, Err(refusal)) => refusal.into_response(),
        (_, Ok(caller)) => {
            caller.map(|caller| request.extensions_mut().insert(caller));
            request.extensions_mut().insert(actor);
            request.extensions_mut().insert(pending_event.note.clone());
            problem::in_standard_form(next.run(request).await).await
        }
    };
    let recorded = match pending_event.finish(response.status().as_u16()) {
        None => Ok(()),
        // The database is down, so the event would only wait to fail too.
        Some(event)
            if is_unauthenticated && response.status() == StatusCode::SERVICE_UNAVAILABLE =>
        {
            drop(app.parts.audit.record(event));
            Ok(())
        }
        Some(event) if is_unauthenticated || response.status() == StatusCode::UNAUTHORIZED => {
            app.parts.audit.record_refusal(event).await
        }
        Some(event) => app.parts.audit.record(event).await,
    };
    recorded.map(|()| response).into_response()
}

/// An ill-formed id is told before a missing token.
fn check_workspace_id(path: &str) -> Result<()> {
    let Some(rest) = path.strip_prefix("/workspaces/") else {
        return Ok(());
    };
    let id = percent_decode_str(rest.split('/').next().unwrap_or_default()).decode_utf8_lossy();
    id.parse::<Name>()
        .map(drop)
        .map_err(|error| error.for_field("workspace"))
}

async fn authenticate(app: &App, path: &str, headers: &HeaderMap) -> Result<Caller> {
    if let Some(sent) = headers.get(header::AUTHORIZATION) {
        let bearer = sent
            .to_str()
            .ok()
            .and_then(|sent| sent.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let (_, token) = bearer.ok_or_else(|| {
            Code::Unauthorized.with("Send the token as `Authorization: Bearer <token>`.")
        })?;
        let secret = Secret::new(token);
        if let Some(member) = app
            .parts
            .membership
            .as_ref()
            .and_then(|membership| membership.credentials.authenticate(&secret))
        {
            return Ok(Caller::Member(member));
        }
        return Ok(Caller::Token(
            app.parts.access.authenticate(&secret).await?,
            secret,
        ));
    }
    if path
        .split('/')
        .nth(1)
        .is_some_and(|first| TOKEN_ALWAYS.contains(&first))
    {
        Caller::Local.token()?;
    }
    app.parts
        .access_policy
        .admit_without_token(headers)
        .map(|()| Caller::Local)
}

fn is_preflight(request: &Request) -> bool {
    request.method() == Method::OPTIONS
        && request
            .headers()
            .contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
}

fn preflight(asked: &HeaderMap) -> Response {
    let allowed = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
    ];
    let headers = asked
        .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
        .map(|names| [(header::ACCESS_CONTROL_ALLOW_HEADERS, names.clone())]);
    (StatusCode::NO_CONTENT, allowed, headers, ()).into_response()
}

/// A request's event in the making. It is recorded even if the request is dropped unanswered.
struct PendingEvent<'a> {
    audit: &'a Audit,
    /// `None` for an exempt route, and once finished.
    event: Option<Event>,
    note: AuditDetails,
}

impl<'a> PendingEvent<'a> {
    fn begin(audit: &'a Audit, request: &Request, actor: Actor) -> Self {
        let clip = |text: &str| text[..text.floor_char_boundary(LONGEST_AUDITED_PATH)].to_owned();
        let path = request.uri().path();
        let event = (![HEALTH, METRICS].contains(&path)).then(|| Event {
            method: Some(clip(request.method().as_str())),
            path: Some(clip(&Secret::scrub(path))),
            ..Event::new(REQUEST, actor, Subject::default())
        });
        Self {
            audit,
            event,
            note: AuditDetails::default(),
        }
    }

    fn finish(&mut self, status: u16) -> Option<Event> {
        let mut event = self.note.complete(self.event.take()?, status);
        let Subject {
            session, work_item, ..
        } = &mut event.subject;
        [session, work_item]
            .into_iter()
            .flatten()
            .for_each(|text| *text = Secret::scrub(text));
        Some(event)
    }
}

impl Drop for PendingEvent<'_> {
    fn drop(&mut self) {
        if let Some(event) = self.finish(ABANDONED) {
            drop(self.audit.record(event));
        }
    }
}
