//! Feeds in the database.

use super::spans::{Baseline, Spans};
use crate::{
    ingest::roots::SessionId,
    node::catalog::Span,
    store::db::{Db, Durability, Statement, sql},
    support::error::Result,
};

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

pub(super) async fn create(db: &Db, feed: &str, spans: &Spans) -> Result<()> {
    let mut statements = vec![sql!(
        "INSERT INTO feeds (feed, epoch) VALUES ($1, $2)",
        feed,
        &spans.epoch
    )];
    for baselines in spans.baselines.iter().collect::<Vec<_>>().chunks(1000) {
        let insert =
            Statement::insert_rows("feed_baselines", "feed, session, entries, bytes, updated");
        statements.push(
            baselines
                .iter()
                .fold(insert, |insert, (session, baseline)| {
                    insert
                        .bind(feed)
                        .bind(session.as_str())
                        .bind(baseline.entries)
                        .bind(baseline.bytes)
                        .bind(baseline.updated)
                }),
        );
    }
    db.commit(Durability::PowerLoss, statements).await.map(drop)
}

/// Stores spans in place of any from the first one's position on.
pub(super) async fn save(db: &Db, feed: &str, spans: &[(SessionId, Span)]) -> Result<()> {
    let Some((_, first)) = spans.first() else {
        return Ok(());
    };
    let mut statements = vec![sql!(
        "DELETE FROM feed_spans WHERE feed = $1 AND position >= $2",
        feed,
        first.positions.start
    )];
    statements.extend(spans.iter().map(|(session, Span { epoch, positions, first })| {
        sql!(
            "INSERT INTO feed_spans (feed, position, session, epoch, first, entries) VALUES ($1, $2, $3, $4, $5, $6)",
            feed, positions.start, session.as_str(), &**epoch, *first, positions.end - positions.start,
        )
    }));
    db.commit(Durability::PowerLoss, statements).await.map(drop)
}

pub(super) async fn remove(db: &Db, feed: &str) -> Result<()> {
    db.commit(
        Durability::Crash,
        vec![sql!("DELETE FROM feeds WHERE feed = $1", feed)],
    )
    .await
    .map(drop)
}
