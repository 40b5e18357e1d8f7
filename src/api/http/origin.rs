//! A web origin: a scheme, a host and a port, compared exactly.

use std::{fmt, str::FromStr};

use url::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin(url::Origin);

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match Url::parse(text) {
            Ok(url) if is_only_an_origin(&url) && !text.contains('*') => Ok(Self(url.origin())),
            _ => Err("give one exact origin, such as https://board.example, with no path and no *"),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.ascii_serialization())
    }
}

/// Whether the URL is HTTP or HTTPS, and has no user info, path, query or fragment.
fn is_only_an_origin(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
        && url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn origins_are_exact() {
        let origin = |text: &str| text.parse::<Origin>();
        assert_eq!(
            origin("https://Board.example:443/"),
            origin("https://board.example")
        );
        assert_ne!(
            origin("https://board.example:8443"),
            origin("https://board.example")
        );
        assert_ne!(
            origin("http://board.example"),
            origin("https://board.example")
        );
        for bad in [
            "*",
            "null",
            "board.example",
            "https://*.example",
            "https://a.example/x",
            "https://u@a.example",
            "file:///",
        ] {
            assert!(origin(bad).is_err(), "{bad}");
        }
    }
}
