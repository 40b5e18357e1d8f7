//! Narrows a caller's query down to the transcripts that may match it.
//!
//! Filters are tried once for each group. The index's lock is never held while a view is asked
//! anything, since a view may need the index for its answer.

use std::{collections::VecDeque, ops::Bound, sync::Arc};

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};
use parking_lot::RwLock;

use super::{
    SessionGroup, SessionIndex,
    index::{GroupSize, ListKey, Slot},
};
use crate::{
    model::{
        Directory, EditedNames, Filters, ListQuery, OverviewBuilder, SearchQuery, State, Worktree,
    },
    support::time::Time,
};

/// Each batch of a list's candidates is twice as large as the one before, up to this size.
const MAX_BATCH: usize = 1024;

/// Which of a group's transcripts a caller may see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Visibility {
    All,
    /// Each transcript must be checked.
    Some,
    None,
}

/// The transcripts that a search covers.
#[derive(Default)]
pub(crate) struct SearchedSessions {
    /// Their ids, or `None` if no further check than `directories` is needed.
    pub ids: Option<Vec<String>>,
    /// The [`directory_key`](super::directory_key) of each, or `None` for any.
    pub directories: Option<Vec<u32>>,
}

/// A transcript, and its group with the project that the caller is told.
pub(crate) type Grouped<T> = (T, Arc<SessionGroup>);

/// One caller's view of an index.
pub(crate) trait IndexView: Sized {
    type Session: Clone;

    fn index(&self) -> &RwLock<SessionIndex<Self::Session>>;

    fn sees_everything(&self) -> bool;

    /// Returns whether the search index also holds transcripts that this index leaves out.
    fn search_index_has_others(&self) -> bool {
        false
    }

    fn visibility(&self, group: &SessionGroup) -> Visibility;

    fn sees(&self, session: &Self::Session) -> bool;

    /// Returns the project that the caller is told for the group's transcripts.
    fn project_of(&self, group: &SessionGroup) -> Option<Arc<str>>;

    /// Returns the groups in which the caller sees a transcript, from the oldest on.
    fn groups_by_age(&self) -> Vec<Arc<SessionGroup>> {
        let mut groups = matching_groups(self, &Filters::default());
        groups.retain(|size| sees_any(self, &size.group));
        groups.sort_by(|a, b| {
            (a.first_started, &a.group.project).cmp(&(b.first_started, &b.group.project))
        });
        groups.into_iter().map(|size| size.group).collect()
    }

    /// Returns the visible transcripts that pass the filters.
    fn covered(&self, filters: &Filters) -> Vec<Grouped<Self::Session>> {
        let mut covered = Vec::new();
        for GroupSize { group, .. } in matching_groups(self, filters) {
            let told = as_told(self, &group);
            let members = visible_members(self, &group).into_iter();
            covered.extend(members.map(|(_, session)| (session, told.clone())));
        }
        covered
    }

    /// Gives the candidates for a list of top-level transcripts, in order and in batches. The caller
    /// must still check each one against the whole query.
    fn list_candidates(&self, query: &ListQuery) -> impl Iterator<Item = Vec<Self::Session>> {
        let groups = narrowed_groups(self, &query.filters);
        let first_key = query.after.as_ref();
        let first_key = first_key.map(|after| (after.updated, after.id.as_str().into()));
        // The cursor's own transcript comes again, since another workspace may have been first.
        let mut from: Bound<ListKey> = first_key.map_or(Bound::Unbounded, Bound::Included);
        let mut batch_size = query.limit + 2;
        let mut is_exhausted = false;
        // Where all candidates come from one look, none can move past the others unseen.
        let mut waiting = VecDeque::new();
        std::iter::from_fn(move || {
            if waiting.is_empty() && !is_exhausted {
                let index = self.index().read();
                let candidates = candidates_for(&index, query, groups.as_deref());
                let slots = index.newest(candidates.as_ref(), from.as_ref(), batch_size);
                from = Bound::Excluded(slots.last()?.key.clone());
                is_exhausted = slots.len() != batch_size;
                waiting.extend(slots.iter().map(|slot| slot.value.clone()));
            }
            let batch = waiting.drain(..batch_size.min(waiting.len()));
            let is_over = batch.len() == 0;
            batch_size = MAX_BATCH.min(batch_size * 2);
            (!is_over).then(|| batch.filter(|session| self.sees(session)).collect())
        })
    }

