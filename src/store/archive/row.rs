//! A stored transcript, and its state as of now.

use super::{Generation, StoredState, TranscriptMetadata, from_json};
use crate::{
    model::{Activity, DerivedState, Summary},
    store::db::Row,
    support::{
        error::Result,
        time::{Period, Time},
    },
};

/// A node speaks of a running process every minute, and is believed for this long.
const PROCESS_BELIEVED_MS: i64 = 180_000;

pub(super) struct Archived {
    pub metadata: TranscriptMetadata,
    pub generation: Generation,
    heard: Time,
}

impl Archived {
    /// `None` if it was removed.
    pub fn of(row: &Row) -> Result<Option<Self>> {
        let Some(metadata) = row.get::<Option<String>>("card")? else {
            return Ok(None);
        };
        let (metadata, mut stored): (TranscriptMetadata, StoredState) = (
            from_json(&metadata)?,
            from_json(&row.get::<String>("stored")?)?,
        );
        let heard = Time(row.get("heard")?);
        Ok(stored.generations.pop().map(|generation| Self {
            metadata,
            generation,
            heard,
        }))
    }

    fn activity(&self, now: Time) -> Activity {
        let activity = Activity::from(self.metadata.activity.clone());
        Activity {
            process: activity
                .process
                .filter(|_| now.0 < self.heard.0 + PROCESS_BELIEVED_MS),
            ..activity
        }
    }

    pub fn next_change(&self, now: Time, stuck_after: Period) -> Option<Time> {
        let activity = self.activity(now);
        let doubted = activity
            .process
            .as_ref()
            .map(|_| Time(self.heard.0 + PROCESS_BELIEVED_MS));
        activity
            .next_change(now, stuck_after)
            .into_iter()
            .chain(doubted)
            .min()
    }

    pub fn summary(
        &self,
        now: Time,
        stuck_after: Period,
        workspace: Option<&str>,
        file_gone: bool,
    ) -> Summary {
        let activity = self.activity(now);
        let DerivedState {
            state,
            reason,
            since,
            inferred,
        } = Activity {
            finished: activity.finished || file_gone,
            ..activity
        }
        .derive_state(now, stuck_after);
        Summary {
            href: Summary::href(workspace, &self.metadata.summary.id),
            workspace: workspace.map(Into::into),
            total: self.generation.total,
            since: Some(since),
            state: state.into(),
            reason,
            inferred,
            file_gone,
            ..self.metadata.summary.clone().into()
        }
    }
}
