//! Names a session's project. A worktree outside its repository is matched with the directories of
//! other sessions, and only those that the reader may see take part.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{model::DetachedWorktree, node::catalog::IndexSnapshot};

/// Going through every session is costly, so a list or a burst of pushes does it only once.
const LIFETIME: Duration = Duration::from_secs(1);

/// A directory or a repository's name, and the hash of the repository's URL.
type Repository = (String, Option<u64>);

#[derive(Default)]
pub(super) struct Projects(Mutex<Option<KnownProjects>>);

struct KnownProjects {
    read_at: Instant,
    /// Where sessions have run, from the oldest on.
    directories: Vec<Repository>,
    by_name: HashMap<Repository, String>,
}

impl Projects {
    /// `visible` lists the sessions that the reader may see.
    pub fn of(
        &self,
        snapshot: &IndexSnapshot,
        visible: impl FnOnce() -> Vec<Arc<IndexSnapshot>>,
    ) -> Option<String> {
        let facts = &snapshot.header.facts;
        let recorded = facts.recorded_project()?;
        let Some(worktree) = DetachedWorktree::containing(&recorded) else {
            return Some(recorded);
        };
        let mut known = self.0.lock();
        known.take_if(|known| known.read_at.elapsed() > LIFETIME);
        let KnownProjects {
            directories,
            by_name,
            ..
        } = known.get_or_insert_with(|| KnownProjects::of(&visible()));
        let key = (worktree.repository_name.into(), facts.repository);
        let project = by_name.entry(key).or_insert_with(|| {
            let others: Vec<_> = directories
                .iter()
                .map(|(path, url)| (path.as_str(), *url))
                .collect();
            worktree.project_among(facts.repository, &others)
        });
        Some(project.clone())
    }
}

impl KnownProjects {
    fn of(snapshots: &[Arc<IndexSnapshot>]) -> Self {
        let mut sessions = Vec::new();
        for snapshot in snapshots {
            let facts = &snapshot.header.facts;
            if let Some(directory) = facts.recorded_project() {
                sessions.push((facts.started, (directory, facts.repository)));
            }
        }
        sessions.sort_unstable();
        let mut seen = HashSet::new();
        let directories = sessions.into_iter().map(|(_, directory)| directory);
        Self {
            directories: directories
                .filter(|directory| seen.insert(directory.clone()))
                .collect(),
            by_name: HashMap::new(),
            read_at: Instant::now(),
        }
    }
}
