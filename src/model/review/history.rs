//! Finds the edits that were made to a file, in the same way for every place that stores entries.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use async_trait::async_trait;

use super::{
    Digest, EditCursor, EditHistory, EditsQuery, MadeEdit,
    digest::{EditReference, Excerpt},
};
use crate::{
    model::{
        Directory, Edit, HitCursor, MAX_PAGE_BYTES, SessionGroup, Summary, Worktree,
        path_in_project,
    },
    support::{error::Result, time::Time},
};

/// A transcript that may have made some of the edits that a query asks for.
pub(crate) struct EditSource {
    pub id: String,
    pub title: Option<String>,
    pub group: Arc<SessionGroup>,
    pub started: Option<Time>,
    /// No edit is later than this. It is also the time of an edit that has none of its own.
    pub latest: Time,
    /// The entries before this one were copied from another transcript.
    pub first_own_entry: u64,
}

/// A place where transcripts' edits are recorded: their files, or an archive.
#[async_trait]
pub(crate) trait EditStore: Sync {
    /// Returns the worktrees outside their projects in which the caller may read a transcript.
    async fn known_worktrees(&self) -> Result<Vec<Worktree>>;

    /// Returns the transcripts that the caller may read and that may have edited `path`, which is in
    /// its project's main directory. With `session`, they are that transcript and its subagents.
    async fn edit_sources(
        &self,
        path: Option<&str>,
        session: Option<&str>,
    ) -> Result<Vec<EditSource>>;

    /// Returns a transcript's digest, or `None` if the transcript is gone.
    async fn digest(&self, id: &str) -> Result<Option<Arc<Digest>>>;

    /// Returns the edits of one entry, or none if it is gone.
    async fn edits_of_entry(&self, id: &str, n: u64) -> Result<Vec<Edit>>;
}

struct Found<'a> {
    store: &'a dyn EditStore,
    source: &'a EditSource,
    reference: EditReference,
    prompt: Option<Excerpt>,
    cursor: EditCursor,
}

impl Found<'_> {
    /// Of the copies of one edit that forks have, the one with the lowest rank is the original.
    fn rank(&self) -> impl Ord {
        let is_copy = self.reference.n < self.source.first_own_entry;
        (is_copy, self.source.started, &self.source.id)
    }
}

/// Returns one page of edits, newest first, each labelled with `workspace`.
pub(crate) async fn find_edits(
    stores: &[&dyn EditStore],
    query: &EditsQuery,
    workspace: Option<&str>,
) -> Result<EditHistory> {
    let mut wanted = None;
    if let Some(path) = &query.path {
        let mut worktrees = Vec::new();
        for store in stores {
            worktrees.extend(store.known_worktrees().await?);
        }
        wanted = Some(path_in_project(path, &worktrees));
    }
    let mut sources = Vec::new();
    for &store in stores {
        for source in store
            .edit_sources(wanted.as_deref(), query.session.as_deref())
            .await?
        {
            let SessionGroup { cwd, project, .. } = &*source.group;
            let worktree = Worktree::of_session(cwd.as_deref(), project.as_deref());
            sources.push((store, source, worktree));
        }
    }
    sources.sort_by_key(|(_, source, _)| Reverse(source.latest));

    let mut newest = Newest::new(query);
    for (store, source, worktree) in &sources {
        if newest.is_complete_without(source.latest) {
            break;
        }
        let Some(digest) = store.digest(&source.id).await? else {
            continue;
        };
        for reference in digest.edits.iter().rev() {
            let time = reference.time.unwrap_or(source.latest).min(source.latest);
            let is_wanted = |wanted: &String| {
                let path = path_in_project(&reference.path, worktree);
                Directory::new(&path).is_within(Directory::new(wanted))
            };
            if newest.may_take(time) && wanted.as_ref().is_none_or(is_wanted) {
                newest.add(Found {
                    store: *store,
                    source,
                    reference: reference.clone(),
                    prompt: digest.prompt_before(reference.n).cloned(),
                    cursor: EditCursor {
                        call: HitCursor::new(time, reference.n, &source.id, workspace),
                        path: reference.path.to_string(),
                    },
                });
            }
        }
    }
    read_patches(newest.into_page(), query, workspace).await
}

