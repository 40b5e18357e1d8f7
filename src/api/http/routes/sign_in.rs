//! The routes that sign a browser in and out, with a link or through an OpenID provider.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::State,
    http::{HeaderMap, header},
    response::{IntoResponse, Redirect},
};
use serde::{Deserialize, Serialize, de::IgnoredAny};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use crate::{
    api::{
        http::{
            app::{App, Routes},
            extract::{JsonBody, query::Query},
        },
        sign_on::{Attempt, SignOn},
    },
    model::one_line,
    store::{
        access::{self, Admin, Caller, Issued},
        audit::{Actor, AuditDetails},
    },
    support::error::{Code, Result},
};

const MAX_PROVIDER_ERROR_CHARACTERS: usize = 100;

pub(super) fn routes() -> Routes {
    Routes::new()
        .routes(routes!(sign_in_methods, sign_in))
        .routes(routes!(make_sign_in_code))
        .routes(routes!(start_sign_on))
        .routes(routes!(finish_sign_on))
        .routes(routes!(sign_out))
}

#[derive(Serialize, ToSchema)]
struct SignInMethods {
    /// Whether people can sign in at `/api/v1/sign-in/oidc`.
    oidc: bool,
    /// `node` or `gateway`. Only a node makes sign-in links.
    service: &'static str,
}

/// The ways to sign in besides a link or a token. Open to anyone.
#[utoipa::path(
    get, path = "/api/v1/sign-in", tag = "service",
    responses((status = 200, description = "The ways", body = SignInMethods)),
)]
async fn sign_in_methods(State(app): State<Arc<App>>) -> Json<SignInMethods> {
    Json(SignInMethods {
        oidc: app.parts.sign_on.is_some(),
        service: if app.parts.node.is_some() {
            "node"
        } else {
            "gateway"
        },
    })
}

#[derive(Serialize, Deserialize, ToSchema)]
struct SignInCode {
    code: String,
}

/// Makes a code for the link `/#code=…`. It works once, within an hour.
#[utoipa::path(
    post, path = "/api/v1/sign-in/codes", tag = "service", request_body = Object,
    responses((status = 200, description = "The code", body = SignInCode)),
)]
async fn make_sign_in_code(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    // The body is unused, but requiring JSON stops a form on another site from posting here.
    _: JsonBody<IgnoredAny>,
) -> Result<Json<SignInCode>> {
    let code = access::create_sign_in_code(&app.parts.db, caller.token()?).await?;
    Ok(Json(SignInCode { code }))
}

/// Trades a code for a token: an admin's for up to 30 days if the code is from a link, or the
/// person's own for 12 hours if it is from single sign-on. Open to anyone.
#[utoipa::path(
    post, path = "/api/v1/sign-in", tag = "service", request_body = SignInCode,
    responses((status = 200, description = "The token, which is never shown again", body = Issued)),
)]
async fn sign_in(
    State(app): State<Arc<App>>,
    Extension(actor): Extension<Actor>,
    JsonBody(SignInCode { code }): JsonBody<SignInCode>,
) -> Result<Json<Issued>> {
    access::redeem_sign_in_code(&app.parts.db, &app.parts.audit, &code, actor.address)
        .await
        .map(Json)
}

fn require_sign_on(app: &App) -> Result<&SignOn> {
    let missing = || Code::NotFound.with("Single sign-on is not set up here; see --oidc-issuer.");
    app.parts.sign_on.as_ref().ok_or_else(missing)
}

/// Starts single sign-on. Open to anyone.
#[utoipa::path(
    get, path = "/api/v1/sign-in/oidc", tag = "service",
    responses((status = 303, description = "The browser is sent to the OpenID provider")),
)]
async fn start_sign_on(State(app): State<Arc<App>>) -> Result<impl IntoResponse> {
    let sign_on = require_sign_on(&app)?;
    let attempt = Attempt::new();
    let url = sign_on.provider.authorization_url(&attempt).await?;
    Ok((
        [(header::SET_COOKIE, sign_on.cookie.set(&attempt))],
        Redirect::to(&url),
    ))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct CallbackParams {
    code: Option<String>,
    state: Option<String>,
    /// The provider gives this in place of `code` if it did not sign the person in.
    error: Option<String>,
}

/// Takes the browser back from the OpenID provider. Open to anyone.
#[utoipa::path(
    get, path = "/api/v1/sign-in/oidc/callback", tag = "service", params(CallbackParams),
    responses((status = 303, description = "The browser is sent to the dashboard with a single-use code")),
)]
async fn finish_sign_on(
    State(app): State<Arc<App>>,
    Extension(audit_details): Extension<AuditDetails>,
    headers: HeaderMap,
    Query(params): Query<CallbackParams>,
) -> Result<impl IntoResponse> {
    let sign_on = require_sign_on(&app)?;
    let CallbackParams { code, state, error } = params?;
    let attempt = sign_on
        .cookie
        .find(&headers)
        .filter(|attempt| Some(attempt.state()) == state);
    let attempt = attempt.ok_or_else(|| {
        Code::Unauthorized.with(format!(
            "This sign-in did not begin in this browser, or took too long; start again at {}.",
            sign_on.public_url
        ))
    })?;
    let code = code.ok_or_else(|| {
        let reason = one_line(
            error.as_deref().unwrap_or("no reason"),
            MAX_PROVIDER_ERROR_CHARACTERS,
        );
        Code::Unauthorized.with(format!(
            "The identity provider did not sign you in ({reason})."
        ))
    })?;
    let person = sign_on.provider.identify(code, &attempt).await?;
    audit_details.set_actor_name(&person.name());
    let (org, role) = sign_on.admit(&person)?;
    let code =
        access::create_sign_on_code(&app.parts.db, org.as_str(), role, &person.name()).await?;
    let dashboard = format!("{}/#code={code}", sign_on.public_url);
    Ok((
        [(header::SET_COOKIE, sign_on.cookie.clear())],
        Redirect::to(&dashboard),
    ))
}

#[derive(Serialize, ToSchema)]
struct SignedOut {
    /// False if the token did not come from signing in, since others may be using such a token.
    revoked: bool,
}

/// Revokes the caller's token, if a browser got it by signing in.
#[utoipa::path(
    post, path = "/api/v1/sign-out", tag = "service", request_body = Object,
    responses((status = 200, description = "Whether the token was revoked", body = SignedOut)),
)]
async fn sign_out(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    Extension(actor): Extension<Actor>,
    _: JsonBody<IgnoredAny>,
) -> Result<Json<SignedOut>> {
    let revoked = matches!(&caller, Caller::Token(token, _) if token.is_from_sign_in);
    if revoked {
        let admin = Admin::new(&app.parts.db, app.parts.audit.clone(), actor, None);
        admin.revoke_token(&caller.token()?.id).await?;
        app.parts.access.refresh().await;
    }
    Ok(Json(SignedOut { revoked }))
}
