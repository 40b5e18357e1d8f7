//! Talks to the OpenID provider. No other file uses the `openidconnect` crate.

use std::{
    error::Error as StdError,
    io,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use futures_util::future::BoxFuture;
use openidconnect::{
    AccessToken, AdditionalClaims, AsyncHttpClient, AuthType, AuthorizationCode, ClientId,
    ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, IdToken, IdTokenClaims, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, TokenResponse, UserInfoClaims,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
        CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
    },
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{attempt::Attempt, person::Person};
use crate::{
    fleet::client::{Trust, client_builder_for, is_loopback, root_cause},
    store::access::Secret,
    support::error::{Code, Error, Result},
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The provider's endpoints and keys are fetched again after this long, to follow a change of keys.
const METADATA_LIFETIME: Duration = Duration::from_secs(60);

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type IdTokenWithGroups =
    IdToken<Groups, CoreGenderClaim, CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm>;

/// The `groups` claim, which is not standard. Some providers give a single group as a string.
#[derive(Debug, Serialize, Deserialize)]
struct Groups {
    groups: Option<Value>,
}

impl AdditionalClaims for Groups {}

impl Groups {
    fn names(&self) -> Vec<String> {
        let values = match &self.groups {
            Some(Value::Array(values)) => values,
            other => other.as_slice(),
        };
        values
            .iter()
            .filter_map(Value::as_str)
            .map(Into::into)
            .collect()
    }
}

pub(crate) struct ProviderSettings {
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Secret,
    pub trust: Trust,
}

pub(crate) struct Provider {
    settings: ProviderSettings,
    issuer: IssuerUrl,
    redirect_url: RedirectUrl,
    needs_groups: bool,
    http: Http,
    /// The provider's metadata, and when it was fetched.
    metadata: Mutex<Option<(Instant, CoreProviderMetadata)>>,
}

impl Provider {
    pub(super) fn new(
        settings: ProviderSettings,
        redirect_url: String,
        needs_groups: bool,
    ) -> anyhow::Result<Self> {
        let issuer =
            IssuerUrl::new(settings.issuer.clone()).context("--oidc-issuer is not a URL")?;
        let url = issuer.url();
        ensure!(
            url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url)),
            "--oidc-issuer must be an https URL, unless it is on this machine"
        );
        let http = client_builder_for(url, &settings.trust)?.timeout(REQUEST_TIMEOUT);
        Ok(Self {
            http: Http(http.build()?),
            settings,
            issuer,
            redirect_url: RedirectUrl::new(redirect_url)?,
            needs_groups,
            metadata: Mutex::default(),
        })
    }

    /// Returns the provider's page at which the person signs in.
    pub async fn authorization_url(&self, attempt: &Attempt) -> Result<String> {
        let metadata = self.metadata().await?;
        let groups = Scope::new("groups".into());
        // Some providers refuse a scope that they do not know.
        let asks_for_groups = self.needs_groups
            && metadata
                .scopes_supported()
                .is_some_and(|scopes| scopes.contains(&groups));
        let (state, nonce) = (CsrfToken::new(attempt.state()), Nonce::new(attempt.nonce()));
        let verifier = PkceCodeVerifier::new(attempt.code_verifier());
        let (url, ..) = self
            .client(metadata)
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                || state,
                || nonce,
            )
            .add_scopes(["email", "profile"].map(|scope| Scope::new(scope.into())))
            .add_scopes(asks_for_groups.then_some(groups))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier))
            .url();
        Ok(url.into())
    }

    /// Trades the code that the browser brought back for the person's verified identity.
    pub async fn identify(&self, code: String, attempt: &Attempt) -> Result<Person> {
        let client = self.client(self.metadata().await?);
        let exchange = client
            .exchange_code(AuthorizationCode::new(code))
            .map_err(|error| failure("has no token endpoint", &error))?
            .set_pkce_verifier(PkceCodeVerifier::new(attempt.code_verifier()));
        let tokens = exchange.request_async(&self.http).await.map_err(|error| match error {
            RequestTokenError::ServerResponse(refusal) => Code::Unauthorized.with(format!(
                "The identity provider refused this sign-in ({}); start again, or check the client's id and secret.",
                refusal.error()
            )),
            other => failure("did not give a token", &other),
        })?;
        let id_token = tokens
            .id_token()
            .map(ToString::to_string)
            .unwrap_or_default();
        let id_token: IdTokenWithGroups = id_token
            .parse()
            .map_err(|error| failure("gave no ID token", &error))?;
        let claims = id_token
            .claims(&client.id_token_verifier(), &Nonce::new(attempt.nonce()))
            .map_err(|error| failure("gave an ID token that is not valid", &error))?;
        self.describe(&client, claims, tokens.access_token()).await
    }

    /// Reads the claims. A provider may leave some out of the ID token, to be asked for separately.
    async fn describe(
        &self,
        client: &Client,
        claims: &IdTokenClaims<Groups, CoreGenderClaim>,
        access_token: &AccessToken,
    ) -> Result<Person> {
        let mut person = Person {
            subject: claims.subject().to_string(),
            username: claims.preferred_username().map(|name| name.to_string()),
            verified_email: claims
                .email()
                .filter(|_| claims.email_verified() == Some(true))
                .map(|address| address.to_string()),
            groups: claims.additional_claims().names(),
        };
        let is_incomplete =
            claims.email_verified().is_none() || (self.needs_groups && person.groups.is_empty());
        let request = client.user_info(access_token.clone(), Some(claims.subject().clone()));
        let Some(request) = request.ok().filter(|_| is_incomplete) else {
            return Ok(person);
        };
        let info: UserInfoClaims<Groups, CoreGenderClaim> = request
            .request_async(&self.http)
            .await
            .map_err(|error| failure("did not describe the person", &error))?;
        let verified_email = info.email().filter(|_| info.email_verified() == Some(true));
        person.verified_email = person
            .verified_email
            .or(verified_email.map(|address| address.to_string()));
        person.username = person
            .username
            .or(info.preferred_username().map(|name| name.to_string()));
        person.groups.extend(info.additional_claims().names());
        Ok(person)
    }

    async fn metadata(&self) -> Result<CoreProviderMetadata> {
        if let Some((fetched, metadata)) = &*self.metadata.lock()
            && fetched.elapsed() < METADATA_LIFETIME
        {
            return Ok(metadata.clone());
        }
        let discovery = CoreProviderMetadata::discover_async(self.issuer.clone(), &self.http);
        let metadata = discovery
            .await
            .map_err(|error| failure("did not give its configuration", &error))?;
        *self.metadata.lock() = Some((Instant::now(), metadata.clone()));
        Ok(metadata)
    }

    fn client(&self, metadata: CoreProviderMetadata) -> Client {
        let auth_type = match metadata.token_endpoint_auth_methods_supported() {
            Some(methods) if !methods.contains(&CoreClientAuthMethod::ClientSecretBasic) => {
                AuthType::RequestBody
            }
            _ => AuthType::BasicAuth,
        };
        let id = ClientId::new(self.settings.client_id.clone());
        let secret = ClientSecret::new(self.settings.client_secret.reveal().into());
        CoreClient::from_provider_metadata(metadata, id, Some(secret))
            .set_redirect_uri(self.redirect_url.clone())
            .set_auth_type(auth_type)
    }
}

/// Logs the cause for the operator. Anyone may be the caller, so the answer leaves it out.
fn failure(what: &str, error: &(dyn StdError + 'static)) -> Error {
    let causes: Vec<_> = anyhow::Chain::new(error).map(ToString::to_string).collect();
    tracing::warn!("the identity provider {what}: {:?}", causes.join(": "));
    Code::BadGateway.with(format!(
        "The identity provider {what}; the service's log has the cause."
    ))
}

/// Lets `openidconnect` use loggia's HTTP client, which follows no redirect.
struct Http(reqwest::Client);

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = io::Error;
    type Future = BoxFuture<'c, io::Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        let send = async {
            let answer = self.0.execute(request.try_into()?).await?;
            let mut response = HttpResponse::default();
            *response.status_mut() = answer.status();
            *response.headers_mut() = answer.headers().clone();
            *response.body_mut() = answer.bytes().await?.into();
            Ok(response)
        };
        Box::pin(async {
            send.await
                .map_err(|error| io::Error::other(root_cause(error)))
        })
    }
}
