//! `loggia status` says whether a node is running, where, and how many sessions are in each state.

use std::{collections::BTreeMap, io::Write, process::ExitCode};

use clap::Args;
use serde::Serialize;
use strum::IntoEnumIterator;

use crate::{
    cli::{
        flags::{DataDirFlag, JsonFlag, list_transcripts, local_client, report_if_older},
        output::{print_json, report_unreachable, report_unreadable, sanitized_line},
    },
    fleet::client::Client,
    model::State,
    store::data_dir::{Address, DataDir},
};

/// Init scripts and `systemctl status` use this status for a service that is not running.
const STATUS_NOT_RUNNING: u8 = 3;

#[derive(Args)]
pub(crate) struct StatusCommand {
    #[command(flatten)]
    data_dir: DataDirFlag,
    #[command(flatten)]
    output: JsonFlag,
}

type StateCounts = BTreeMap<String, usize>;

#[derive(Default, Serialize)]
struct Status<'a> {
    running: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pid: Option<u32>,
    /// A gateway's data folder has no owner's token, so its sessions are not counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    states: Option<StateCounts>,
}

impl StatusCommand {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let data_dir = self.data_dir.resolve()?;
        let Some(address) = data_dir.running_service() else {
            if self.output.json {
                print_json(&Status::default())?;
            } else {
                let folder = data_dir.path().display();
                writeln!(std::io::stdout(), "no loggia is running on {folder}")?;
            }
            return Ok(ExitCode::from(STATUS_NOT_RUNNING));
        };
        report_if_older(&address);
        let states = if data_dir.belongs_to_gateway() {
            None
        } else {
            Some(count_states(&local_client(&data_dir, &address)?).await?)
        };
        if self.output.json {
            print_json(&Status {
                running: true,
                url: Some(&address.url),
                pid: address.pid,
                states,
            })?;
        } else {
            print_running(&data_dir, &address, states)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn count_states(client: &Client) -> anyhow::Result<StateCounts> {
    let listing = list_transcripts(client, "/api/v1", &[], usize::MAX).await?;
    let mut counts: StateCounts = State::iter().map(|state| (state.to_string(), 0)).collect();
    for summary in &listing.transcripts {
        *counts.entry(summary.state.to_string()).or_default() += 1;
    }
    report_unreachable(listing.unreachable);
    report_unreadable(listing.unreadable);
    Ok(counts)
}

fn print_running(
    data_dir: &DataDir,
    address: &Address,
    states: Option<StateCounts>,
) -> anyhow::Result<()> {
    let service = if data_dir.belongs_to_gateway() {
        "a gateway"
    } else if data_dir.has_on_demand_node() {
        "a node that a command started"
    } else {
        "a node"
    };
    let mut out = std::io::stdout();
    write!(out, "{service} is running at {}", address.url)?;
    if let Some(pid) = address.pid {
        write!(out, " as process {pid}")?;
    }
    writeln!(out, "\ndata folder: {}", data_dir.path().display())?;
    if let Some(states) = states {
        // The reverse of the alphabet happens to put the active states first.
        let counts: Vec<_> = states
            .iter()
            .rev()
            .map(|(state, count)| format!("{count} {state}"))
            .collect();
        writeln!(out, "sessions: {}", sanitized_line(&counts.join(", ")))?;
    }
    Ok(())
}
