//! The rules that decide, from a request's headers alone, whether its caller is local and whether
//! the web page that sent it may call the service.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderValue, header, uri::Authority};

use super::Origin;
use crate::support::error::{Code, Failure, Result};

const HOW_TO_SEND_A_TOKEN: &str = "send one as `Authorization: Bearer <token>`";

#[derive(Debug, thiserror::Error)]
enum PolicyError {
    #[error("This service requires a token; {HOW_TO_SEND_A_TOKEN}.")]
    TokenRequired,
    #[error("A request that came through a proxy needs a token; {HOW_TO_SEND_A_TOKEN}.")]
    Forwarded,
    #[error(
        "A request whose Host is not a loopback name or address needs a token; {HOW_TO_SEND_A_TOKEN}."
    )]
    HostNotLoopback,
    #[error("This Origin may not call the service; list it with --allow-origin.")]
    ForeignOrigin,
}

impl Failure for PolicyError {
    fn code(&self) -> Code {
        match self {
            Self::TokenRequired | Self::Forwarded | Self::HostNotLoopback => Code::Unauthorized,
            Self::ForeignOrigin => Code::Forbidden,
        }
    }
}

pub(crate) struct AccessPolicy {
    /// Whether even a local caller needs a token.
    pub require_token: bool,
    /// The origins that were listed with `--allow-origin`.
    pub allowed_origins: Vec<Origin>,
    /// The origin that was given with `--public-url`.
    pub public_origin: Option<Origin>,
    /// The scheme that the service listens with: `http` or `https`.
    pub scheme: &'static str,
}

impl AccessPolicy {
    /// Succeeds if the caller is local, and local callers need no token.
    pub(super) fn admit_without_token(&self, headers: &HeaderMap) -> Result<()> {
        if self.require_token {
            return Err(PolicyError::TokenRequired.into());
        }
        if is_forwarded(headers) {
            return Err(PolicyError::Forwarded.into());
        }
        if !single_host(headers).is_some_and(is_loopback) {
            return Err(PolicyError::HostNotLoopback.into());
        }
        Ok(())
    }

    /// Refuses a foreign `Origin`. Returns the origin if it is a listed one, which gets CORS
    /// headers, and `None` if the request has no origin or has the service's own.
    pub(super) fn admit_origin(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>> {
        let Some(sent) = headers.get(header::ORIGIN) else {
            return Ok(None);
        };
        match sent.to_str().ok().and_then(|text| text.parse().ok()) {
            Some(origin) if self.allowed_origins.contains(&origin) => Ok(Some(sent.clone())),
            Some(origin) if self.public_origin.as_ref() == Some(&origin) => Ok(None),
            Some(origin) if self.own_origin(headers).as_ref() == Some(&origin) => Ok(None),
            _ => Err(PolicyError::ForeignOrigin.into()),
        }
    }

    /// Returns the service's origin as the caller sees it.
    fn own_origin(&self, headers: &HeaderMap) -> Option<Origin> {
        // It is safe to trust this header, because a request that has it needs a token anyway.
        let scheme = headers
            .get("x-forwarded-proto")
            .and_then(|scheme| scheme.to_str().ok())
            .unwrap_or(self.scheme);
        let host = single_host(headers)?;
        format!("{scheme}://{host}").parse().ok()
    }
}

fn is_forwarded(headers: &HeaderMap) -> bool {
    headers
        .keys()
        .any(|name| name == header::FORWARDED || name.as_str().starts_with("x-forwarded-"))
}

/// Returns the `Host` header, unless the request has none or several.
fn single_host(headers: &HeaderMap) -> Option<&str> {
    let mut hosts = headers.get_all(header::HOST).iter();
    let host = hosts.next()?;
    if hosts.next().is_some() {
        return None;
    }
    host.to_str().ok()
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host();
    // `Authority` also accepts user info and a port that is not a number, which a Host cannot have.
    let is_only_name_and_port = match authority.port() {
        Some(port) => host == format!("{name}:{port}"),
        None => host == name,
    };
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    let is_loopback_address = address.is_ok_and(|ip| ip.to_canonical().is_loopback());
    is_only_name_and_port && (name.eq_ignore_ascii_case("localhost") || is_loopback_address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_hosts_are_local() {
        for local in [
            "localhost",
            "LOCALHOST:80",
            "127.0.0.1:5644",
            "127.9.8.7",
            "[::1]",
            "[::1]:1",
            "[::ffff:127.0.0.1]",
        ] {
            assert!(is_loopback(local), "{local}");
        }
        for other in [
            "",
            "localhost.example",
            "127.0.0.1.example",
            "a.example@localhost",
            "localhost:x",
            "0.0.0.0",
            "[::]",
            "10.0.0.1",
        ] {
            assert!(!is_loopback(other), "{other}");
        }
    }
}
