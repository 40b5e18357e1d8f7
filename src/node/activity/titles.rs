//! Reads session titles for the harnesses that keep them in one file, apart from the transcripts.

use std::collections::HashMap;

use parking_lot::RwLock;

use crate::{
    ingest::{
        harness,
        index::LINE_CHARACTERS,
        roots::{FileStat, Location, Root, SessionId},
    },
    model::one_line,
    support::time::Time,
};

const MAX_TITLE_FILE_BYTES: u64 = 64 << 20;

/// The titles that have been read so far.
#[derive(Default)]
pub(super) struct Titles(RwLock<HashMap<SessionId, String>>);

impl Titles {
    pub fn get(&self, session: &SessionId) -> Option<String> {
        self.0.read().get(session).cloned()
    }
}

/// Keeps [`Titles`] up to date with the title files.
pub(super) struct TitleWatcher {
    /// Each title file, with its stat when it was last read. The stat is `None` if the file has not
    /// been read, or was so new that it could change again and keep the same stat.
    files: HashMap<Location, Option<FileStat>>,
}

impl TitleWatcher {
    pub fn new(roots: &[Root]) -> Self {
        let files = roots
            .iter()
            .filter_map(title_file)
            .map(|file| (file, None))
            .collect();
        Self { files }
    }

    /// Updates `titles`, and returns the sessions whose titles changed.
    pub fn refresh(&mut self, titles: &Titles) -> Vec<SessionId> {
        let latest = self.read_changed_files();
        let mut known = titles.0.write();
        let mut changed = Vec::new();
        for (session, title) in latest {
            let title = one_line(&title, LINE_CHARACTERS);
            if known.insert(session.clone(), title.clone()) != Some(title) {
                changed.push(session);
            }
        }
        changed
    }

    /// Returns the last title of each session in the files that changed since they were last read.
    fn read_changed_files(&mut self) -> HashMap<SessionId, String> {
        let mut titles = HashMap::new();
        for (file, last_stat) in &mut self.files {
            if file.stat() == *last_stat {
                continue;
            }
            let now = Time::now();
            // If the file cannot be opened or read, the titles that are already known stay.
            let Ok(opened) = file.open() else {
                continue;
            };
            let Ok(text) = opened.read_text(MAX_TITLE_FILE_BYTES) else {
                continue;
            };
            if let Some(index) = harness::for_root(file.root()).features().title_index {
                titles.extend(text.lines().filter_map(|line| index.parse_title(line)));
            }
            *last_stat = opened.stat.is_settled(now).then_some(opened.stat);
        }
        titles
    }
}

fn title_file(root: &Root) -> Option<Location> {
    let index = harness::for_root(root).features().title_index?;
    index.titles_file(root)
}
