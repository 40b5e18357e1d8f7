//! The name of a work item: an issue or a pull request, at any provider.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::support::error::{Code, Error, Result};

const MAX_NUMBER_DIGITS: usize = 18;

/// The most characters in a provider, host, owner, repository or item name.
const MAX_NAME_CHARACTERS: usize = 200;

/// Names an issue or a pull request, as `github:[host/]owner/repo#N` or `<provider>:<text>`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(
    example = "github:octo/shop#35",
    pattern = r"^[A-Za-z0-9._-]{1,200}:[^\x00-\x1f\x7f-\x9f]+$"
)]
pub(crate) struct WorkRef(String);

impl WorkRef {
    /// Parses the name of a pull request. `text` is either a whole ref, or a number such as `41` or
    /// `#41` in this work item's repository.
    pub fn pull_request(&self, text: &str) -> Result<Self> {
        let number = text.strip_prefix('#').unwrap_or(text);
        if !is_number(number) {
            return text.parse();
        }
        if self.0.starts_with("github:")
            && let Some((repository, _)) = self.0.rsplit_once('#')
        {
            return format!("{repository}#{number}").parse();
        }
        Err(Code::BadRequest.with(format!(
            "A bare number needs a github: work item to name the repository, which {self} is not; \
             give a whole ref."
        )))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn is_number(text: &str) -> bool {
    (1..=MAX_NUMBER_DIGITS).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_name(text: &str, punctuation: &[u8]) -> bool {
    (1..=MAX_NAME_CHARACTERS).contains(&text.len())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
}

/// Returns whether `text` has the form `[host/]owner/repo#N`.
fn is_github_item(text: &str) -> bool {
    let Some((path, number)) = text.split_once('#') else {
        return false;
    };
    let (host, owner, repository) = match path.split('/').collect::<Vec<_>>()[..] {
        [owner, repository] => (None, owner, repository),
        [host, owner, repository] => (Some(host), owner, repository),
        _ => return false,
    };
    host.is_none_or(|host| is_name(host, b".-:"))
        && is_name(owner, b"._-")
        && is_name(repository, b"._-")
        && is_number(number)
}

fn is_valid_ref(text: &str) -> bool {
    let Some((provider, item)) = text.split_once(':') else {
        return false;
    };
    if provider == "github" {
        return is_github_item(item);
    }
    // Another spelling of `github` is refused, or it would escape the stricter rules above.
    is_name(provider, b"._-")
        && !provider.eq_ignore_ascii_case("github")
        && (1..=MAX_NAME_CHARACTERS).contains(&item.chars().count())
        && !item.chars().any(char::is_control)
}

impl FromStr for WorkRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if !is_valid_ref(text) {
            return Err(Code::BadRequest.with(
                "A ref is github:[host/]owner/repo#N, or another provider's name, ':' and 1 to 200 \
                 printable characters, such as jira:SHOP-12.",
            ));
        }
        Ok(Self(text.into()))
    }
}

impl TryFrom<String> for WorkRef {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for WorkRef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_well_formed_refs_parse() {
        for good in [
            "github:octo/shop#35",
            "github:git.example:8443/o/r.js#1",
            "jira:SHOP-12",
            "x:é #/:",
        ] {
            assert!(good.parse::<WorkRef>().is_ok(), "{good}");
        }
        let long = format!("jira:{}", "x".repeat(201));
        for bad in [
            "",
            "shop",
            "jira:",
            ":x",
            "a b:x",
            "jira:a\nb",
            &long,
            "github:shop#1",
            "github:o/r",
            "github:o/r#",
            "github:o/r#1x",
            "github:a/b/c/d#1",
            "github:o//r#1",
            "GitHub:anything",
        ] {
            assert!(bad.parse::<WorkRef>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_bare_number_is_in_the_work_items_repository() {
        let issue: WorkRef = "github:host.example/octo/shop#35".parse().unwrap();
        for given in ["41", "#41", "github:host.example/octo/shop#41"] {
            assert_eq!(
                issue.pull_request(given).unwrap().as_str(),
                "github:host.example/octo/shop#41"
            );
        }
        assert!(
            "jira:A#1"
                .parse::<WorkRef>()
                .unwrap()
                .pull_request("41")
                .is_err()
        );
    }
}
