//! The titles that a harness keeps in one file, apart from its transcripts.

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

const FILE_LIMIT: u64 = 64 << 20;

#[derive(Default)]
pub(super) struct Titles(RwLock<HashMap<SessionId, String>>);

/// Each file, and its stamp when it was last read.
pub(super) struct TitleFiles(HashMap<Location, Option<FileStat>>);

impl Titles {
    pub fn of(&self, session: &SessionId) -> Option<String> {
        self.0.read().get(session).cloned()
    }
}

impl TitleFiles {
    pub fn new(roots: &[Root]) -> Self {
        Self(
            roots
                .iter()
                .filter_map(|root| {
                    Some((
                        harness::for_root(root)
                            .features()
                            .title_index?
                            .titles_file(root)?,
                        None,
                    ))
                })
                .collect(),
        )
    }

    /// Gives the sessions whose titles changed.
    pub fn refresh(&mut self, titles: &Titles) -> Vec<SessionId> {
        let mut latest = HashMap::new();
        for (file, read_at) in self
            .0
            .iter_mut()
            .filter(|(file, read_at)| file.stat() != **read_at)
        {
            let (now, Ok(opened)) = (Time::now(), file.open()) else {
                continue;
            };
            let text = opened.text(FILE_LIMIT).unwrap_or_default();
            latest.extend(text.lines().filter_map(|line| {
                harness::for_root(file.root())
                    .features()
                    .title_index?
                    .parse_title(line)
            }));
            *read_at = opened.stat.is_settled(now).then_some(opened.stat);
        }
        let mut known = titles.0.write();
        let change = |(session, title): (SessionId, String)| {
            let title = one_line(&title, LINE_CHARACTERS);
            (known.insert(session.clone(), title.clone()) != Some(title)).then_some(session)
        };
        latest.into_iter().filter_map(change).collect()
    }
}
