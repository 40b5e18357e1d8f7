//! Reads another program's settings file, and replaces it in one step.
#![expect(
    clippy::disallowed_methods,
    reason = "settings are changed here, and never served"
)]

use std::{
    fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};

const BYTE_ORDER_MARK: &str = "\u{feff}";
const MAX_BYTES: u64 = 256 << 20;

pub(super) struct SettingsFile {
    /// Links are resolved, so that a file which is kept elsewhere stays a link.
    target: PathBuf,
    /// This is `None` if the file does not exist.
    original: Option<String>,
}

impl SettingsFile {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let target = if path.is_symlink() {
            path.canonicalize()
                .context("it is a link that leads nowhere")?
        } else {
            path.into()
        };
        let original = read_if_present(&target)?;
        Ok(Self { target, original })
    }

    pub fn text(&self) -> Option<&str> {
        let text = self.original.as_deref()?;
        Some(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text))
    }

    /// Replaces the file and keeps its mode, or deletes it if `text` is `None`.
    pub fn write(&self, text: Option<&str>) -> anyhow::Result<()> {
        let Some(text) = text else {
            self.check_unchanged()?;
            return Ok(fs::remove_file(&self.target)?);
        };
        let folder = self.target.parent().context("it has no folder")?;
        fs::create_dir_all(folder)?;
        let mut replacement = tempfile::NamedTempFile::new_in(folder)?;
        if let Some(original) = &self.original {
            let permissions = self.target.metadata()?.permissions();
            ensure!(!permissions.readonly(), "it is read-only");
            replacement.as_file().set_permissions(permissions)?;
            if original.starts_with(BYTE_ORDER_MARK) {
                replacement.write_all(BYTE_ORDER_MARK.as_bytes())?;
            }
        }
        replacement.write_all(text.as_bytes())?;
        replacement.as_file().sync_all()?;
        self.check_unchanged()?;
        replacement.persist(&self.target)?;
        Ok(())
    }

    /// A harness that is running may write its own settings at any time.
    fn check_unchanged(&self) -> anyhow::Result<()> {
        let is_unchanged = read_if_present(&self.target)? == self.original;
        ensure!(
            is_unchanged,
            "another program has just changed it; run this again"
        );
        Ok(())
    }
}

fn read_if_present(path: &Path) -> anyhow::Result<Option<String>> {
    let metadata = match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        outcome => outcome?,
    };
    ensure!(metadata.is_file(), "it is not a regular file");
    ensure!(
        metadata.len() <= MAX_BYTES,
        "it is larger than {MAX_BYTES} bytes"
    );
    Ok(Some(fs::read_to_string(path)?))
}
