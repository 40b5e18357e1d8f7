//! One browser's attempt to sign in, and the cookie that ties it to that browser.

use axum::http::{HeaderMap, header};
use cookie::{Cookie, SameSite, time::Duration};
use sha2::{Digest, Sha256};

use crate::support::random;

const LIFETIME: Duration = Duration::minutes(10);

/// A random secret that only the browser holds. The values that the protocol needs are derived from
/// it, and none of them reveals it.
pub(crate) struct Attempt(String);

impl Attempt {
    pub fn new() -> Self {
        Self(hex::encode(random::bytes::<32>()))
    }

    pub fn state(&self) -> String {
        self.derive("state")
    }

    pub(super) fn nonce(&self) -> String {
        self.derive("nonce")
    }

    pub(super) fn code_verifier(&self) -> String {
        self.derive("code verifier")
    }

    fn derive(&self, purpose: &str) -> String {
        hex::encode(Sha256::digest(format!("{purpose}:{}", self.0)))
    }
}

pub(crate) struct AttemptCookie {
    name: &'static str,
    is_secure: bool,
}

impl AttemptCookie {
    pub(super) fn for_origin(origin: &str) -> Self {
        let is_secure = origin.starts_with("https:");
        // A browser lets no other host, not even a sibling domain, set a cookie with this prefix.
        let name = if is_secure {
            "__Host-loggia-sign-on"
        } else {
            "loggia-sign-on"
        };
        Self { name, is_secure }
    }

    /// Returns the value of a `Set-Cookie` header that stores the attempt.
    pub fn set(&self, attempt: &Attempt) -> String {
        self.header(&attempt.0, LIFETIME)
    }

    pub fn clear(&self) -> String {
        self.header("", Duration::ZERO)
    }

    pub fn find(&self, request: &HeaderMap) -> Option<Attempt> {
        let headers = request.get_all(header::COOKIE).iter();
        let mut cookies = headers
            .flat_map(|value| value.to_str())
            .flat_map(Cookie::split_parse)
            .flatten();
        let cookie =
            cookies.find(|cookie| cookie.name() == self.name && !cookie.value().is_empty())?;
        Some(Attempt(cookie.value().into()))
    }

    fn header(&self, value: &str, lifetime: Duration) -> String {
        Cookie::build((self.name, value))
            .path("/")
            .http_only(true)
            .secure(self.is_secure)
            // The provider's redirect comes from another site, and must bring the cookie along.
            .same_site(SameSite::Lax)
            .max_age(lifetime)
            .to_string()
    }
}
