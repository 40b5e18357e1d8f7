//! The cursor with which a caller continues a search.

use std::{cmp::Reverse, fmt, str::FromStr};

use crate::{
    model::error::InvalidCursor,
    support::{error::Error, time::Time},
};

/// A position among hits. Cursors sort in the order of the hits, newest first, and are written
/// `TIME~N~SESSION~WORKSPACE`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HitCursor {
    pub time: Reverse<Time>,
    pub n: Reverse<u64>,
    pub session: String,
    /// This breaks the tie when two workspaces hold the same transcript.
    workspace: String,
}

impl HitCursor {
    pub fn new(time: Time, n: u64, session: &str, workspace: Option<&str>) -> Self {
        Self {
            time: Reverse(time),
            n: Reverse(n),
            session: session.into(),
            workspace: workspace.unwrap_or_default().into(),
        }
    }
}

impl fmt::Display for HitCursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}~{}~{}~{}",
            self.time.0.0, self.n.0, self.session, self.workspace
        )
    }
}

impl FromStr for HitCursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let [time, n, session, workspace] = text.split('~').collect::<Vec<_>>()[..] else {
            return Err(InvalidCursor.into());
        };
        let time = time.parse().map_err(|_| InvalidCursor)?;
        let n: u32 = n.parse().map_err(|_| InvalidCursor)?;
        Ok(Self::new(Time(time), n.into(), session, Some(workspace)))
    }
}
