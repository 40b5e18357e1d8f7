//! What has gone wrong with a harness's database, for `loggia doctor` to report.

use std::collections::BTreeMap;

use crate::ingest::roots::{FileStat, SessionId};

#[derive(Default)]
pub(super) struct Health {
    /// Why the sessions could not be listed at the last try.
    pub listing_failure: Option<String>,
    /// Why each of these sessions could not be read at the last try.
    pub session_failures: BTreeMap<SessionId, String>,
    pub newer_schema: Option<String>,
    /// How many sessions have an id that loggia cannot use.
    pub unusable_ids: usize,
    pub was_replaced: bool,
    /// The file's stat when it was last listed.
    pub listed: Option<FileStat>,
}

impl Health {
    pub fn problems(&self) -> Vec<String> {
        let mut problems = Vec::new();
        if let Some(cause) = &self.listing_failure {
            problems.push(format!("cannot be read: {cause}"));
        } else if let Some(cause) = self.session_failures.values().next() {
            let count = self.session_failures.len();
            problems.push(format!("{count} of its sessions cannot be read: {cause}"));
        }
        if self.unusable_ids > 0 {
            problems.push(format!(
                "has sessions with no valid id, which are not served ({})",
                self.unusable_ids
            ));
        }
        if let Some(how) = &self.newer_schema {
            problems.push(format!(
                "has a newer schema ({how}), so something may be missing; upgrade loggia"
            ));
        }
        if self.was_replaced {
            problems.push("was replaced by another file, and read again".into());
        }
        problems
    }
}