    /// Counts the top-level transcripts that need no look, because they ended and the whole of their
    /// group matches. It also returns the other candidates, which the caller must check and count.
    fn count_by_group(&self, query: &ListQuery) -> (OverviewBuilder, Vec<Self::Session>) {
        let mut groups = matching_groups(self, &query.filters);
        groups.retain(|size| size.group.is_listed());
        let is_whole = |size: &GroupSize| {
            query.words.is_none()
                && query.after.is_none()
                && wants_ended(query)
                && self.visibility(&size.group) == Visibility::All
        };
        let (whole, partial): (Vec<_>, Vec<_>) = groups.into_iter().partition(is_whole);

        let index = self.index().read();
        let mut to_check = Vec::new();
        if !partial.is_empty() {
            let candidates = candidates_for(&index, query, Some(&partial)).unwrap_or_default();
            to_check.extend(index.slots_in(&candidates).map(|slot| slot.value.clone()));
        }
        let mut live: HashMap<_, Vec<_>> = HashMap::default();
        for slot in index.slots_in(&index.live_at(Time::now())) {
            let in_group = live.entry(slot.group.clone()).or_default();
            in_group.push(slot.value.clone());
        }
        drop(index);

        let mut counts = OverviewBuilder::default();
        let ended = State::Ended.to_string();
        for GroupSize { group, len, .. } in whole {
            let live = live.remove(&group).unwrap_or_default();
            let count = len.saturating_sub(live.len()) as u64;
            let project = self.project_of(&group);
            counts.add_many(&ended, &group.runtime, project.as_deref(), count);
            to_check.extend(live);
        }
        to_check.retain(|session| self.sees(session));
        (counts, to_check)
    }

    /// Returns the one transcript that a search names, or else all that pass its filters.
    fn covered_by_search(&self, query: &SearchQuery) -> Vec<Self::Session> {
        let covered = match &query.session {
            Some(id) => Vec::from_iter(find_covered(self, id, &query.filters)),
            None => self.covered(&query.filters),
        };
        covered.into_iter().map(|(session, _)| session).collect()
    }

    /// Says what to ask of the search index.
    fn searched_sessions(&self, query: &SearchQuery) -> SearchedSessions {
        if let Some(id) = &query.session {
            let ids = find_covered(self, id, &query.filters).map(|_| id.clone());
            return SearchedSessions {
                ids: Some(Vec::from_iter(ids)),
                directories: None,
            };
        }
        let may_omit_ids = !self.search_index_has_others() && self.sees_everything();
        if may_omit_ids && query.filters.is_empty() {
            return SearchedSessions::default();
        }
        let groups = self.index().read().groups();
        let is_covered = |size: &GroupSize| is_match(self, &size.group, &query.filters);
        let (covered, others): (Vec<_>, Vec<_>) = groups.into_iter().partition(is_covered);
        let key_of = |size: &GroupSize| size.group.directory_key();
        let directories: HashSet<_> = covered.iter().map(key_of).collect();
        let is_exact = may_omit_ids
            && (others.is_empty() || directories.len() <= SearchedSessions::MAX_DIRECTORIES)
            && !others
                .iter()
                .any(|size| directories.contains(&key_of(size)));
        let ids = || {
            let members = covered
                .iter()
                .flat_map(|size| visible_members(self, &size.group));
            members.map(|(id, _)| id.to_string()).collect()
        };
        SearchedSessions {
            ids: (!is_exact || covered.is_empty()).then(ids),
            directories: (directories.len() <= SearchedSessions::MAX_DIRECTORIES)
                .then(|| directories.into_iter().collect()),
        }
    }

    /// Returns the worktrees outside their projects in which the caller sees a transcript.
    fn worktrees(&self) -> Vec<Worktree> {
        let worktree_of = |size: GroupSize| {
            let project = self.project_of(&size.group);
            Worktree::of_session(size.group.cwd.as_deref(), project.as_deref())
                .filter(|_| sees_any(self, &size.group))
        };
        let groups = matching_groups(self, &Filters::default());
        let mut worktrees: Vec<_> = groups.into_iter().filter_map(worktree_of).collect();
        worktrees.sort_unstable_by(|a, b| (&a.root, &a.main).cmp(&(&b.root, &b.main)));
        worktrees
    }

