//! `loggia doctor` reports which roots were found and which records loggia does not understand.
//! The report has no transcript text, so it can be pasted into a bug report.

use std::{collections::BTreeMap, io::Write, path::Path};

use clap::Args;
use serde::Serialize;

use crate::{
    cli::{
        flags::{ConnectionFlags, JsonFlag, RootFlags},
        output::{Cell, print_json, print_notice, print_table, sanitized_line},
        setup::{Invocation, hook_status},
    },
    ingest::harness,
    node::{Diagnosis, RootReport, VersionReport, Watching},
    store::data_dir::DataDir,
};

#[derive(Args)]
pub(crate) struct DoctorCommand {
    #[command(flatten)]
    output: JsonFlag,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    roots: RootFlags,
}

impl DoctorCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut diagnosis: Diagnosis = if self.connection.has_service() {
            let client = self.connection.client()?;
            client.get("/api/v1/diagnosis", &[]).await?
        } else {
            print_notice("no service is running, so this is what one would find");
            diagnose_without_service(self.roots).await?
        };
        hide_home_folder(&mut diagnosis);
        let hooks = hook_statuses(&self.connection)?;
        if self.output.json {
            return diagnosis.roots.iter().try_for_each(|root| {
                let hooks = hooks.get(root.runtime.as_str()).copied();
                print_json(&RootLine { root, hooks })
            });
        }
        let version = sanitized_line(&diagnosis.version);
        writeln!(
            std::io::stdout(),
            "loggia {version} on {}\n",
            std::env::consts::OS
        )?;
        print_roots(&diagnosis)?;
        print_database_problems(&diagnosis)?;
        print_hooks(&diagnosis, &hooks)?;
        print_harness_versions(&diagnosis)?;
        print_unserved(&diagnosis)
    }
}

#[derive(Serialize)]
struct RootLine<'a> {
    #[serde(flatten)]
    root: &'a RootReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    hooks: Option<&'a str>,
}

/// Says for each harness on this machine whether its hooks are installed.
fn hook_statuses(
    connection: &ConnectionFlags,
) -> anyhow::Result<BTreeMap<&'static str, &'static str>> {
    if connection.is_remote() {
        return Ok(BTreeMap::new());
    }
    let loggia = Invocation::new(&connection.data_dir)?;
    let statuses = harness::ALL.iter().filter_map(|harness| {
        let (runtime, settings) = (
            harness.layout().runtime,
            harness.features().setup?.settings()?,
        );
        settings
            .folder
            .is_dir()
            .then(|| (runtime, hook_status(runtime, &settings, &loggia)))
    });
    Ok(statuses.collect())
}

fn print_hooks(diagnosis: &Diagnosis, hooks: &BTreeMap<&str, &str>) -> anyhow::Result<()> {
    if hooks.is_empty() {
        return Ok(());
    }
    let to_row = |(runtime, status): (&&str, &&str)| {
        let mut roots = diagnosis
            .roots
            .iter()
            .filter(|root| root.runtime == *runtime);
        let daemon = roots.find_map(|root| root.daemon.as_deref());
        vec![
            Cell::plain(runtime),
            Cell::plain(status),
            Cell::plain(daemon.unwrap_or_default()),
        ]
    };
    writeln!(std::io::stdout())?;
    print_table(
        &["HARNESS", "HOOKS", "DAEMON"],
        hooks.iter().map(to_row).collect(),
    )?;
    if hooks.values().any(|status| *status != "installed") {
        writeln!(
            std::io::stdout(),
            "`loggia setup` installs the hooks, or brings them up to date."
        )?;
    }
    Ok(())
}

async fn diagnose_without_service(roots: RootFlags) -> anyhow::Result<Diagnosis> {
    let temporary_dir = tempfile::tempdir()?;
    let data_dir = DataDir::new(Some(temporary_dir.path().into()))?;
    let node = roots.start_standalone_node(&data_dir).await?;
    Ok(node.diagnose().await?)
}

/// Writes the home folder as `~` in each root's path, because its name reveals the user's.
fn hide_home_folder(diagnosis: &mut Diagnosis) {
    let Some(home) = std::env::home_dir() else {
        return;
    };
    for root in &mut diagnosis.roots {
        if let Ok(relative) = Path::new(&root.path).strip_prefix(&home) {
            root.path = format!("~/{}", relative.display());
        }
    }
}

