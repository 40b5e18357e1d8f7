//! Checks and defaults for the arguments that several tools share. Each error names its argument.

use std::str::FromStr;

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use crate::{
    model::{EntryTypes, MAX_PAGE_BYTES, PageQuery, SearchQuery},
    support::error::{Code, Error, Result},
};

/// A tool's answer goes into a model's context, so by default it is much smaller than an HTTP page.
const DEFAULT_MAX_BYTES: usize = 40_000;

/// Entry types, as a list or separated by commas.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub(super) enum EntryTypeNames {
    CommaSeparated(String),
    List(Vec<String>),
}

pub(super) fn parse<T: FromStr<Err = Error>>(name: &str, text: &str) -> Result<T> {
    text.parse().map_err(|error: Error| error.for_field(name))
}

/// Parses an optional argument. An empty string is the same as none.
pub(super) fn parse_optional<T: FromStr<Err = Error>>(
    name: &str,
    text: Option<String>,
) -> Result<Option<T>> {
    match text.as_deref() {
        None | Some("") => Ok(None),
        Some(text) => parse(name, text).map(Some),
    }
}

/// Parses the `types` argument, which is all types by default.
pub(super) fn entry_types(names: Option<EntryTypeNames>) -> Result<EntryTypes> {
    let comma_separated = names.map(|names| match names {
        EntryTypeNames::CommaSeparated(text) => text,
        EntryTypeNames::List(list) => list.join(","),
    });
    Ok(parse_optional("types", comma_separated)?.unwrap_or(EntryTypes::ALL))
}

/// Checks the `maxBytes` argument, and returns the size limit for the answer.
pub(super) fn max_bytes(requested: Option<u64>) -> Result<usize> {
    max_bytes_within(requested, DEFAULT_MAX_BYTES, MAX_PAGE_BYTES)
}

/// Like [`max_bytes`], for a tool with a default and an upper limit of its own.
pub(super) fn max_bytes_within(
    requested: Option<u64>,
    default: usize,
    limit: usize,
) -> Result<usize> {
    let bytes = requested.unwrap_or(default as u64);
    if !PageQuery::MAX_BYTES_RANGE.contains(&bytes) {
        return Err(Code::BadRequest
            .with("Give 2000 or more.")
            .for_field("maxBytes"));
    }
    Ok(bytes.min(limit as u64) as usize)
}

/// Checks the `limit` argument of a list or a search, and returns the most items to give.
pub(super) fn item_limit(requested: Option<u64>) -> Result<usize> {
    let limit = requested.unwrap_or(SearchQuery::DEFAULT_LIMIT);
    if !(1..=SearchQuery::MAX_LIMIT).contains(&limit) {
        return Err(Code::BadRequest
            .with("Give a whole number from 1 to 1000.")
            .for_field("limit"));
    }
    Ok(limit as usize)
}