    /// Returns the visible transcripts that may have edited `path` or anything below it. With no
    /// path, it returns them all.
    fn may_have_edited(&self, path: Option<&str>) -> Vec<Grouped<Self::Session>> {
        let Some(path) = path else {
            return self.covered(&Filters::default());
        };
        let wanted = Directory::new(path);
        // A recorded path may be relative, or in a worktree. It then lacks the names of the
        // session's own directory or project, and has only the wanted path's last name for sure.
        let mut above = Vec::new();
        let mut below = Vec::new();
        for GroupSize { group, .. } in matching_groups(self, &Filters::default()) {
            let own = [group.cwd.clone(), self.project_of(&group)];
            let own = || own.iter().flatten().map(|path| Directory::new(path));
            if own().any(|own| own.is_within(wanted)) {
                below.push(group);
            } else if own().any(|own| wanted.is_within(own)) {
                above.push(group);
            }
        }
        let index = self.index().read();
        let mut candidates = index.in_groups(above.iter().map(|group| &**group));
        candidates.union_with(&index.with_edited(EditedNames::of_names([".."])));
        candidates.intersect_with(&index.with_edited(EditedNames::of_names([wanted.name()])));
        candidates.union_with(&index.with_edited(EditedNames::of_path(wanted)));
        candidates.union_with(&index.in_groups(below.iter().map(|group| &**group)));
        let found: Vec<_> = index.slots_in(&candidates).map(with_group).collect();
        drop(index);
        let visible = found.into_iter().filter(|(session, _)| self.sees(session));
        visible
            .map(|(session, group)| (session, as_told(self, &group)))
            .collect()
    }
}

impl SearchedSessions {
    /// The search index is given no longer list of directories, since each costs it a lookup.
    const MAX_DIRECTORIES: usize = 200;
}

fn with_group<T: Clone>(slot: &Slot<T>) -> Grouped<T> {
    (slot.value.clone(), slot.group.clone())
}

fn as_told(view: &impl IndexView, group: &SessionGroup) -> Arc<SessionGroup> {
    Arc::new(SessionGroup {
        project: view.project_of(group),
        ..group.clone()
    })
}

fn is_match(view: &impl IndexView, group: &SessionGroup, filters: &Filters) -> bool {
    let project = || view.project_of(group);
    view.visibility(group) != Visibility::None
        && filters.matches(&group.runtime, group.cwd.as_deref(), project)
}

fn matching_groups(view: &impl IndexView, filters: &Filters) -> Vec<GroupSize> {
    let mut groups = view.index().read().groups();
    groups.retain(|size| is_match(view, &size.group, filters));
    groups
}

/// Returns the listed groups that match, or `None` if all do.
fn narrowed_groups(view: &impl IndexView, filters: &Filters) -> Option<Vec<GroupSize>> {
    if filters.is_empty() && view.sees_everything() {
        return None;
    }
    let mut groups = view.index().read().groups();
    groups.retain(|size| size.group.is_listed());
    let count = groups.len();
    groups.retain(|size| is_match(view, &size.group, filters));
    (groups.len() < count).then_some(groups)
}

fn visible_members<V: IndexView>(view: &V, group: &SessionGroup) -> Vec<(Arc<str>, V::Session)> {
    let with_id = |slot: &Slot<V::Session>| (slot.key.1.clone(), slot.value.clone());
    let mut members: Vec<_> = view.index().read().members(group).map(with_id).collect();
    members.retain(|(_, session)| view.sees(session));
    members
}

fn sees_any(view: &impl IndexView, group: &SessionGroup) -> bool {
    view.visibility(group) == Visibility::All || !visible_members(view, group).is_empty()
}

fn find_covered<V: IndexView>(
    view: &V,
    id: &str,
    filters: &Filters,
) -> Option<Grouped<V::Session>> {
    let found = view.index().read().get(id).map(with_group);
    found.filter(|(session, group)| view.sees(session) && is_match(view, group, filters))
}

fn wants_ended(query: &ListQuery) -> bool {
    let states = query.states.as_ref();
    states.is_none_or(|states| states.0.contains(&State::Ended))
}

/// Returns the slots that may match a list's query, or `None` if any may.
fn candidates_for<T>(
    index: &SessionIndex<T>,
    query: &ListQuery,
    groups: Option<&[GroupSize]>,
) -> Option<FixedBitSet> {
    let sets = [
        groups.map(|groups| index.in_groups(groups.iter().map(|size| &*size.group))),
        (!wants_ended(query)).then(|| index.live_at(Time::now())),
        query
            .words
            .as_ref()
            .and_then(|words| index.with_words(words)),
    ];
    sets.into_iter().flatten().reduce(|mut both, next| {
        both.intersect_with(&next);
        both
    })
}
