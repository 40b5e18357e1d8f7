//! Reports what was found under each root, without including any transcript text.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::catalog::{Catalog, IndexSnapshot};
use crate::{
    ingest::roots::{OpenError, Root},
    support::error::Result,
};

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct Diagnosis {
    /// The version of loggia.
    pub version: String,
    pub roots: Vec<RootReport>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct RootReport {
    pub runtime: String,
    pub path: String,
    pub watching: Watching,
    pub transcripts: u64,
    /// The number of files and folders that cannot be read.
    pub unreadable: u64,
    /// Totals for each version of the harness. A transcript counts under the last version that it
    /// recorded.
    pub versions: BTreeMap<String, VersionReport>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Watching {
    Missing,
    Unreadable,
    Polled,
    /// Some of the root's folders send filesystem events, and the others are polled.
    PartlyWatched,
    Watched,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct VersionReport {
    pub transcripts: u64,
    /// The number of damaged lines.
    pub damaged: u64,
    /// A count for each type of record that was not understood.
    pub unknown: BTreeMap<String, u64>,
}

pub(super) async fn diagnose(catalog: Arc<Catalog>) -> Result<Diagnosis> {
    catalog.wait_for_first_pass().await;
    let reports = move || {
        catalog
            .roots
            .iter()
            .map(|root| report_root(&catalog, root))
            .collect()
    };
    Ok(Diagnosis {
        version: env!("CARGO_PKG_VERSION").into(),
        roots: tokio::task::spawn_blocking(reports).await?,
    })
}

fn report_root(catalog: &Catalog, root: &Root) -> RootReport {
    let is_watched = |folder: &Path| catalog.watched.lock().contains(folder);
    let watching = match root.root_location().children() {
        Err(OpenError::Missing) => Watching::Missing,
        Err(OpenError::Unreadable(_)) => Watching::Unreadable,
        Ok(_) if is_watched(root.path()) => Watching::Watched,
        Ok(_) => Watching::Polled,
    };
    let unreadable = catalog
        .unreadable_locations()
        .iter()
        .filter(|location| location.root() == root)
        .count();
    let mut report = RootReport {
        runtime: root.runtime().into(),
        path: root.path().display().to_string(),
        watching,
        transcripts: 0,
        unreadable: unreadable as u64,
        versions: BTreeMap::new(),
    };
    for transcript in catalog.all() {
        let location = transcript.location();
        if location.root() != root {
            continue;
        }
        report.transcripts += 1;
        let folder = location.path().parent().unwrap_or(root.path());
        if watching == Watching::Watched && !is_watched(folder) {
            report.watching = Watching::PartlyWatched;
        }
        match transcript.snapshot() {
            Some(snapshot) if !location.is_unreadable() => count_by_version(&mut report, &snapshot),
            _ => report.unreadable += 1,
        }
    }
    report
}

/// Adds a transcript to the totals of the harness version that wrote it.
fn count_by_version(report: &mut RootReport, snapshot: &IndexSnapshot) {
    let facts = &snapshot.header.facts;
    let version = sanitize_name(facts.version.as_deref().unwrap_or("unrecorded"));
    let totals = report.versions.entry(version).or_default();
    totals.transcripts += 1;
    totals.damaged += facts.damaged;
    for (record_type, count) in &facts.unknown {
        *totals
            .unknown
            .entry(sanitize_name(record_type))
            .or_default() += count;
    }
}

/// Returns `text` if it looks like an identifier, and a placeholder otherwise. Versions and record
/// types are read from transcripts, so one that looks like prose could be private text.
fn sanitize_name(text: &str) -> String {
    const MAX_NAME_BYTES: usize = 64;
    let is_name = text.len() <= MAX_NAME_BYTES
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-/+".contains(&byte));
    if is_name { text } else { "(other)" }.into()
}
