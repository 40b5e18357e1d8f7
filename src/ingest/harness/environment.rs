//! Finds a harness's folder from the environment.

use std::path::PathBuf;

/// Returns the folder that an environment variable names, or else `name` in the home folder.
pub(super) fn configured_folder(variable: &str, name: &str) -> Option<PathBuf> {
    match std::env::var_os(variable) {
        Some(folder) if !folder.is_empty() => Some(folder.into()),
        _ => Some(std::env::home_dir()?.join(name)),
    }
}
