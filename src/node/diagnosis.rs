//! What was found under each root, in a form that holds no transcript text.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::catalog::Catalog;
use crate::{
    ingest::roots::{OpenError, Root},
    support::error::Result,
};

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct Diagnosis {
    /// loggia's.
    pub version: String,
    pub roots: Vec<RootReport>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct RootReport {
    pub runtime: String,
    pub path: String,
    pub watching: Watching,
    pub transcripts: u64,
    /// Files and folders that cannot be read.
    pub unreadable: u64,
    /// By the harness's version, as each transcript last recorded it.
    pub versions: BTreeMap<String, VersionReport>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Watching {
    Missing,
    Unreadable,
    Polled,
    /// Some of its folders are polled.
    PartlyWatched,
    Watched,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct VersionReport {
    pub transcripts: u64,
    /// Lines.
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
            .map(|root| report(&catalog, root))
            .collect()
    };
    Ok(Diagnosis {
        version: env!("CARGO_PKG_VERSION").into(),
        roots: tokio::task::spawn_blocking(reports).await?,
    })
}

fn report(catalog: &Catalog, root: &Root) -> RootReport {
    let is_watched = |folder| catalog.watched.lock().contains::<std::path::Path>(folder);
    let watching = match root.top().children() {
        Err(OpenError::Missing) => Watching::Missing,
        Err(OpenError::Unreadable(_)) => Watching::Unreadable,
        Ok(_) if is_watched(root.path()) => Watching::Watched,
        Ok(_) => Watching::Polled,
    };
    let path = root.path().display().to_string();
    let mut report = RootReport {
        runtime: root.runtime().into(),
        path,
        watching,
        transcripts: 0,
        unreadable: catalog
            .unreadable_places()
            .iter()
            .filter(|place| place.root() == root)
            .count() as u64,
        versions: BTreeMap::new(),
    };
    for transcript in catalog.all() {
        let location = transcript.location();
        if location.root() != root {
            continue;
        }
        report.transcripts += 1;
        let folder = location.path().parent().unwrap_or(root.path());
        if watching == Watching::Watched && !catalog.watched.lock().contains(folder) {
            report.watching = Watching::PartlyWatched;
        }
        let Some(snapshot) = transcript.snapshot().filter(|_| !location.is_unreadable()) else {
            report.unreadable += 1;
            continue;
        };
        let facts = &snapshot.header.facts;
        let version = report
            .versions
            .entry(as_name(facts.version.as_deref().unwrap_or("unrecorded")))
            .or_default();
        version.transcripts += 1;
        version.damaged += facts.damaged;
        facts
            .unknown
            .iter()
            .for_each(|(name, count)| *version.unknown.entry(as_name(name)).or_default() += count);
    }
    report
}

/// A type or a version comes from a record, so one that could be prose is not repeated.
fn as_name(text: &str) -> String {
    let is_name = text.len() <= 64
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"._-/+".contains(&byte));
    if is_name { text } else { "(other)" }.into()
}
