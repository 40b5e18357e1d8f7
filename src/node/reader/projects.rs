//! Names a session's project. A worktree outside its repository is matched with the directories of
//! other sessions, and only those that the reader may see take part.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::model::{DetachedWorktree, SessionGroup};

/// Going through every directory is costly, so a list or a burst of pushes does it only once.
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
    /// Returns `None` unless the recorded project is a worktree outside its repository. `visible`
    /// lists the groups of sessions that the reader may see, from the oldest on.
    pub fn of_worktree(
        &self,
        recorded: &str,
        repository: Option<u64>,
        visible: impl FnOnce() -> Vec<Arc<SessionGroup>>,
    ) -> Option<String> {
        let worktree = DetachedWorktree::containing(recorded)?;
        let mut known = self.0.lock();
        known.take_if(|known| known.read_at.elapsed() > LIFETIME);
        let KnownProjects {
            directories,
            by_name,
            ..
        } = known.get_or_insert_with(|| KnownProjects::of(&visible()));
        let key = (worktree.repository_name.into(), repository);
        let project = by_name.entry(key).or_insert_with(|| {
            let others: Vec<_> = directories
                .iter()
                .map(|(path, url)| (path.as_str(), *url))
                .collect();
            worktree.project_among(repository, &others)
        });
        Some(project.clone())
    }
}

impl KnownProjects {
    fn of(groups: &[Arc<SessionGroup>]) -> Self {
        let mut seen = HashSet::new();
        let directories = groups
            .iter()
            .filter_map(|group| Some((group.project.as_deref()?.to_owned(), group.repository)));
        Self {
            directories: directories
                .filter(|directory| seen.insert(directory.clone()))
                .collect(),
            by_name: HashMap::new(),
            read_at: Instant::now(),
        }
    }
}
