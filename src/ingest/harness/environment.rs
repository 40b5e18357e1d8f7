//! Finds a harness's folder from the environment.

use std::path::{Path, PathBuf};

/// Returns the folder that an environment variable names, or else `name` in the home folder.
pub(super) fn configured_folder(variable: &str, name: &str) -> Option<PathBuf> {
    folder_in(variable).or_else(|| Some(std::env::home_dir()?.join(name)))
}

/// Returns the folder that an environment variable names, if it is set.
pub(super) fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable)
        .filter(|folder| !folder.is_empty())
        .map(Into::into)
}

/// Returns the path with a leading `~` replaced by the home folder. Returns `None` for a relative
/// path, which depends on where the harness was started.
pub(super) fn expand_home(path: &Path) -> Option<PathBuf> {
    match path.strip_prefix("~") {
        Ok(rest) => Some(std::env::home_dir()?.join(rest)),
        Err(_) => path.is_absolute().then(|| path.into()),
    }
}
