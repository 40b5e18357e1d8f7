//! Counts of all the transcripts that a list's filters match.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;
use utoipa::ToSchema;

use super::{Directory, ListQuery, Listing, State, Summary, is_default};
use crate::support::error::Result;

/// The number of top-level transcripts, in all and by state, runtime and project.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Overview {
    pub total: u64,
    /// Every state is present, even if its count is 0.
    pub states: BTreeMap<String, u64>,
    pub runtimes: BTreeMap<String, u64>,
    /// The projects, with the largest first.
    pub projects: Vec<ProjectCount>,
    /// The workspaces that answered. It is present only in a result from across a fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspaces: Option<Vec<WorkspaceCount>>,
    /// True while the files are being indexed for the first time, so some may be missing.
    pub indexing: bool,
    /// The number of files and folders that could not be read, so that transcripts may be missing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreadable: u64,
    /// The workspaces that did not answer. It is present only in a result from across a fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreachable: Option<Vec<String>>,
}

impl Overview {
    /// Counts by asking `list` for one page after another.
    pub async fn from_pages<F: Future<Output = Result<Listing>>>(
        query: &ListQuery,
        mut list: impl FnMut(ListQuery) -> F,
    ) -> Result<Self> {
        let mut query = ListQuery {
            limit: ListQuery::MAX_LIMIT,
            ..query.clone()
        };
        let mut counts = OverviewBuilder::default();
        loop {
            let page = list(query.clone()).await?;
            page.transcripts
                .iter()
                .for_each(|summary| counts.add_summary(summary));
            query.after = page.next.and_then(|next| next.parse().ok());
            if query.after.is_none() {
                return Ok(Self {
                    indexing: page.indexing,
                    unreadable: page.unreadable,
                    ..counts.finish()
                });
            }
        }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct ProjectCount {
    pub project: String,
    pub total: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct WorkspaceCount {
    pub id: String,
    pub total: u64,
    pub states: BTreeMap<String, u64>,
}

/// Adds up transcripts, or other overviews, into an overview.
#[derive(Default)]
pub(crate) struct OverviewBuilder {
    overview: Overview,
    /// The key is the same for all spellings of a project's directory.
    projects: HashMap<String, ProjectCount>,
}

impl OverviewBuilder {
    pub fn add(&mut self, state: &str, runtime: &str, project: Option<&str>) {
        self.add_many(state, runtime, project, 1);
    }

    pub(super) fn add_many(
        &mut self,
        state: &str,
        runtime: &str,
        project: Option<&str>,
        count: u64,
    ) {
        if count == 0 {
            return;
        }
        self.overview.total += count;
        add_to(&mut self.overview.states, state, count);
        add_to(&mut self.overview.runtimes, runtime, count);
        if let Some(project) = project {
            self.add_to_project(project, count);
        }
    }

    pub fn add_summary(&mut self, summary: &Summary) {
        let state = summary.state.to_string();
        self.add(&state, &summary.runtime, summary.project.as_deref());
    }

    /// Adds another reader's counts, which may come from a node and so be of any size.
    pub fn merge(&mut self, other: &Overview) {
        let own = &mut self.overview;
        own.total = own.total.saturating_add(other.total);
        own.indexing |= other.indexing;
        own.unreadable = own.unreadable.saturating_add(other.unreadable);
        for (state, count) in &other.states {
            add_to(&mut own.states, state, *count);
        }
        for (runtime, count) in &other.runtimes {
            add_to(&mut own.runtimes, runtime, *count);
        }
        for count in &other.projects {
            self.add_to_project(&count.project, count.total);
        }
    }

    fn add_to_project(&mut self, project: &str, count: u64) {
        let directory = Directory::new(project);
        let known = self.projects.entry(directory.comparison_key());
        let known = known.or_insert_with(|| ProjectCount {
            project: directory.usual_spelling(),
            total: 0,
        });
        known.total = known.total.saturating_add(count);
    }

    pub fn finish(mut self) -> Overview {
        for state in State::iter() {
            add_to(&mut self.overview.states, &state.to_string(), 0);
        }
        self.overview.projects = self.projects.into_values().collect();
        self.overview
            .projects
            .sort_unstable_by(|a, b| (b.total, &a.project).cmp(&(a.total, &b.project)));
        self.overview
    }
}

fn add_to(counts: &mut BTreeMap<String, u64>, name: &str, count: u64) {
    match counts.get_mut(name) {
        Some(known) => *known = known.saturating_add(count),
        None => _ = counts.insert(name.into(), count),
    }
}
