//! Loads feeds from the database, and saves changes to them. A feed's key is its workspace's uid.

use std::collections::HashSet;

use serde_json::json;

use super::spans::{Baseline, Member, Spans};
use crate::{
    ingest::roots::SessionId,
    node::catalog::Span,
    store::db::{Db, Durability, Statement, sql},
    support::error::Result,
};

/// Limits the size of one `INSERT`, because a statement can only have so many parameters.
const BASELINES_PER_INSERT: usize = 1000;

/// Returns `None` if the feed has not been created.
pub(super) async fn load(db: &Db, feed: &str) -> Result<Option<Spans>> {
    let Some(row) = db
        .rows(sql!("SELECT epoch FROM feeds WHERE feed = $1", feed))
        .await?
        .pop()
    else {
        return Ok(None);
    };
    let mut spans = Spans::new(row.get("epoch")?);
    for row in db
        .rows(sql!("SELECT * FROM feed_pruned WHERE feed = $1", feed))
        .await?
    {
        let session = row.get::<String>("session")?.parse()?;
        let member = Member {
            epoch: row.get::<String>("epoch")?.into(),
            placed_entries: row.unsigned("entries")?,
            joined_at: row.unsigned("joined")?,
        };
        spans.add_pruned(session, member);
    }
    for row in db
        .rows(sql!(
            "SELECT * FROM feed_spans WHERE feed = $1 ORDER BY position",
            feed
        ))
        .await?
    {
        let position = row.unsigned("position")?;
        let span = Span {
            epoch: row.get::<String>("epoch")?.into(),
            positions: position..position + row.unsigned("entries")?,
            first: row.unsigned("first")?,
        };
        spans.push(row.get::<String>("session")?.parse()?, span);
    }
    for row in db
        .rows(sql!("SELECT * FROM feed_baselines WHERE feed = $1", feed))
        .await?
    {
        let baseline = Baseline {
            entries: row.unsigned("entries")?,
            bytes: row.unsigned("bytes")?,
            updated: row.time("updated")?,
        };
        spans
            .baselines
            .insert(row.get::<String>("session")?.parse()?, baseline);
    }
    Ok(Some(spans))
}

/// Stores the epoch and the baselines of a new feed.
pub(super) async fn create(db: &Db, feed: &str, spans: &Spans) -> Result<()> {
    let mut statements = vec![sql!(
        "INSERT INTO feeds (feed, epoch) VALUES ($1, $2)",
        feed,
        &spans.epoch
    )];
    let baselines: Vec<_> = spans.baselines.iter().collect();
    for chunk in baselines.chunks(BASELINES_PER_INSERT) {
        let mut insert =
            Statement::insert_rows("feed_baselines", "feed, session, entries, bytes, updated");
        for (session, baseline) in chunk {
            insert = insert
                .bind(feed)
                .bind(session.as_str())
                .bind(baseline.entries)
                .bind(baseline.bytes)
                .bind(baseline.updated);
        }
        statements.push(insert);
    }
    db.commit(Durability::PowerLoss, statements).await.map(drop)
}

/// Stores spans, replacing any stored spans that start at or after the first of them.
pub(super) async fn save(db: &Db, feed: &str, spans: &[(SessionId, Span)]) -> Result<()> {
    let Some((_, first)) = spans.first() else {
        return Ok(());
    };
    let mut statements = vec![sql!(
        "DELETE FROM feed_spans WHERE feed = $1 AND position >= $2",
        feed,
        first.positions.start
    )];
    for (session, span) in spans {
        statements.push(sql!(
            "INSERT INTO feed_spans (feed, position, session, epoch, first, entries)
             VALUES ($1, $2, $3, $4, $5, $6)",
            feed,
            span.positions.start,
            session.as_str(),
            &*span.epoch,
            span.first,
            span.positions.end - span.positions.start,
        ));
    }
    db.commit(Durability::PowerLoss, statements).await.map(drop)
}

/// Returns the statements that replace the sessions' spans with a count of their entries.
pub(super) fn prune(feed: &str, spans: &Spans, sessions: &HashSet<SessionId>) -> Vec<Statement> {
    let members: Vec<_> = sessions
        .iter()
        .filter_map(|id| Some((id, spans.member(id)?)))
        .map(|(id, member)| json!([id, member.epoch, member.placed_entries, member.joined_at]))
        .collect();
    let members = json!(members).to_string();
    vec![
        sql!(
            "INSERT OR REPLACE INTO feed_pruned
             SELECT $1, value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each($2)",
            feed,
            &members
        ),
        sql!(
            "DELETE FROM feed_spans
             WHERE feed = $1 AND session IN (SELECT value ->> 0 FROM json_each($2))",
            feed,
            members
        ),
    ]
}

pub(super) async fn remove(db: &Db, feed: &str) -> Result<()> {
    db.commit(
        Durability::Crash,
        vec![sql!("DELETE FROM feeds WHERE feed = $1", feed)],
    )
    .await
    .map(drop)
}
