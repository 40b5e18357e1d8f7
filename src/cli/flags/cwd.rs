//! Resolves the value of a `--cwd` flag.

use std::path::Path;

use anyhow::Context;

/// Returns `directory` as a harness would record it: absolute, and with symbolic links resolved if
/// it exists on this machine.
pub(crate) fn resolve_cwd(directory: &Path) -> anyhow::Result<String> {
    let path = directory
        .canonicalize()
        .or_else(|_| std::path::absolute(directory))
        .context("--cwd")?;
    Ok(path.display().to_string())
}
