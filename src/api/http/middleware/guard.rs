//! The layer that admits or refuses each request, and commits its audit event before the response
//! is sent.
//!
//! An admitted request gains four extensions for its handler: the `Caller`, the `Actor` that stands
//! for it in audit events, the `AuditDetails` of the request's own event, and the `Account` that
//! the answer's memory is charged to. One with a token also gains the `AcceptedToken`.

use std::{net::SocketAddr, sync::Arc, time::Instant};

use axum::{
    extract::{Request, State},
    http::{HeaderValue, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use percent_encoding::percent_decode_str;

use super::{
    authenticate::authenticate,
    cors, paths,
    request_event::{Authentication, RequestEvent},
    revocable_body::end_with_lease,
};
use crate::{
    api::http::{app::App, bearer::AcceptedToken, error_response::in_standard_form},
    store::{
        access::{Caller, Name},
        audit::Actor,
    },
    support::{
        error::{Code, Result},
        memory_budget::Account,
    },
};

pub(super) async fn guard(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let started = Instant::now();
    let origin_check = app.parts.access_policy.admit_origin(request.headers());
    let listed_origin = origin_check.clone().ok().flatten();
    let mut response = if paths::is_open(request.uri().path()) && !cors::is_preflight(&request) {
        in_standard_form(next.run(request).await).await
    } else {
        admit_and_audit(&app, origin_check, request, next).await
    };
    app.metrics.observe(response.status(), started.elapsed());
    if let Some(origin) = listed_origin {
        cors::allow_origin(&mut response, origin);
    }
    response
}

/// `origin_check` is the result of `AccessPolicy::admit_origin` for this request.
async fn admit_and_audit(
    app: &Arc<App>,
    origin_check: Result<Option<HeaderValue>>,
    mut request: Request,
    next: Next,
) -> Response {
    let path = request.uri().path();
    let caller_check = if paths::is_sign_in(path) {
        Ok(None)
    } else {
        authenticate(app, path, request.headers()).await.map(Some)
    };
    let known_caller = caller_check.as_ref().ok().and_then(Option::as_ref);
    let authentication = if known_caller.is_some() && origin_check.is_ok() {
        Authentication::Authenticated
    } else {
        Authentication::Unauthenticated
    };
    let actor = actor_for(known_caller, &request);
    let mut event = RequestEvent::begin(&app.parts.audit, &request, actor.clone(), authentication);

    // The 400 for an ill-formed workspace id is documented to come before the 401 for a bad token.
    let caller_check = check_workspace_id(path)
        .and(caller_check)
        .and_then(|caller| check_push_role(caller, path));
    let response = match (origin_check, caller_check) {
        // A browser sends no credentials with a preflight, so a listed origin is enough.
        (Ok(Some(_listed)), _) if cors::is_preflight(&request) => {
            cors::preflight_response(request.headers())
        }
        (Err(refusal), _) | (_, Err(refusal)) => refusal.into_response(),
        (Ok(_), Ok(caller)) => {
            let extensions = request.extensions_mut();
            extensions.insert(event.details.clone());
            extensions.insert(memory_account(app, &actor));
            extensions.insert(actor);
            match caller {
                Some(caller) => run_as(app, caller, request, next).await,
                None => in_standard_form(next.run(request).await).await,
            }
        }
    };
    match event.commit(response.status()).await {
        Ok(()) => response,
        Err(audit_failure) => audit_failure.into_response(),
    }
}

/// Runs the handler, and sends what it has read only for as long as the caller's token is valid.
async fn run_as(app: &Arc<App>, caller: Caller, mut request: Request, next: Next) -> Response {
    let only_reads = paths::only_reads(&request);
    let authorization = request.headers().get(header::AUTHORIZATION).cloned();
    let token = authorization
        .zip(caller.lease())
        .map(|(authorization, lease)| AcceptedToken {
            app: app.clone(),
            authorization,
            lease,
        });
    request.extensions_mut().insert(caller);
    if let Some(token) = token.clone() {
        request.extensions_mut().insert(token);
    }
    let response = in_standard_form(next.run(request).await).await;
    match token.filter(|_| only_reads && response.status().is_success()) {
        Some(token) => match token.check_again().await {
            Ok(lease) => end_with_lease(response, lease),
            Err(refusal) => refusal.into_response(),
        },
        None => response,
    }
}

/// An org can make any number of tokens, so where there are several orgs, each has one account.
fn memory_account(app: &App, actor: &Actor) -> Account {
    Account::new(if app.parts.access.has_several_orgs() {
        &actor.org
    } else {
        &actor.id
    })
}

/// Refuses a push token on every route but one, so that no new route can forget to.
fn check_push_role(caller: Option<Caller>, path: &str) -> Result<Option<Caller>> {
    if caller.as_ref().is_some_and(Caller::may_only_push) && !paths::is_push(path) {
        return Err(Code::Forbidden.with("This token only pushes; reading takes a read token."));
    }
    Ok(caller)
}

fn actor_for(caller: Option<&Caller>, request: &Request) -> Actor {
    let mut actor = caller.map_or_else(|| Actor::named(Actor::ANONYMOUS), Caller::actor);
    let peer = request.extensions().get::<SocketAddr>();
    actor.address = peer.map(|peer| peer.ip().to_canonical().to_string());
    actor
}

/// Refuses a path under `/workspaces/` whose workspace id is ill-formed.
fn check_workspace_id(path: &str) -> Result<()> {
    let Some(rest) = path.strip_prefix("/workspaces/") else {
        return Ok(());
    };
    let segment = rest.split('/').next().unwrap_or_default();
    let id = percent_decode_str(segment).decode_utf8_lossy();
    match id.parse::<Name>() {
        Ok(_) => Ok(()),
        Err(error) => Err(error.for_field("workspace")),
    }
}
