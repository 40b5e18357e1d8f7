//! Counts everything under a root that loggia does not read. It lists names, and reads no file.
#![expect(
    clippy::disallowed_methods,
    reason = "this lists what the layout does not allow"
)]

use std::{collections::BTreeMap, fs, io, path::Path};

use super::{
    database::JOURNAL_SUFFIXES, layout::PathRole, location::Location, open::OpenError, root::Root,
};

/// A survey stops after this many files and folders, in case a root is a whole disk.
const MAX_ENTRIES: usize = 1_000_000;
const DATABASE_EXTENSIONS: [&str; 6] = ["db", "duckdb", "mdb", "sqlite", "sqlite3", "vscdb"];

#[derive(Default)]
pub(crate) struct Survey {
    /// The files that are named like transcripts, and are not empty.
    pub transcript_files: Vec<Location>,
    /// The links that lead out of the root, to nothing, or to a file of another kind.
    pub refused_links: u64,
    /// The number of files that the layout has no place for, by extension.
    pub other_files: BTreeMap<String, u64>,
}

impl Root {
    /// Returns whether something other than a folder, such as a file or a broken link, is here.
    pub fn is_not_a_folder(&self) -> bool {
        self.path().symlink_metadata().is_ok() && !self.path().is_dir()
    }

    /// Walks the root without following links. It skips folders that cannot be listed.
    ///
    /// A root that `holds_other_data` is the harness's whole folder, which may have a great many
    /// files. There, only the folders that the layout names are entered.
    pub fn survey(&self, holds_other_data: bool) -> io::Result<Survey> {
        let mut survey = Survey::default();
        let mut folders = vec![self.path().to_owned()];
        let mut remaining = MAX_ENTRIES;
        while let Some(folder) = folders.pop() {
            for entry in list(&folder)?.take(remaining) {
                remaining -= 1;
                let path = entry.path();
                let Ok(metadata) = entry.metadata() else {
                    // It was deleted after it was listed.
                    continue;
                };
                let location = self.locate_path(&path);
                match location {
                    None if holds_other_data && (metadata.is_dir() || is_journal(&path)) => {}
                    _ if metadata.is_dir() => folders.push(path),
                    Some(link) if metadata.is_symlink() => {
                        survey.refused_links += u64::from(is_refused(&link))
                    }
                    Some(file) if metadata.is_file() && file.role() != PathRole::Folder => {
                        if file.role() == PathRole::Transcript && metadata.len() > 0 {
                            survey.transcript_files.push(file);
                        }
                    }
                    _ => *survey.other_files.entry(extension(&path)).or_default() += 1,
                }
            }
        }
        Ok(survey)
    }

    /// Counts, by extension, the databases in the folder that holds the root.
    pub fn databases_beside(&self) -> io::Result<BTreeMap<String, u64>> {
        let mut databases = BTreeMap::new();
        for entry in list(self.path().parent().unwrap_or(self.path()))?.take(MAX_ENTRIES) {
            let extension = extension(&entry.path());
            if DATABASE_EXTENSIONS.contains(&extension.as_str()) {
                *databases.entry(extension).or_default() += 1;
            }
        }
        Ok(databases)
    }
}

fn list(folder: &Path) -> io::Result<impl Iterator<Item = fs::DirEntry> + use<>> {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    let entries = match fs::read_dir(folder) {
        Ok(entries) => Some(entries),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => None,
        Err(_) if folder.is_symlink() && !folder.exists() => None,
        Err(error) => return Err(error),
    };
    Ok(entries.into_iter().flatten().flatten())
}

fn is_refused(link: &Location) -> bool {
    match link.role() {
        PathRole::Folder => matches!(link.children(), Err(OpenError::Missing)),
        _ => !link.exists(),
    }
}

/// Returns whether this is one of the files that SQLite keeps beside a database.
fn is_journal(path: &Path) -> bool {
    let extension = extension(path);
    JOURNAL_SUFFIXES
        .iter()
        .any(|suffix| extension.ends_with(suffix))
}

fn extension(path: &Path) -> String {
    path.extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}
