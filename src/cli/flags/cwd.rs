//! Resolves the value of a flag or an argument that names a place where agents have worked.

use std::path::Path;

use anyhow::Context;

use crate::model::Directory;

/// Returns `directory` as a harness would record it: absolute, and with symbolic links resolved if
/// it exists on this machine. A Windows path is kept on any system, since a mounted root may have
/// sessions from Windows.
pub(crate) fn resolve_cwd(directory: &Path) -> anyhow::Result<String> {
    if let Some(text) = directory.to_str()
        && Directory::new(text).is_windows()
    {
        return Ok(text.into());
    }
    // On Windows, the standard library would add a `\\?\` prefix, which no harness records.
    let path = dunce::canonicalize(directory)
        .or_else(|_| std::path::absolute(directory))
        .with_context(|| format!("cannot resolve the path `{}`", directory.display()))?;
    Ok(path.display().to_string())
}
