//! Keeps the last report from each session's hooks, so that a node which starts later can read it.
#![expect(clippy::disallowed_methods, reason = "these are loggia's own files")]

use std::{fs, io, path::PathBuf, time::Duration};

use super::files::DataDir;
use crate::{ingest::roots::SessionId, support::platform};

const FOLDER: &str = "hooks";
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

impl DataDir {
    /// Replaces the session's report.
    pub fn save_hook_report(&self, session: &SessionId, report: &[u8]) -> io::Result<()> {
        let folder = self.hook_reports_folder();
        platform::create_private_folder(&folder)?;
        // A harness may run several hooks at once, so each writes a file of its own and renames it.
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        io::Write::write_all(&mut file, report)?;
        // The prefix keeps an id such as `NUL` from naming a device on Windows.
        file.persist(folder.join(format!("session-{session}.json")))?;
        Ok(())
    }

    /// Deletes the reports that are too old to matter, and returns the paths of the others.
    pub fn prune_hook_reports(&self) -> io::Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(self.hook_reports_folder()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            outcome => outcome?,
        };
        let mut kept = Vec::new();
        for entry in entries {
            let entry = entry?;
            let modified = entry.metadata().and_then(|metadata| metadata.modified());
            if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
                fs::remove_file(entry.path())?;
            } else if entry.path().extension().is_some_and(|end| end == "json") {
                kept.push(entry.path());
            }
        }
        Ok(kept)
    }

    pub fn hook_reports(&self) -> io::Result<Vec<Vec<u8>>> {
        self.prune_hook_reports()?.iter().map(fs::read).collect()
    }

    fn hook_reports_folder(&self) -> PathBuf {
        self.path().join(FOLDER)
    }
}
