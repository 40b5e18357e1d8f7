//! Events in the database.

use super::{Actor, Event, REQUEST, Subject, chain::Link};
use crate::{
    store::db::{Db, Row, Statement, sql},
    support::{error::Result, time::Time},
};

const COLUMNS: &str = "chain, seq, mac, org, ts, event, actor, address, method, path, status, work_item, workspace, session, tool, token_id, count";
const BATCH: usize = 1000;

#[derive(Default)]
pub(crate) struct Filter {
    pub org: String,
    pub visibility: Visibility,
    pub event: Option<String>,
    pub work_item: Option<String>,
    pub workspace: Option<String>,
    pub actor: Option<String>,
    pub from: Option<Time>,
    pub until: Option<Time>,
    pub below_id: Option<i64>,
    pub limit: u64,
}

/// Which of an org's events a caller may see.
#[derive(Clone, Copy, Default)]
pub(crate) enum Visibility {
    All,
    #[default]
    Sessions,
    SessionsAndLocal,
}

pub(super) fn insert<'a>(events: impl Iterator<Item = (Link, &'a Event)>) -> Statement {
    events.fold(
        Statement::insert_rows("events", COLUMNS),
        |statement, (link, event)| {
            statement
                .bind(link.chain)
                .bind(link.seq)
                .bind(link.mac)
                .bind(&event.actor.org)
                .bind(event.ts)
                .bind(&event.event)
                .bind(&event.actor.name)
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
        },
    )
}

pub(super) async fn newest_first(db: &Db, filter: Filter) -> Result<Vec<Event>> {
    // Saying that requests are left out is what lets the partial index serve.
    const SESSIONS: &str = "event <> 'api.request' AND event LIKE 'session.%'";
    let mut text = "SELECT * FROM events WHERE org = $1".to_owned();
    text += &match filter.visibility {
        Visibility::All => String::new(),
        Visibility::Sessions => format!(" AND {SESSIONS}"),
        Visibility::SessionsAndLocal => format!(" AND (actor = '{}' OR {SESSIONS})", Actor::LOCAL),
    };
    if filter.event.as_ref().is_some_and(|event| event != REQUEST) {
        text += " AND event <> 'api.request'";
    }
    let texts = [
        ("event =", filter.event),
        ("work_item =", filter.work_item),
        ("workspace =", filter.workspace),
        ("actor =", filter.actor),
    ];
    let numbers = [
        ("ts >=", filter.from.map(|time| time.0)),
        ("ts <", filter.until.map(|time| time.0)),
        ("id <", filter.below_id),
    ];
    let given = texts
        .iter()
        .filter_map(|(test, value)| value.as_ref().and(Some(test)))
        .chain(
            numbers
                .iter()
                .filter_map(|(test, value)| value.and(Some(test))),
        );
    text.extend(
        given
            .zip(2..)
            .map(|(test, number)| format!(" AND {test} ${number}")),
    );
    text += &format!(" ORDER BY id DESC LIMIT {}", filter.limit);
    let statement = texts
        .into_iter()
        .filter_map(|(_, value)| value)
        .fold(Statement::assembled(text).bind(filter.org), Statement::bind);
    db.rows(
        numbers
            .into_iter()
            .filter_map(|(_, value)| value)
            .fold(statement, Statement::bind),
    )
    .await?
    .iter()
    .map(event)
    .collect()
}

/// The chains that have events or an anchor. It takes one step through the index for each.
pub(super) async fn chains(db: &Db) -> Result<Vec<String>> {
    let names = sql!(
        "WITH RECURSIVE found (chain) AS (
             SELECT min(chain) FROM events
             UNION ALL SELECT (SELECT min(chain) FROM events WHERE chain > found.chain) FROM found WHERE chain IS NOT NULL
         ) SELECT chain FROM found WHERE chain IS NOT NULL UNION SELECT chain FROM event_anchors ORDER BY chain"
    );
    db.rows(names)
        .await?
        .iter()
        .map(|row| row.get("chain"))
        .collect()
}

pub(super) async fn head(db: &Db, chain: &str) -> Result<Link> {
    match db
        .rows(sql!(
            "SELECT chain, seq, mac FROM events WHERE chain = $1 ORDER BY seq DESC LIMIT 1",
            chain
        ))
        .await?
        .first()
    {
        Some(row) => link(row),
        None => Ok(anchor(db, chain)
            .await?
            .map_or(Link::start(chain), |(link, _)| link)),
    }
}

/// The last event that was pruned, and its seal.
pub(super) async fn anchor(db: &Db, chain: &str) -> Result<Option<(Link, String)>> {
    let rows = db
        .rows(sql!("SELECT * FROM event_anchors WHERE chain = $1", chain))
        .await?;
    rows.first()
        .map(|row| Ok((link(row)?, row.get("seal")?)))
        .transpose()
}

/// A batch of a chain's events, in order.
pub(super) async fn after(db: &Db, chain: &str, seq: i64) -> Result<Vec<(Link, Event)>> {
    let rows = db
        .rows(sql!(
            "SELECT * FROM events WHERE chain = $1 AND seq > $2 ORDER BY seq LIMIT $3",
            chain,
            seq,
            BATCH as i64
        ))
        .await?;
    rows.iter()
        .map(|row| Ok((link(row)?, event(row)?)))
        .collect()
}

pub(super) fn prune_to(last: &Link, seal: String) -> Vec<Statement> {
    vec![
        sql!(
            "INSERT INTO event_anchors (chain, seq, mac, seal) VALUES ($1, $2, $3, $4)
             ON CONFLICT (chain) DO UPDATE SET seq = $2, mac = $3, seal = $4 WHERE event_anchors.seq < $2",
            &last.chain, last.seq, &last.mac, seal,
        ),
        sql!("DELETE FROM events WHERE chain = $1 AND seq <= $2", &last.chain, last.seq),
    ]
}

fn link(row: &Row) -> Result<Link> {
    Ok(Link {
        chain: row.get("chain")?,
        seq: row.get("seq")?,
        mac: row.get("mac")?,
    })
}

fn event(row: &Row) -> Result<Event> {
    Ok(Event {
        id: row.get("id")?,
        ts: row.time("ts")?.unwrap_or_default(),
        event: row.get("event")?,
        method: row.get("method")?,
        path: row.get("path")?,
        status: row.get("status")?,
        actor: Actor {
            org: row.get("org")?,
            name: row.get("actor")?,
            address: row.get("address")?,
        },
        subject: Subject {
            work_item: row.get("work_item")?,
            workspace: row.get("workspace")?,
            session: row.get("session")?,
            tool: row.get("tool")?,
            token_id: row.get("token_id")?,
        },
        count: row.get("count")?,
    })
}
