//! Parses the value of a flag that names a file which is read while a service runs.

use std::path::PathBuf;

use clap::builder::{PathBufValueParser, TypedValueParser};

/// The path is made absolute, because a node in the background leaves its working directory.
pub(super) fn absolute_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(std::path::absolute)
}
