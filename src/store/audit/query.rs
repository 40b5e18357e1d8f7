//! Finds the audit events that match a caller's filter.

use super::{Actor, Event, REQUEST, store::event_from_row};
use crate::{
    store::db::{Db, Parameter, Statement},
    support::{error::Result, time::Time},
};

/// The database uses the partial index `events_of_changes` only if a query repeats its condition.
const NOT_A_REQUEST: &str = "event <> 'api.request'";

/// Selects events of one org. A field that is `None` matches every event.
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
    /// Only the `session.*` events are visible.
    #[default]
    Sessions,
    /// The `session.*` events are visible, and so is everything that the local caller did.
    SessionsAndLocal,
}

pub(super) async fn newest_first(db: &Db, filter: Filter) -> Result<Vec<Event>> {
    let rows = db.rows(select(filter)).await?;
    rows.iter().map(event_from_row).collect()
}

fn select(filter: Filter) -> Statement {
    let mut text = "SELECT * FROM events WHERE org = $1".to_owned();
    let mut parameters = vec![Parameter::from(filter.org)];
    let is_session_event = format!("{NOT_A_REQUEST} AND event LIKE 'session.%'");
    match filter.visibility {
        Visibility::All => {}
        Visibility::Sessions => text += &format!(" AND {is_session_event}"),
        Visibility::SessionsAndLocal => {
            text += &format!(" AND (actor = '{}' OR {is_session_event})", Actor::LOCAL);
        }
    }
    if filter.event.as_ref().is_some_and(|event| event != REQUEST) {
        text += &format!(" AND {NOT_A_REQUEST}");
    }
    let comparisons = [
        ("event =", filter.event.map(Parameter::from)),
        ("work_item =", filter.work_item.map(Parameter::from)),
        ("workspace =", filter.workspace.map(Parameter::from)),
        ("actor =", filter.actor.map(Parameter::from)),
        ("ts >=", filter.from.map(Parameter::from)),
        ("ts <", filter.until.map(Parameter::from)),
        ("id <", filter.below_id.map(Parameter::from)),
    ];
    for (comparison, value) in comparisons {
        if let Some(value) = value {
            parameters.push(value);
            text += &format!(" AND {comparison} ${}", parameters.len());
        }
    }
    text += &format!(" ORDER BY id DESC LIMIT {}", filter.limit);
    parameters
        .into_iter()
        .fold(Statement::assembled(text), Statement::bind)
}
