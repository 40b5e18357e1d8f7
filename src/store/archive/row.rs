//! A stored transcript, and its state as of now.

use super::{Card, Edition, Stored, from_json};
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
    pub card: Card,
    pub edition: Edition,
    heard: Time,
}

impl Archived {
    /// `None` if it was removed.
    pub fn of(row: &Row) -> Result<Option<Self>> {
        let Some(card) = row.get::<Option<String>>("card")? else {
            return Ok(None);
        };
        let (card, mut stored): (Card, Stored) =
            (from_json(&card)?, from_json(&row.get::<String>("stored")?)?);
        let heard = Time(row.get("heard")?);
        Ok(stored.editions.pop().map(|edition| Self {
            card,
            edition,
            heard,
        }))
    }

    fn activity(&self, now: Time) -> Activity {
        let activity = self.card.activity.clone();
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
            href: Summary::href(workspace, &self.card.summary.id),
            workspace: workspace.map(Into::into),
            total: self.edition.total,
            since: Some(since),
            state,
            reason,
            inferred,
            file_gone,
            ..self.card.summary.clone()
        }
    }
}
