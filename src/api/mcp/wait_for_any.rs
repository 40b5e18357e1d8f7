//! The `wait_for` tool without an id, which returns once any session is in a state.

use futures_util::StreamExt;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use crate::{
    model::{Change, ListQuery, ReadError, Reader, States, Summary},
    support::error::Result,
};

pub(super) async fn wait_for_any(
    reader: &dyn Reader,
    states: States,
    deadline: Instant,
) -> Result<Value> {
    // Subscribe before listing, so that no change is missed in between.
    let mut changes = reader.changes().await?;
    let query = ListQuery {
        states: Some(states),
        limit: 1,
        ..ListQuery::default()
    };
    loop {
        let mut listing = reader.list(&query).await?;
        if let Some(summary) = listing.transcripts.pop() {
            return Ok(matched(&summary));
        }
        if Instant::now() >= deadline {
            return Ok(json!({
                "matched": false,
                "indexing": listing.indexing,
                "unreadable": listing.unreadable,
                "unreachable": listing.unreachable.unwrap_or_default(),
            }));
        }
        loop {
            match timeout_at(deadline, changes.next()).await {
                Ok(Some(Change::Summary(summary))) => {
                    if summary.is_top_level() && query.matches(&summary) {
                        return Ok(matched(&summary));
                    }
                }
                Ok(Some(Change::Gone(_) | Change::Unreachable(_))) => {}
                Ok(Some(Change::Refresh(_))) | Err(_) => break,
                Ok(None) => return Err(ReadError::WaitInterrupted.into()),
            }
        }
    }
}

fn matched(summary: &Summary) -> Value {
    let mut answer = json!({"matched": true, "id": summary.id, "state": summary.state});
    let optional = [
        ("workspace", &summary.workspace),
        ("title", &summary.title),
        ("reason", &summary.reason),
    ];
    for (name, value) in optional {
        if let Some(value) = value {
            answer[name] = json!(value);
        }
    }
    answer["cursor"] = json!(summary.total);
    answer
}