fn print_roots(diagnosis: &Diagnosis) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for root in &diagnosis.roots {
        let status = match root.watching {
            _ if root.not_a_folder => "not a folder",
            Watching::Missing => "not found",
            Watching::Unreadable => "unreadable",
            Watching::Polled => "polled",
            Watching::PartlyWatched => "watched in part, else polled",
            Watching::Watched => "watched",
        };
        let mut transcripts = root.transcripts.to_string();
        if root.unreadable > 0 {
            transcripts += &format!(" ({} unreadable)", root.unreadable);
        }
        rows.push(vec![
            Cell::plain(&root.runtime),
            Cell::plain(&root.path),
            Cell::plain(transcripts),
            Cell::plain(status),
        ]);
    }
    print_table(&["HARNESS", "ROOT", "TRANSCRIPTS", "STATUS"], rows)
}

fn print_database_problems(diagnosis: &Diagnosis) -> anyhow::Result<()> {
    let mut separator = "\n";
    for root in &diagnosis.roots {
        for problem in &root.database_problems {
            let line = sanitized_line(&format!("{}: {problem}.", root.runtime));
            writeln!(
                std::io::stdout(),
                "{}{line}",
                std::mem::take(&mut separator)
            )?;
        }
    }
    Ok(())
}

/// Prints a row for each version of each harness that wrote a transcript, if there are any.
fn print_harness_versions(diagnosis: &Diagnosis) -> anyhow::Result<()> {
    // A harness may have several roots, such as one for archived sessions.
    let mut totals: BTreeMap<_, VersionReport> = BTreeMap::new();
    for root in &diagnosis.roots {
        for (version, counts) in &root.versions {
            let total = totals.entry((&root.runtime, version)).or_default();
            total.add(counts.transcripts, counts.damaged, &counts.unknown);
        }
    }
    let mut rows = Vec::new();
    for ((runtime, version), counts) in totals {
        let unknown: Vec<_> = counts
            .unknown
            .iter()
            .map(|(name, count)| format!("{name} ({count})"))
            .collect();
        let unknown = if unknown.is_empty() {
            "none".into()
        } else {
            unknown.join(", ")
        };
        rows.push(vec![
            Cell::plain(runtime),
            Cell::plain(version),
            Cell::plain(counts.transcripts),
            Cell::plain(counts.damaged),
            Cell::plain(unknown),
        ]);
    }
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(std::io::stdout())?;
    let headings = [
        "HARNESS",
        "VERSION",
        "TRANSCRIPTS",
        "DAMAGED",
        "UNKNOWN RECORDS",
    ];
    print_table(&headings, rows)
}

/// Prints a row for each kind of thing that was found under a root and is not served.
fn print_unserved(diagnosis: &Diagnosis) -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for root in &diagnosis.roots {
        for (count, what) in unserved(root) {
            if count > 0 {
                rows.push(vec![
                    Cell::plain(&root.path),
                    Cell::plain(count),
                    Cell::plain(what),
                ]);
            }
        }
    }
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(std::io::stdout())?;
    print_table(&["ROOT", "FILES", "NOT SERVED"], rows)
}

fn unserved(root: &RootReport) -> [(u64, String); 5] {
    let by_extension = |what: &str, counts: &BTreeMap<String, u64>| {
        let kinds: Vec<_> = counts
            .iter()
            .map(|(extension, count)| match extension.as_str() {
                "" => format!("no extension ({count})"),
                _ => format!(".{extension} ({count})"),
            })
            .collect();
        (
            counts.values().sum(),
            format!("{what}: {}", kinds.join(", ")),
        )
    };
    [
        (
            root.passed_over,
            "passed over for another file with the same id".into(),
        ),
        (
            root.refused_links,
            "refused links, which lead out of the root or to no transcript".into(),
        ),
        (
            root.unidentified,
            "named like transcripts, but with no valid session id".into(),
        ),
        by_extension("other kinds of file", &root.other_files),
        by_extension("databases beside the root", &root.databases_beside),
    ]
}
