//! `loggia doctor`

use std::{io::Write, path::Path};

use clap::Args;

use super::{
    Connection,
    files::Files,
    terminal::{Format, one_line, plain, print_json, print_table, remark},
};
use crate::{
    node::{Diagnosis, Watching},
    store::data_dir::DataDir,
};

#[derive(Args)]
pub(super) struct Doctor {
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    files: Files,
}

impl Doctor {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut diagnosis: Diagnosis = if self.connection.has_service() {
            self.connection
                .client()?
                .get("/api/v1/diagnosis", &[])
                .await?
        } else {
            remark("no service is running, so this is what one would find");
            let scratch = tempfile::tempdir()?;
            self.files
                .read_once(&DataDir::new(Some(scratch.path().into()))?)
                .await?
                .diagnose()
                .await?
        };
        // A home folder names its user.
        for root in &mut diagnosis.roots {
            if let Some(Ok(within)) =
                std::env::home_dir().map(|home| Path::new(&root.path).strip_prefix(home))
            {
                root.path = format!("~/{}", within.display());
            }
        }
        if self.format.json {
            diagnosis.roots.iter().try_for_each(print_json)
        } else {
            print(&diagnosis)
        }
    }
}

fn print(Diagnosis { version, roots }: &Diagnosis) -> anyhow::Result<()> {
    writeln!(
        std::io::stdout(),
        "loggia {} on {}\n",
        one_line(version),
        std::env::consts::OS
    )?;
    let (mut root_rows, mut version_rows) = (Vec::new(), Vec::new());
    for root in roots {
        let watching = match root.watching {
            Watching::Missing => "not found",
            Watching::Unreadable => "unreadable",
            Watching::Polled => "polled",
            Watching::PartlyWatched => "watched in part, else polled",
            Watching::Watched => "watched",
        };
        let unreadable = if root.unreadable > 0 {
            format!(" ({} unreadable)", root.unreadable)
        } else {
            String::new()
        };
        root_rows.push(vec![
            plain(&root.runtime),
            plain(&root.path),
            plain(format!("{}{unreadable}", root.transcripts)),
            plain(watching),
        ]);
        for (version, found) in &root.versions {
            let unknown: Vec<_> = found
                .unknown
                .iter()
                .map(|(name, count)| format!("{name} ({count})"))
                .collect();
            let unknown = if unknown.is_empty() {
                "none".into()
            } else {
                unknown.join(", ")
            };
            version_rows.push(vec![
                plain(&root.runtime),
                plain(version),
                plain(found.transcripts),
                plain(found.damaged),
                plain(unknown),
            ]);
        }
    }
    print_table(&["HARNESS", "ROOT", "TRANSCRIPTS", "STATUS"], root_rows)?;
    if version_rows.is_empty() {
        return Ok(());
    }
    writeln!(std::io::stdout())?;
    print_table(
        &[
            "HARNESS",
            "VERSION",
            "TRANSCRIPTS",
            "DAMAGED",
            "UNKNOWN RECORDS",
        ],
        version_rows,
    )
}
