//! Which file a registered session has.

use std::collections::HashMap;

use parking_lot::Mutex;

use super::{HarnessSession, errors::cannot_read};
use crate::{
    error::{Code, Result},
    harness::{self, CLAUDE_CODE, CURSOR},
    roots::{Location, Opened, Refusal, Root, SessionId},
};

pub(super) struct RegisteredFiles {
    /// Never empty. The first is the one that a 404 names.
    roots: Vec<Root>,
    /// A second file with a known id never displaces the first while that exists.
    found: Mutex<HashMap<SessionId, Location>>,
}

impl RegisteredFiles {
    pub fn new(roots: Vec<Root>) -> Self {
        Self { roots, found: Mutex::default() }
    }

    pub fn open(&self, session: &HarnessSession) -> Result<(Location, Opened)> {
        let id = readable_id(session)?;
        let known = self.found.lock().get(&id).cloned();
        let derived = self.roots.iter().map(|root| root.derive(&id, &session.cwd));
        let scanned = self
            .roots
            .iter()
            .flat_map(|root| root.in_each_subfolder(&[format!("{id}.jsonl")]).unwrap_or_default());
        let expected = known.into_iter().chain(derived).map(|location| (location, true));
        let mut unreadable = None;
        for (location, is_expected) in expected.chain(scanned.map(|location| (location, false))) {
            match location.open() {
                Ok(opened) => {
                    self.found.lock().insert(id.clone(), location.clone());
                    return Ok((location, opened));
                }
                // Some other project's unreadable folder says nothing about this session.
                Err(Refusal::Unreadable(cause)) if is_expected => {
                    unreadable.get_or_insert(cannot_read(&location, &cause));
                }
                Err(_) => {}
            }
        }
        Err(unreadable.unwrap_or_else(|| {
            Code::NotFound.with(format!(
                "There is no transcript at {}, or under that name in another project folder; check \
                 the session's id, or wait for the harness to write it.",
                self.roots[0].derive(&id, &session.cwd).path().display()
            ))
        }))
    }

    /// The file found, else the path derived.
    pub fn path(&self, session: &HarnessSession) -> Option<String> {
        let id = readable_id(session).ok()?;
        let location = self
            .open(session)
            .map_or_else(|_| self.roots[0].derive(&id, &session.cwd), |(found, _)| found);
        Some(location.path().display().to_string())
    }
}

/// The stored id is checked again here, before the disk is touched.
fn readable_id(session: &HarnessSession) -> Result<SessionId> {
    match harness::runtime_named(&session.harness) {
        Some(CLAUDE_CODE) => session.harness_session_id.parse(),
        Some(CURSOR) => Err(Code::NotFound
            .with("Cursor keeps its chats in an undocumented store, which loggia does not read.")),
        _ => Err(Code::NotFound.with(format!(
            "This version of loggia does not read {}'s transcripts.",
            session.harness
        ))),
    }
}
