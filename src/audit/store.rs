//! Events in the database.

use super::{Actor, Event, REQUEST, Subject};
use crate::{
    db::{Db, Row, Statement},
    error::Result,
};

const COLUMNS: &str = "org, ts, event, actor, address, method, path, status, work_item, workspace, session, tool, token_id, count";

pub(crate) struct Filter {
    pub org: String,
    pub visibility: Visibility,
    pub event: Option<String>,
    pub work_item: Option<String>,
    pub limit: u64,
}

/// Which of an org's events a caller may see.
#[derive(Clone, Copy)]
pub(crate) enum Visibility {
    All,
    Sessions,
    SessionsAndLocal,
}

pub(super) fn insert(events: Vec<Event>) -> Statement {
    events.into_iter().fold(Statement::insert_rows("events", COLUMNS), |statement, event| {
        statement
            .bind(event.actor.org)
            .bind(event.ts)
            .bind(event.event)
            .bind(event.actor.name)
            .bind(event.actor.address)
            .bind(event.method)
            .bind(event.path)
            .bind(event.status)
            .bind(event.subject.work_item)
            .bind(event.subject.workspace)
            .bind(event.subject.session)
            .bind(event.subject.tool)
            .bind(event.subject.token_id)
            .bind(event.count)
    })
}

pub(super) async fn newest(db: &Db, filter: Filter) -> Result<Vec<Event>> {
    // Saying that requests are left out is what lets the partial index serve.
    const SESSIONS: &str = "event <> 'api.request' AND event LIKE 'session.%'";
    let mut text = format!("SELECT id, {COLUMNS} FROM events WHERE org = $1");
    text += &match filter.visibility {
        Visibility::All => String::new(),
        Visibility::Sessions => format!(" AND {SESSIONS}"),
        Visibility::SessionsAndLocal => format!(" AND (actor = '{}' OR {SESSIONS})", Actor::LOCAL),
    };
    if filter.event.as_ref().is_some_and(|event| event != REQUEST) {
        text += " AND event <> 'api.request'";
    }
    let mut values = vec![filter.org];
    for (column, value) in [("event", filter.event), ("work_item", filter.work_item)] {
        if let Some(value) = value {
            values.push(value);
            text += &format!(" AND {column} = ${}", values.len());
        }
    }
    text += &format!(" ORDER BY id DESC LIMIT ${}", values.len() + 1);
    let statement = values.into_iter().fold(Statement::assembled(text), Statement::bind);
    db.rows(statement.bind(filter.limit as i64)).await?.iter().rev().map(event).collect()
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
