//! Which file a registered session has.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use super::HarnessSession;
use crate::{
    ingest::{
        harness::{
            Harness, {self},
        },
        roots::{Location, OpenError, Root, SessionId},
        source::{FileError, Records, TranscriptFiles},
    },
    node::catalog::Catalog,
    support::error::{Code, Result},
};

pub(in crate::node) struct RegisteredFiles {
    catalog: Arc<Catalog>,
    /// A second file with a known id never displaces the first while that exists.
    found: Mutex<HashMap<SessionId, Location>>,
}

impl RegisteredFiles {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self {
            catalog,
            found: Mutex::default(),
        }
    }

    pub fn open(&self, session: &HarnessSession) -> Result<(Location, Records)> {
        let (harness, id) = readable(session)?;
        let derived = self.derived(harness, &id, &session.cwd);
        let Some(first) = derived.first().cloned() else {
            let roots: Vec<_> = self
                .roots(harness)
                .map(|root| root.path().display().to_string())
                .collect();
            let missing = || not_there(&format!("of session {id} under {}", roots.join(" or ")));
            return self.catalog.open_by_id(&id, harness)?.ok_or_else(missing);
        };
        let known = self.found.lock().get(&id).cloned();
        let scanned = self
            .roots(harness)
            .flat_map(|root| root.matching(&format!("*/{}", first.name())));
        let expected = known
            .into_iter()
            .chain(derived)
            .map(|location| (location, true));
        let mut unreadable = None;
        for (location, is_expected) in expected.chain(scanned.map(|location| (location, false))) {
            match TranscriptFiles::from(location.clone()).open(&id, &self.catalog.converted) {
                Ok(opened) => {
                    self.found.lock().insert(id.clone(), location.clone());
                    return Ok((location, opened));
                }
                // Some other project's unreadable folder says nothing about this session.
                Err(OpenError::Unreadable(cause)) if is_expected => {
                    unreadable.get_or_insert(FileError::unreadable(&location, cause).into());
                }
                Err(_) => {}
            }
        }
        let place = format!(
            "at {}, or under that name in another project folder",
            first.path().display()
        );
        Err(unreadable.unwrap_or_else(|| not_there(&place)))
    }

    /// The file found, else the path derived.
    pub fn path(&self, session: &HarnessSession) -> Option<String> {
        let (harness, id) = readable(session).ok()?;
        let location = match self.derived(harness, &id, &session.cwd).into_iter().next() {
            Some(derived) => self.open(session).map_or(derived, |(found, _)| found),
            None => self
                .catalog
                .get(id.as_str())
                .filter(|known| known.is_of(harness))?
                .location(),
        };
        Some(location.path().display().to_string())
    }

    fn roots(&self, harness: &dyn Harness) -> impl Iterator<Item = &Root> {
        let runtime = harness.layout().runtime;
        self.catalog
            .roots
            .iter()
            .filter(move |root| root.runtime() == runtime)
    }

    fn derived(&self, harness: &dyn Harness, id: &SessionId, cwd: &str) -> Vec<Location> {
        self.roots(harness)
            .filter_map(|root| {
                Some(
                    harness
                        .features()
                        .predictable_paths?
                        .expected_path(root, id, cwd),
                )
            })
            .collect()
    }
}

fn not_there(place: &str) -> crate::support::error::Error {
    Code::NotFound.with(format!("There is no transcript {place}; check the session's id, or wait for the harness to write it."))
}

/// The stored id is checked again here, before the disk is touched.
fn readable(session: &HarnessSession) -> Result<(&'static dyn Harness, SessionId)> {
    let harness = harness::canonical_runtime(&session.harness).and_then(harness::for_runtime);
    let refusal = || {
        Code::NotFound
            .with("Cursor keeps its chats in an undocumented store, which loggia does not read.")
    };
    Ok((
        harness.ok_or_else(refusal)?,
        session.harness_session_id.parse()?,
    ))
}
