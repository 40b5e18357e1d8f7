//! Loads and saves what a node remembers of sessions' processes.

use crate::{
    ingest::roots::SessionId,
    store::db::{Db, Row, Statement, sql},
    support::{error::Result, platform::ProcessIdentity, time::Time},
};

#[derive(Clone, Default, PartialEq)]
pub(super) struct Remembered {
    /// The process that was last seen running the session.
    pub process: Option<WatchedProcess>,
    pub ended_at: Option<Time>,
    /// When a person closed the session. Unlike `ended_at`, a running process does not undo this.
    pub closed_at: Option<Time>,
}

#[derive(Clone, PartialEq)]
pub(super) struct WatchedProcess {
    pub identity: ProcessIdentity,
    pub tmux_pane: Option<String>,
}

pub(super) async fn load(db: &Db) -> Result<Vec<(SessionId, Remembered)>> {
    let rows = db.rows(sql!("SELECT * FROM session_processes")).await?;
    rows.iter().map(from_row).collect()
}

fn from_row(row: &Row) -> Result<(SessionId, Remembered)> {
    let pid = row
        .get::<Option<i64>>("pid")?
        .and_then(|pid| pid.try_into().ok());
    let tmux_pane = row.get("tmux_pane")?;
    let process = pid
        .zip(row.get("start")?)
        .map(|(pid, start)| WatchedProcess {
            identity: ProcessIdentity { pid, start },
            tmux_pane,
        });
    let remembered = Remembered {
        process,
        ended_at: row.time("ended_at")?,
        closed_at: row.time("closed_at")?,
    };
    Ok((row.get::<String>("session")?.parse()?, remembered))
}

/// Returns the statement that stores all but `closed_at`, or deletes the row of a session that is
/// no longer remembered.
pub(super) fn save(session: &SessionId, remembered: Option<&Remembered>) -> Statement {
    let Some(Remembered {
        process, ended_at, ..
    }) = remembered
    else {
        return sql!(
            "DELETE FROM session_processes WHERE session = $1",
            session.as_str()
        );
    };
    let process = process.as_ref();
    sql!(
        "INSERT INTO session_processes (session, pid, start, tmux_pane, ended_at)
         VALUES ($1, $2, $3, $4, $5)
         ON CONFLICT (session) DO UPDATE SET pid = $2, start = $3, tmux_pane = $4, ended_at = $5",
        session.as_str(),
        process.map(|process| i64::from(process.identity.pid)),
        process.map(|process| &process.identity.start),
        process.and_then(|process| process.tmux_pane.as_ref()),
        *ended_at,
    )
}

pub(super) fn close(session: &SessionId, time: Time) -> Statement {
    sql!(
        "INSERT INTO session_processes (session, closed_at) VALUES ($1, $2)
         ON CONFLICT (session) DO UPDATE SET closed_at = $2",
        session.as_str(),
        time,
    )
}
