//! Finds the audit events that match a caller's filter.
//!
//! Every query walks one index backwards from the newest id, so its cost depends on the size of the
//! answer and not of the log. A filter on time is first turned into a range of ids.

use std::{cmp::Reverse, ops::RangeInclusive};

use super::{Actor, Event, REQUEST, store::event_from_row};
use crate::{
    store::db::{Db, Parameter, Statement, sql},
    support::{error::Result, time::Time},
};

/// The database uses a partial index of changes only if a query repeats its condition.
const NOT_A_REQUEST: &str = "event <> 'api.request'";
const HOUR_MS: i64 = 3_600_000;

/// Selects events of one org. A field that is `None` matches every event.
#[derive(Default)]
pub(crate) struct Filter {
    pub org: String,
    pub visibility: Visibility,
    pub event: Option<String>,
    pub work_item: Option<String>,
    pub workspace: Option<String>,
    pub actor: Option<String>,
    /// No index has this field or the next, so their cost depends on how many events they skip.
    pub actor_name: Option<String>,
    /// Leaves out this actor's requests, but not the changes that it made.
    pub except_requests_by: Option<String>,
    /// Matches an event that has this transcript in `session` or in `sessions`.
    pub session: Option<String>,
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

/// An index that lists, in the order of their ids, the events with one value in a column.
#[derive(Clone, Copy)]
enum Lookup<'a> {
    Events {
        index: &'static str,
        column: &'static str,
        value: &'a str,
    },
    /// The events that have this id in `sessions`.
    Listed(&'a str),
}

pub(super) async fn newest_first(db: &Db, filter: &Filter) -> Result<Vec<Event>> {
    let Some(ids) = id_range(db, filter).await? else {
        return Ok(Vec::new());
    };
    let mut events = Vec::new();
    for lookup in lookups(filter) {
        for row in db
            .interruptible_rows(select(db, filter, lookup, &ids))
            .await?
        {
            events.push(event_from_row(&row)?);
        }
    }
    events.sort_unstable_by_key(|event| Reverse(event.id));
    events.dedup_by_key(|event| event.id);
    events.truncate(filter.limit as usize);
    Ok(events)
}

/// Returns a range of ids that holds every matching event, or `None` if there is no such event.
async fn id_range(db: &Db, filter: &Filter) -> Result<Option<RangeInclusive<i64>>> {
    let newest = filter.below_id.map_or(i64::MAX, |id| id - 1);
    if filter.from.is_none() && filter.until.is_none() {
        return Ok(Some(0..=newest));
    }
    // Ids are only roughly in the order of time, so the lowest and highest of each hour are found.
    let select = sql!(
        "WITH RECURSIVE hours (hour) AS (
             SELECT (SELECT ts / 3600000 FROM events WHERE ts / 3600000 >= $1 ORDER BY ts / 3600000 LIMIT 1)
             UNION ALL
             SELECT (SELECT ts / 3600000 FROM events WHERE ts / 3600000 > hour ORDER BY ts / 3600000 LIMIT 1)
             FROM hours WHERE hour < $2
         )
         SELECT
             min((SELECT id FROM events WHERE ts / 3600000 >= hour ORDER BY ts / 3600000, id LIMIT 1)) AS first,
             max((SELECT id FROM events WHERE ts / 3600000 <= hour ORDER BY ts / 3600000 DESC, id DESC LIMIT 1)) AS last
         FROM hours WHERE hour <= $2",
        filter.from.map_or(i64::MIN, |from| from.0 / HOUR_MS),
        filter.until.map_or(i64::MAX, |until| until.0 / HOUR_MS),
    );
    let row = db.rows(select).await?.remove(0);
    let bounds = row
        .get::<Option<i64>>("first")?
        .zip(row.get::<Option<i64>>("last")?);
    Ok(bounds.map(|(first, last)| first..=last.min(newest)))
}

