//! Finds the transcript file of a registered session.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use super::{error::RegistrationError, record::HarnessSession};
use crate::{
    ingest::{
        harness::{self, Harness},
        roots::{Location, OpenError, Root, SessionId},
        source::{FileError, Records, TranscriptFiles},
    },
    node::catalog::Catalog,
    support::error::Result,
};

pub(in crate::node) struct RegisteredFiles {
    catalog: Arc<Catalog>,
    /// The file that was last opened for each session. It is tried first, so that a different
    /// conversation with the same id never displaces it while it exists.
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
        let (harness, id) = parse_session(session)?;
        let expected = self.expected_locations(harness, &id, &session.cwd);
        if expected.is_empty() {
            self.open_from_catalog(harness, id)
        } else {
            self.open_expected(harness, id, expected)
        }
    }

    /// Opens the transcript of a harness whose paths cannot be predicted.
    fn open_from_catalog(
        &self,
        harness: &dyn Harness,
        id: SessionId,
    ) -> Result<(Location, Records)> {
        if let Some(opened) = self.catalog.open_by_id(&id, harness)? {
            return Ok(opened);
        }
        let roots = self
            .roots(harness)
            .map(|root| root.path().display().to_string())
            .collect();
        Err(RegistrationError::NotUnderRoots { id, roots }.into())
    }

    /// Tries the file that was found last time, then the `expected` locations, and then the same
    /// file name in every other project folder. `expected` must not be empty.
    fn open_expected(
        &self,
        harness: &dyn Harness,
        id: SessionId,
        expected: Vec<Location>,
    ) -> Result<(Location, Records)> {
        let first_expected = expected[0].clone();
        let last_found = self.found.lock().get(&id).cloned();
        let known = self
            .catalog
            .get(id.as_str())
            .filter(|known| known.has_harness(harness));
        // A stub or a stale copy gives way to the file that has the whole conversation.
        let best_copy = |file: Location| match &known {
            Some(known) if known.is_stale_copy(&file) => known.location(),
            _ => file,
        };
        let mut first_error = None;
        for location in last_found.into_iter().chain(expected).map(best_copy) {
            match self.open_and_remember(&id, &location) {
                Ok(records) => return Ok((location, records)),
                Err(OpenError::Unreadable(cause)) => {
                    first_error.get_or_insert(FileError::unreadable(&location, cause));
                }
                Err(OpenError::Missing) => {}
            }
        }

        let pattern = format!("*/{}", first_expected.name());
        for root in self.roots(harness) {
            let matches = root.glob(&pattern).unwrap_or_else(|cause| {
                first_error.get_or_insert(FileError::SearchFailed(cause));
                Vec::new()
            });
            for location in matches.into_iter().map(best_copy) {
                match self
                    .open_and_remember(&id, &location)
                    .map_err(OpenError::into_temporary)
                {
                    Ok(records) => return Ok((location, records)),
                    Err(Some(cause)) => {
                        _ = first_error.get_or_insert(FileError::SearchFailed(cause))
                    }
                    // Another project's folder that is not permitted says nothing of this session.
                    Err(None) => {}
                }
            }
        }

        if let Some(error) = first_error {
            return Err(error.into());
        }
        let path = first_expected.path().display().to_string();
        Err(RegistrationError::NotAtExpectedPath { path }.into())
    }

    fn open_and_remember(&self, id: &SessionId, location: &Location) -> Result<Records, OpenError> {
        let records = TranscriptFiles::from(location.clone()).open(id, &self.catalog.converted)?;
        self.found.lock().insert(id.clone(), location.clone());
        Ok(records)
    }

    /// Returns the path of the session's file, or else the path where that file is expected.
    pub fn path(&self, session: &HarnessSession) -> Option<String> {
        let (harness, id) = parse_session(session).ok()?;
        let expected = self.expected_locations(harness, &id, &session.cwd);
        let location = match expected.into_iter().next() {
            Some(expected) => self.open(session).map_or(expected, |(found, _)| found),
            None => self
                .catalog
                .get(id.as_str())
                .filter(|transcript| transcript.has_harness(harness))?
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

    /// Returns where the harness would write the session under each of its roots. The list is empty
    /// if the harness's paths cannot be predicted.
    fn expected_locations(
        &self,
        harness: &dyn Harness,
        id: &SessionId,
        cwd: &str,
    ) -> Vec<Location> {
        let Some(paths) = harness.features().predictable_paths else {
            return Vec::new();
        };
        self.roots(harness)
            .filter_map(|root| paths.expected_path(root, id, cwd))
            .collect()
    }
}

/// Returns the session's harness and id. The stored id is validated again here, because it is about
/// to become part of a path.
fn parse_session(session: &HarnessSession) -> Result<(&'static dyn Harness, SessionId)> {
    let harness = harness::canonical_runtime(&session.harness)
        .and_then(harness::for_runtime)
        .ok_or(RegistrationError::UnsupportedHarness)?;
    Ok((harness, session.harness_session_id.parse()?))
}
