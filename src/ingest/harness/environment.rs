//! Finds a harness's folder from the environment.

use std::path::PathBuf;

/// The folder that `variable` names, else `name` in the home folder.
pub(super) fn configured_folder(variable: &str, name: &str) -> Option<PathBuf> {
    let chosen = std::env::var_os(variable).filter(|folder| !folder.is_empty());
    chosen
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(name)))
}