/// Chooses the lookups that together find every match, preferring the filters that match least.
fn lookups(filter: &Filter) -> Vec<Lookup<'_>> {
    let by = |index, column, value| Lookup::Events {
        index,
        column,
        value,
    };
    let changes = by("events_of_changes_by_org", "org", &filter.org);
    if let Some(session) = &filter.session {
        return vec![
            by("events_by_session", "session", session),
            Lookup::Listed(session),
        ];
    }
    if let Some(event) = filter.event.as_ref().filter(|event| *event != REQUEST) {
        return vec![by("events_of_changes", "event", event)];
    }
    vec![match filter {
        Filter {
            work_item: Some(item),
            ..
        } => by("events_by_work_item", "work_item", item),
        Filter {
            visibility: Visibility::Sessions,
            ..
        } => changes,
        Filter {
            visibility: Visibility::SessionsAndLocal,
            ..
        } => {
            return vec![changes, by("events_by_actor", "actor", Actor::LOCAL)];
        }
        Filter {
            actor: Some(actor), ..
        } => by("events_by_actor", "actor", actor),
        Filter {
            workspace: Some(id),
            ..
        } => by("events_by_workspace", "workspace", id),
        _ => by("events_by_org", "org", &filter.org),
    }]
}

/// Returns the statement for one lookup. `$1` is the org, `$2` is the value that is looked up, and
/// `$3` and `$4` are the range of ids.
fn select(db: &Db, filter: &Filter, lookup: Lookup, ids: &RangeInclusive<i64>) -> Statement {
    let (tables, column, id, value) = match lookup {
        Lookup::Events { column, value, .. } if db.is_postgres() => {
            ("events".into(), column, "id", value)
        }
        Lookup::Events {
            index,
            column,
            value,
        } => (format!("events INDEXED BY {index}"), column, "id", value),
        Lookup::Listed(session) => {
            let join = "event_sessions AS listed JOIN events ON id = event_id AND listed.org = $1";
            (join.into(), "listed.session", "event_id", session)
        }
    };
    let (range, order) = if db.is_postgres() {
        // With a plain equality, PostgreSQL may choose to walk the whole log in the order of ids.
        (
            format!("({column}, {id}) >= ($2, $3) AND ({column}, {id}) <= ($2, $4)"),
            format!("{column} DESC, {id} DESC"),
        )
    } else {
        (
            format!("{column} = $2 AND {id} BETWEEN $3 AND $4"),
            format!("{id} DESC"),
        )
    };
    let mut text = format!("SELECT events.* FROM {tables} WHERE {range} AND {column} IS NOT NULL");
    if column != "org" {
        text += " AND events.org = $1";
    }
    if matches!(lookup, Lookup::Events { index, .. } if index.starts_with("events_of_changes")) {
        text += &format!(" AND {NOT_A_REQUEST}");
    }
    text += &match filter.visibility {
        Visibility::All => String::new(),
        Visibility::Sessions => " AND event LIKE 'session.%'".into(),
        Visibility::SessionsAndLocal => {
            format!(
                " AND (actor = '{}' OR event LIKE 'session.%')",
                Actor::LOCAL
            )
        }
    };
    let mut parameters: Vec<Parameter> = vec![
        (&filter.org).into(),
        value.into(),
        (*ids.start()).into(),
        (*ids.end()).into(),
    ];
    let comparisons = [
        ("event", "=", filter.event.as_ref().map(Parameter::from)),
        (
            "work_item",
            "=",
            filter.work_item.as_ref().map(Parameter::from),
        ),
        (
            "workspace",
            "=",
            filter.workspace.as_ref().map(Parameter::from),
        ),
        ("actor", "=", filter.actor.as_ref().map(Parameter::from)),
        (
            "actor_name",
            "=",
            filter.actor_name.as_ref().map(Parameter::from),
        ),
        ("ts", ">=", filter.from.map(Parameter::from)),
        ("ts", "<", filter.until.map(Parameter::from)),
    ];
    for (compared, operator, value) in comparisons {
        if let Some(value) = value.filter(|_| compared != column) {
            parameters.push(value);
            text += &format!(" AND {compared} {operator} ${}", parameters.len());
        }
    }
    if let Some(actor) = &filter.except_requests_by {
        parameters.push(actor.into());
        text += &format!(" AND ({NOT_A_REQUEST} OR actor <> ${})", parameters.len());
    }
    text += &format!(" ORDER BY {order} LIMIT {}", filter.limit);
    parameters
        .into_iter()
        .fold(Statement::assembled(text), Statement::bind)
}
