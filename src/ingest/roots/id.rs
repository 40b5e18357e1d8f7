//! A session id that is safe to use as one segment of a path.

use std::{borrow::Borrow, fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::support::error::{Code, Error};

const MAX_LEN: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, pattern = r"^[A-Za-z0-9](\.?[A-Za-z0-9_-])*\.?$")]
pub(crate) struct SessionId(Arc<str>);

impl SessionId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn to_shared(&self) -> Arc<str> {
        self.0.clone()
    }
}

impl Borrow<str> for SessionId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl FromStr for SessionId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let valid = text.len() <= MAX_LEN
            && text.starts_with(|first: char| first.is_ascii_alphanumeric())
            && text
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
            && !text.contains("..");
        if !valid {
            return Err(Code::BadRequest.with(
                "A session id is 1 to 128 letters, digits, '.', '_' or '-', starts with a letter \
                 or a digit, and holds no '..'.",
            ));
        }
        Ok(Self(text.into()))
    }
}

impl TryFrom<String> for SessionId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_safe_path_segment_is_an_id() {
        for good in ["a", "0f1c-2d.agent_7", &"x".repeat(128)] {
            assert_eq!(good.parse::<SessionId>().unwrap().to_string(), good);
        }
        let long = "x".repeat(129);
        for bad in [
            "", ".a", "-a", "a..b", "a/b", "a\\b", "a\0", "a\n", "é", "a b", &long,
        ] {
            assert!(bad.parse::<SessionId>().is_err(), "{bad:?}");
        }
    }
}