/// The newest edits so far, grouped by time. Copies of an edit have the same time, so a group is
/// only ever dropped whole, and the cursor is applied only once the copies have been removed.
struct Newest<'a> {
    query: &'a EditsQuery,
    by_time: BTreeMap<Time, HashMap<(u64, String), Found<'a>>>,
    /// How many of the edits are older than the cursor, and so certain to come after it.
    count: usize,
}

impl<'a> Newest<'a> {
    fn new(query: &'a EditsQuery) -> Self {
        Self {
            query,
            by_time: BTreeMap::new(),
            count: 0,
        }
    }

    fn cursor_time(&self) -> Option<Time> {
        self.query.after.as_ref().map(|after| after.call.time.0)
    }

    /// Returns whether the page is full of edits that are newer than `time`.
    fn is_complete_without(&self, time: Time) -> bool {
        let oldest = self.by_time.first_key_value();
        self.count > self.query.limit && oldest.is_some_and(|(oldest, _)| time < *oldest)
    }

    fn may_take(&self, time: Time) -> bool {
        self.cursor_time().is_none_or(|cursor| time <= cursor) && !self.is_complete_without(time)
    }

    fn add(&mut self, found: Found<'a>) {
        let time = found.cursor.call.time.0;
        let is_past_cursor = Some(time) != self.cursor_time();
        let group = self.by_time.entry(time).or_default();
        let key = (found.reference.key, found.cursor.path.clone());
        if group
            .get(&key)
            .is_none_or(|known| found.rank() < known.rank())
        {
            let is_new = group.insert(key, found).is_none();
            self.count += usize::from(is_new && is_past_cursor);
        }
        while let Some(oldest) = self.by_time.first_entry()
            && self.count.saturating_sub(oldest.get().len()) > self.query.limit
        {
            self.count -= oldest.remove().len();
        }
    }

    /// Returns the edits after the cursor in order. There are more than `limit` if more exist.
    fn into_page(self) -> Vec<Found<'a>> {
        let after = self.query.after.as_ref();
        let mut page: Vec<_> = self
            .by_time
            .into_values()
            .flat_map(HashMap::into_values)
            .collect();
        page.retain(|found| after.is_none_or(|after| found.cursor > *after));
        page.sort_unstable_by(|a, b| a.cursor.cmp(&b.cursor));
        page
    }
}

/// Reads each edit's patch from its entry, until the page has `limit` edits or is large.
async fn read_patches(
    page: Vec<Found<'_>>,
    query: &EditsQuery,
    workspace: Option<&str>,
) -> Result<EditHistory> {
    let mut history = EditHistory::default();
    let mut bytes = 0;
    // The edits of one call are next to each other, so its entry is read only once.
    let mut last_entry = None;
    let mut edits = Vec::new();
    for found in page {
        if history.edits.len() == query.limit || bytes > MAX_PAGE_BYTES {
            history.next = history.edits.last().map(|last| last.cursor().to_string());
            break;
        }
        let Found {
            source, reference, ..
        } = found;
        if last_entry.replace((&source.id, reference.entry)) != Some((&source.id, reference.entry))
        {
            edits = found
                .store
                .edits_of_entry(&source.id, reference.entry)
                .await?;
        }
        // The transcript may have been rewritten since its digest was read.
        let is_same = |edit: &&mut Edit| *edit.path == *reference.path;
        let Some(edit) = edits
            .get_mut(reference.index)
            .filter(is_same)
            .map(std::mem::take)
        else {
            continue;
        };
        bytes += edit.patch.len() + edit.path.len();
        history.edits.push(MadeEdit {
            session: source.id.clone(),
            n: reference.n,
            time: found.cursor.call.time.0,
            title: source.title.clone(),
            href: Summary::href(workspace, &source.id),
            workspace: workspace.map(Into::into),
            prompt: found.prompt,
            path: edit.path,
            action: edit.action,
            patch: edit.patch,
            added: edit.added,
            removed: edit.removed,
            cut: edit.cut,
        });
    }
    Ok(history)
}
