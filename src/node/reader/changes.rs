//! The journal as one caller sees it.

use std::collections::HashSet;

use futures_util::{Stream, StreamExt, stream};
use tokio::time::{Instant, sleep_until};

use super::LocalReader;
use crate::{
    ingest::roots::SessionId,
    model::{Change, Gone},
};

struct Follower {
    reader: LocalReader,
    seen: u64,
    /// The caller is told that a transcript has gone only if it could see it.
    visible: HashSet<SessionId>,
    /// What is left of the current round, last first.
    due: Vec<SessionId>,
    next_round: Instant,
}

pub(super) fn follow(reader: LocalReader) -> impl Stream<Item = Change> {
    let seen = reader.node.catalog.journal.latest();
    let visible = reader
        .visible(reader.node.catalog.all())
        .map(|(transcript, _)| transcript.id().clone())
        .collect();
    let follower = Follower {
        reader,
        seen,
        visible,
        due: Vec::new(),
        next_round: Instant::now(),
    };
    stream::unfold(follower, |mut follower| async {
        Some((follower.next().await, follower))
    })
    .filter_map(std::future::ready)
}

impl Follower {
    async fn next(&mut self) -> Option<Change> {
        let LocalReader { node, scope } = &self.reader;
        if self.due.is_empty() {
            node.catalog.journal.passes(self.seen).await;
            sleep_until(self.next_round).await;
            (self.due, self.seen) = node.catalog.journal.since(self.seen);
            self.due.reverse();
        }
        let id = self.due.pop()?;
        self.next_round = Instant::now() + Change::PAUSE;
        match self.reader.visible(node.catalog.get(id.as_str())).next() {
            Some((transcript, snapshot)) => {
                self.visible.insert(id);
                Some(Change::Summary(
                    node.summaries
                        .summary(&transcript, &snapshot, scope.workspace())
                        .into(),
                ))
            }
            None => self.visible.remove(&id).then(|| {
                Change::Gone(Gone {
                    id: id.to_string(),
                    workspace: scope.workspace().map(Into::into),
                })
            }),
        }
    }
}
