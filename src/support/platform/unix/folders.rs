//! Says where loggia's own files go, and creates them so that only their owner can read them.

use std::{
    fs::{DirBuilder, OpenOptions},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};

/// The environment variables that a process needs to run, and to find the user's folders.
pub(crate) const ESSENTIAL_VARIABLES: &[&str] = &["HOME", "XDG_CONFIG_HOME"];

/// Where PostgreSQL's own client looks for certificates: a variable, and a folder in its folder.
pub(crate) const LIBPQ_FOLDER: (&str, &str) = ("HOME", ".postgresql");

/// Returns the folder for applications' data, or `None` if there is no home folder.
pub(crate) fn data_folder() -> Option<PathBuf> {
    Some(choose_native_strategy().ok()?.data_dir())
}

/// Creates the folder and its parents, unless they exist.
pub(crate) fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Returns options for writing a file that only its owner can read.
pub(crate) fn private_file_options() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).mode(0o600);
    options
}
