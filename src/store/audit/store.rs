//! Reads and writes the rows of the audit chains.

use super::{Actor, Event, Link, Subject};
use crate::{
    store::db::{Db, Row, Statement, sql},
    support::error::Result,
};

const COLUMNS: &str = "chain, seq, mac, org, ts, event, actor, address, method, path, status, \
    work_item, workspace, session, tool, token_id, count, actor_name, sessions, decision";
const EVENTS_PER_READ: i64 = 1000;

/// A stored event and its position in its chain.
pub(super) struct LinkedEvent {
    pub link: Link,
    pub event: Event,
}

/// What remains of the events that were pruned from the start of a chain.
pub(super) struct Anchor {
    pub last_pruned: Link,
    /// This proves that the holder of the key did the pruning.
    pub seal: String,
}

pub(super) fn insert<'a>(events: impl Iterator<Item = (Link, &'a Event)>) -> Statement {
    let mut statement = Statement::insert_rows("events", COLUMNS);
    for (link, event) in events {
        statement = statement
            .bind(link.chain)
            .bind(link.seq)
            .bind(link.mac)
            .bind(&event.actor.org)
            .bind(event.ts)
            .bind(&event.event)
            .bind(&event.actor.id)
            .bind(event.actor.address.as_ref())
            .bind(event.method.as_ref())
            .bind(event.path.as_ref())
            .bind(event.status)
            .bind(event.subject.work_item.as_ref())
            .bind(event.subject.workspace.as_ref())
            .bind(event.subject.session.as_ref())
            .bind(event.subject.tool.as_ref())
            .bind(event.subject.token_id.as_ref())
            .bind(event.count)
            .bind(event.actor.name.as_ref())
            .bind(event.subject.sessions_json())
            .bind(event.subject.decision.as_ref());
    }
    statement
}

/// Returns a statement that lets the `session` filter find the chain's events after number `seq`
/// by their `sessions`.
pub(super) fn index_sessions(db: &Db, chain: &str, seq: i64) -> Statement {
    let items = db.json_array_items("sessions");
    let insert = format!(
        "INSERT INTO event_sessions (event_id, org, session)
         SELECT events.id, org, item.value FROM events, {items} WHERE chain = $1 AND seq > $2"
    );
    Statement::assembled(insert).bind(chain).bind(seq)
}

/// Returns the id of an event, of those numbered `first` to `last`, that the `session` filter would
/// miss because a row of `event_sessions` is gone.
pub(super) async fn find_unindexed(db: &Db, first: &Link, last: &Link) -> Result<Option<i64>> {
    let items = db.json_array_items("sessions");
    let select = format!(
        "SELECT events.id FROM events, {items} WHERE chain = $1 AND seq BETWEEN $2 AND $3
         AND NOT EXISTS (
             SELECT 1 FROM event_sessions AS listed
             WHERE event_id = events.id AND listed.session = item.value AND listed.org = events.org
         ) LIMIT 1"
    );
    let select = Statement::assembled(select)
        .bind(&first.chain)
        .bind(first.seq)
        .bind(last.seq);
    let row = db.optional_row(select).await?;
    row.map(|row| row.get("id")).transpose()
}

/// Returns the names of the chains that have events or an anchor. The recursive query makes one
/// index lookup for each chain, where `DISTINCT` would scan every event.
pub(super) async fn chain_names(db: &Db) -> Result<Vec<String>> {
    let select = sql!(
        "WITH RECURSIVE found (chain) AS (
             SELECT min(chain) FROM events
             UNION ALL
             SELECT (SELECT min(chain) FROM events WHERE chain > found.chain)
             FROM found WHERE chain IS NOT NULL
         )
         SELECT chain FROM found WHERE chain IS NOT NULL
         UNION SELECT chain FROM event_anchors ORDER BY chain"
    );
    let rows = db.rows(select).await?;
    rows.iter().map(|row| row.get("chain")).collect()
}

/// Returns a statement that selects the link which the chain's next event must follow.
pub(super) fn select_head(chain: &str) -> Statement {
    sql!(
        "SELECT * FROM (
             SELECT chain, seq, mac FROM events WHERE chain = $1 ORDER BY seq DESC LIMIT 1
         ) AS last
         UNION ALL SELECT chain, seq, mac FROM event_anchors WHERE chain = $1
         ORDER BY seq DESC LIMIT 1",
        chain
    )
}

/// Reads the result of [`select_head`].
pub(super) fn head_from_rows(chain: &str, rows: &[Row]) -> Result<Link> {
    rows.first()
        .map_or_else(|| Ok(Link::start(chain)), link_from_row)
}

pub(super) async fn anchor(db: &Db, chain: &str) -> Result<Option<Anchor>> {
    let select = sql!("SELECT * FROM event_anchors WHERE chain = $1", chain);
    let Some(row) = db.optional_row(select).await? else {
        return Ok(None);
    };
    Ok(Some(Anchor {
        last_pruned: link_from_row(&row)?,
        seal: row.get("seal")?,
    }))
}

/// Returns the next batch of a chain's events after number `seq`, in order.
pub(super) async fn events_after(db: &Db, chain: &str, seq: i64) -> Result<Vec<LinkedEvent>> {
    let select = sql!(
        "SELECT * FROM events WHERE chain = $1 AND seq > $2 ORDER BY seq LIMIT $3",
        chain,
        seq,
        EVENTS_PER_READ
    );
    let rows = db.rows(select).await?;
    rows.iter()
        .map(|row| {
            Ok(LinkedEvent {
                link: link_from_row(row)?,
                event: event_from_row(row)?,
            })
        })
        .collect()
}

/// Returns statements that delete the events up to and including `last`, and move the anchor there.
pub(super) fn prune_through(last: &Link, seal: String) -> Vec<Statement> {
    vec![
        sql!(
            "INSERT INTO event_anchors (chain, seq, mac, seal) VALUES ($1, $2, $3, $4)
             ON CONFLICT (chain) DO UPDATE SET seq = $2, mac = $3, seal = $4
             WHERE event_anchors.seq < $2",
            &last.chain,
            last.seq,
            &last.mac,
            seal,
        ),
        sql!(
            "DELETE FROM events WHERE chain = $1 AND seq <= $2",
            &last.chain,
            last.seq
        ),
    ]
}

fn link_from_row(row: &Row) -> Result<Link> {
    Ok(Link {
        chain: row.get("chain")?,
        seq: row.get("seq")?,
        mac: row.get("mac")?,
    })
}

pub(super) fn event_from_row(row: &Row) -> Result<Event> {
    Ok(Event {
        id: row.get("id")?,
        ts: row.time("ts")?.unwrap_or_default(),
        event: row.get("event")?,
        method: row.get("method")?,
        path: row.get("path")?,
        status: row.get("status")?,
        actor: Actor {
            org: row.get("org")?,
            id: row.get("actor")?,
            name: row.get("actor_name")?,
            address: row.get("address")?,
        },
        subject: Subject {
            work_item: row.get("work_item")?,
            workspace: row.get("workspace")?,
            session: row.get("session")?,
            // Text that is not a list has been tampered with, and an empty list fails verification.
            sessions: row
                .get::<Option<String>>("sessions")?
                .map(|json| serde_json::from_str(&json).unwrap_or_default()),
            tool: row.get("tool")?,
            token_id: row.get("token_id")?,
            decision: row.get("decision")?,
        },
        count: row.get("count")?,
    })
}
