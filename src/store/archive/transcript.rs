//! Loads a stored transcript's row, and works out the transcript's state at a given time.

use super::{
    Generation, StoredState, TranscriptMetadata,
    json::{from_json, to_json},
};
use crate::{
    model::{Activity, DerivedState, EditConflict, State, Summary, project_from_path},
    store::db::{Db, Row, Statement, sql},
    support::{
        error::Result,
        time::{Period, Time},
    },
};

/// How many transcripts' rows are loaded at once when many must be examined.
pub(super) const ROWS_PER_READ: usize = 500;
/// A node reports a running process every minute. The report is trusted for this long.
const PROCESS_REPORT_LIFETIME_MS: i64 = 180_000;

/// A stored transcript that has not been removed. It does not include the entries.
pub(super) struct ArchivedTranscript {
    /// This is the `card` column.
    pub metadata: TranscriptMetadata,
    /// The current generation, from the `stored` column.
    pub generation: Generation,
    /// When the node last sent an update. This is the `heard` column.
    reported_at: Time,
}

/// Returns a statement that selects the rows of the given transcripts, including removed ones.
pub(super) fn select_transcripts(db: &Db, workspace: &str, ids: &[String]) -> Statement {
    let text = format!(
        "SELECT * FROM archive_transcripts WHERE workspace = $1 AND {}",
        db.in_json_array("session", "$2")
    );
    Statement::assembled(text)
        .bind(workspace)
        .bind(to_json(&ids))
}

impl ArchivedTranscript {
    pub async fn find(db: &Db, workspace: &str, session: &str) -> Result<Option<Self>> {
        let select = sql!(
            "SELECT * FROM archive_transcripts WHERE workspace = $1 AND session = $2",
            workspace,
            session
        );
        match db.optional_row(select).await? {
            Some(row) => Self::from_row(&row),
            None => Ok(None),
        }
    }

    /// Returns `None` if the transcript has been removed.
    pub fn from_row(row: &Row) -> Result<Option<Self>> {
        let Some(metadata_json) = row.get::<Option<String>>("card")? else {
            return Ok(None);
        };
        let state = from_json(&row.get::<String>("stored")?)?;
        Ok(Self::new(
            from_json(&metadata_json)?,
            state,
            Time(row.get("heard")?),
        ))
    }

    /// Returns `None` if the state has no generation.
    pub fn new(
        metadata: TranscriptMetadata,
        mut state: StoredState,
        reported_at: Time,
    ) -> Option<Self> {
        state.generations.pop().map(|generation| Self {
            metadata,
            generation,
            reported_at,
        })
    }

    pub fn id(&self) -> &str {
        &self.metadata.summary.id
    }

    fn process_report_expiry(&self) -> Time {
        Time(self.reported_at.0 + PROCESS_REPORT_LIFETIME_MS)
    }

    /// A node withdraws a conflict itself, unless it has stopped.
    fn conflicts_expiry(&self) -> Time {
        Time(
            self.metadata
                .activity
                .silent_from
                .0
                .saturating_add(EditConflict::WINDOW_MS),
        )
    }

    fn activity(&self, now: Time) -> Activity {
        let mut activity = Activity::from(self.metadata.activity.clone());
        if now >= self.process_report_expiry() {
            activity.process = None;
        }
        activity
    }

    /// Returns a time from which the transcript counts as ended, unless its node sends an update.
    pub fn live_until(&self, origin: Origin) -> Time {
        let mut activity = Activity::from(self.metadata.activity.clone());
        activity.finished |= origin == Origin::Kept;
        let by_process = activity.live_until().min(self.process_report_expiry());
        activity.process = None;
        activity.live_until().max(by_process)
    }

    /// Release 0.1.0 stored no project.
    pub fn stored_project(&self) -> Option<String> {
        let summary = &self.metadata.summary;
        let cwd = summary.cwd.as_deref()?;
        Some(
            summary
                .project
                .clone()
                .unwrap_or_else(|| project_from_path(cwd)),
        )
    }

    /// Returns when the transcript's state may next change without any update from its node.
    pub fn next_change(&self, now: Time, stuck_after: Period) -> Option<Time> {
        let activity = self.activity(now);
        let by_silence = activity.next_change(now, stuck_after);
        let by_expiry = activity
            .process
            .is_some()
            .then(|| self.process_report_expiry());
        let by_conflicts = Some(self.conflicts_expiry())
            .filter(|expiry| *expiry > now && !self.metadata.summary.conflicts.is_empty());
        [by_silence, by_expiry, by_conflicts]
            .into_iter()
            .flatten()
            .min()
    }

    pub fn summary(
        &self,
        now: Time,
        stuck_after: Period,
        workspace: Option<&str>,
        origin: Origin,
    ) -> Summary {
        let file_gone = origin == Origin::Kept;
        let mut activity = self.activity(now);
        activity.finished |= file_gone;
        let DerivedState {
            state,
            reason,
            since,
            inferred,
        } = activity.derive_state(now, stuck_after);
        let mut stored = Summary::from(self.metadata.summary.clone());
        if state == State::Ended || now >= self.conflicts_expiry() {
            stored.conflicts.clear();
        }
        // An answer goes to the node itself, and never through a copy.
        stored.request = stored.request.filter(|_| state == State::Waiting);
        if let Some(request) = &mut stored.request {
            request.answerable = false;
        }
        if state == State::Ended || activity.process.is_none() {
            stored.process = None;
        }
        Summary {
            href: Summary::href(workspace, self.id()),
            workspace: workspace.map(Into::into),
            total: self.generation.total,
            since: Some(since),
            state: state.into(),
            reason,
            inferred,
            file_gone,
            ..stored
        }
    }
}

/// Why a transcript is being read from the archive.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// A node pushed it to this gateway.
    Pushed,
    /// This node kept a copy, and the original file is gone.
    Kept,
}
