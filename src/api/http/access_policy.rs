//! Who counts as local, and which sites may call: pure rules on a request's headers.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderValue, header, uri::Authority};

use super::Origin;
use crate::support::error::{Code, Result};

pub(crate) struct AccessPolicy {
    /// Whether even a local caller needs a token.
    pub require_token: bool,
    pub allowed_origins: Vec<Origin>,
    /// `http` or `https`.
    pub scheme: &'static str,
}

impl AccessPolicy {
    pub(super) fn admit_without_token(&self, headers: &HeaderMap) -> Result<()> {
        let forwarded = headers
            .keys()
            .any(|name| name == header::FORWARDED || name.as_str().starts_with("x-forwarded-"));
        let why = if self.require_token {
            "This service requires a token"
        } else if forwarded {
            "A request that came through a proxy needs a token"
        } else if !host(headers).is_some_and(is_loopback) {
            "A request whose Host is not a loopback name or address needs a token"
        } else {
            return Ok(());
        };
        Err(Code::Unauthorized.with(format!(
            "{why}; send one as `Authorization: Bearer <token>`."
        )))
    }

    /// The origin to name in CORS headers: one that is listed, and never the service's own.
    pub(super) fn admit_origin(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>> {
        let Some(sent) = headers.get(header::ORIGIN) else {
            return Ok(None);
        };
        match sent.to_str().ok().and_then(|text| text.parse().ok()) {
            Some(origin) if self.allowed_origins.contains(&origin) => Ok(Some(sent.clone())),
            Some(origin) if self.own_origin(headers).as_ref() == Some(&origin) => Ok(None),
            _ => Err(Code::Forbidden
                .with("This Origin may not call the service; list it with --allow-origin.")),
        }
    }

    /// A proxy's word on the scheme is safe to take: a forwarded request needs a token anyway.
    fn own_origin(&self, headers: &HeaderMap) -> Option<Origin> {
        let forwarded = headers
            .get("x-forwarded-proto")
            .and_then(|scheme| scheme.to_str().ok());
        format!("{}://{}", forwarded.unwrap_or(self.scheme), host(headers)?)
            .parse()
            .ok()
    }
}

fn host(headers: &HeaderMap) -> Option<&str> {
    let mut hosts = headers.get_all(header::HOST).iter();
    hosts
        .next()
        .filter(|_| hosts.next().is_none())?
        .to_str()
        .ok()
}

fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else {
        return false;
    };
    let name = authority.host();
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    let bare = host == name
        || authority
            .port()
            .is_some_and(|port| host == format!("{name}:{port}"));
    bare && (name.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|ip| ip.to_canonical().is_loopback()))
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
