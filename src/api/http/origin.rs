//! A web origin: a scheme, a host and a port, compared exactly.

use std::str::FromStr;

use url::Url;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin(url::Origin);

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bare = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization())
        };
        let url = Url::parse(text)
            .ok()
            .filter(bare)
            .filter(|_| !text.contains('*'));
        url.map(|url| Self(url.origin()))
            .ok_or("give one exact origin, such as https://board.example, with no path and no *")
    }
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
