//! The ways in which the database can fail.

use crate::support::error::{Code, Error, Failure};

#[derive(Debug, thiserror::Error)]
pub(crate) enum DbError {
    #[error(
        "The database is corrupt, so nothing is written to it; restore it from a backup, \
         or move it away to start afresh."
    )]
    Corrupt,
    #[error("The database failed (no connection to it); try again.")]
    NoConnection,
    #[error("This org has more requests than the database can keep up with; try again.")]
    Busy,
    #[error(
        "The database was stopped after working on this for {0:?}; ask for less, or add a filter."
    )]
    Interrupted(std::time::Duration),
    #[error("The database failed ({0}); try again.")]
    Statement(sqlx::Error),
}

impl Failure for DbError {
    fn code(&self) -> Code {
        Code::Unavailable
    }
}

/// Returns the error for a server that did not answer in time.
pub(super) fn timed_out() -> sqlx::Error {
    sqlx::Error::Io(std::io::ErrorKind::TimedOut.into())
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::PoolTimedOut => DbError::NoConnection.into(),
            other => DbError::Statement(other).into(),
        }
    }
}
