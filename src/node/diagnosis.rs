//! Reports what was found under each root, without including any transcript text.

use std::{
    collections::{BTreeMap, HashSet},
    io,
    path::Path,
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    activity::Daemons,
    catalog::{Catalog, IndexSnapshot, Transcript},
};
use crate::{
    ingest::{
        roots::{OpenError, Root},
        source::{FileError, database_at, is_database, is_unreadable, transcripts_in},
    },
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
    /// True if the root exists but is not a folder.
    #[serde(rename = "notAFolder", default)]
    pub not_a_folder: bool,
    /// The number of files that are not served because another file with the same id is.
    #[serde(rename = "passedOver", default)]
    pub passed_over: u64,
    /// The number of links that are not followed, such as those that lead out of the root.
    #[serde(rename = "refusedLinks", default)]
    pub refused_links: u64,
    /// The number of files that are named like transcripts, but give no valid session id.
    #[serde(default)]
    pub unidentified: u64,
    /// The number of files of kinds that loggia does not read, by extension.
    #[serde(rename = "otherFiles", default)]
    pub other_files: BTreeMap<String, u64>,
    /// If the root has no transcripts, the number of databases in the folder above it, by
    /// extension. The harness may have moved its sessions into one.
    #[serde(rename = "databasesBeside", default)]
    pub databases_beside: BTreeMap<String, u64>,
    /// What is wrong with each of the root's databases, after the file's name.
    #[serde(
        rename = "databaseProblems",
        default,
        skip_serializing_if = "Vec::is_empty"
    )]
    pub database_problems: Vec<String>,
    /// For a harness that has a daemon: `followed`, `not running`, or why it is not followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daemon: Option<String>,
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

impl VersionReport {
    pub fn add(&mut self, transcripts: u64, damaged: u64, unknown: &BTreeMap<String, u64>) {
        self.transcripts += transcripts;
        self.damaged += damaged;
        for (record_type, count) in unknown {
            *self.unknown.entry(sanitize_name(record_type)).or_default() += count;
        }
    }
}

pub(super) async fn diagnose(catalog: Arc<Catalog>, daemons: Daemons) -> Result<Diagnosis> {
    catalog.wait_for_first_pass().await;
    let reports = move || {
        catalog
            .roots
            .iter()
            .map(|root| {
                let mut report = report_root(&catalog, root);
                report.daemon = daemons.status(root);
                add_unserved_files(&mut report, &catalog, root)
                    .map_err(|cause| FileError::unreadable(&root.root_location(), cause))?;
                Ok(report)
            })
            .collect::<Result<_>>()
    };
    Ok(Diagnosis {
        version: env!("CARGO_PKG_VERSION").into(),
        roots: tokio::task::spawn_blocking(reports).await??,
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
    let mut unreadable: HashSet<_> = catalog
        .unreadable_locations()
        .into_iter()
        .filter(|location| location.root() == root)
        .collect();
    let mut report = RootReport {
        runtime: root.runtime().into(),
        path: root.path().display().to_string(),
        watching,
        transcripts: 0,
        unreadable: 0,
        not_a_folder: root.is_not_a_folder(),
        passed_over: 0,
        refused_links: 0,
        unidentified: 0,
        other_files: BTreeMap::new(),
        databases_beside: BTreeMap::new(),
        database_problems: Vec::new(),
        daemon: None,
        versions: BTreeMap::new(),
    };
    for transcript in catalog.all() {
        let passed_over = transcript.passed_over_files().into_iter();
        report.passed_over += passed_over
            .filter(|file| file.root() == root && file.stat().is_some())
            .count() as u64;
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
            Some(snapshot) if !is_unreadable(&location) => count_by_version(&mut report, &snapshot),
            _ => drop(unreadable.insert(location)),
        }
    }
    report.unreadable = unreadable.len() as u64;
    report
}

/// Counts what is under the root and is not served.
fn add_unserved_files(report: &mut RootReport, catalog: &Catalog, root: &Root) -> io::Result<()> {
    let has_databases = holds_databases(root);
    let survey = root.survey(has_databases)?;
    if has_databases {
        report.database_problems = database_problems(root)?;
    }
    report.refused_links = survey.refused_links;
    for file in survey.transcript_files {
        // A file that discovery has not reached yet is not a problem.
        let is_unidentified = catalog.transcripts_at(file.path()).is_empty()
            && !is_database(&file)
            && !is_unreadable(&file)
            && transcripts_in(&file)?.is_empty();
        report.unidentified += u64::from(is_unidentified);
    }
    for (extension, count) in survey.other_files {
        *report
            .other_files
            .entry(sanitize_extension(&extension))
            .or_default() += count;
    }
    let has_transcripts = |transcript: &Arc<Transcript>| {
        transcript.location().root().path().parent() == root.path().parent()
    };
    if !has_databases && !catalog.all().iter().any(has_transcripts) {
        report.databases_beside = root.databases_beside()?;
    }
    Ok(())
}

/// Tries each of the root's databases, so that the report is true of the present.
fn database_problems(root: &Root) -> io::Result<Vec<String>> {
    let mut problems = Vec::new();
    for pattern in root.transcript_patterns() {
        for file in root.glob(pattern)? {
            if let Some(database) = database_at(&file) {
                // A failure is among the problems.
                drop(database.sessions());
                let name = file.names().join("/");
                problems.extend(
                    database
                        .problems()
                        .iter()
                        .map(|problem| format!("{name} {problem}")),
                );
            }
        }
    }
    Ok(problems)
}

fn holds_databases(root: &Root) -> bool {
    let example =
        |pattern: &&str| root.locate(&Vec::from_iter(pattern.replace('*', "x").split('/')));
    root.transcript_patterns()
        .iter()
        .filter_map(example)
        .any(|file| is_database(&file))
}

/// What follows the last dot of a name may be part of the name, and so be private.
fn sanitize_extension(extension: &str) -> String {
    const MAX_EXTENSION_BYTES: usize = 12;
    if extension.len() <= MAX_EXTENSION_BYTES {
        sanitize_name(extension)
    } else {
        "(other)".into()
    }
}

/// Adds a transcript to the totals of the harness version that wrote it.
fn count_by_version(report: &mut RootReport, snapshot: &IndexSnapshot) {
    let facts = &snapshot.header.facts;
    let version = sanitize_name(facts.version.as_deref().unwrap_or("unrecorded"));
    let totals = report.versions.entry(version).or_default();
    totals.add(1, facts.damaged, &facts.unknown);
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
