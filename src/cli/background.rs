//! Starts a node in a process of its own, and waits until it answers.

use std::{
    ffi::OsString,
    io::Read,
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use clap::ValueEnum;

use super::output::print_notice;
use crate::{
    ingest::harness,
    store::data_dir::{Address, DataDir},
    support::platform,
};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// A start normally takes a fraction of a second, but an upgrade may migrate a large database.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const EXPLAIN_WAIT_AFTER: Duration = Duration::from_secs(3);

/// Why a node runs in the background.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Launch {
    /// The user ran `loggia start`.
    Requested,
    /// A command needed a node, and none was running.
    OnDemand,
}

/// The node that is running at the end of a start.
pub(super) struct Started {
    pub address: Address,
    /// This is false if another process started it.
    pub is_new: bool,
}

/// Starts a node with these flags of `serve` and this process's environment, unless one that
/// somebody asked for is running.
pub(super) async fn start_requested(
    data_dir: &DataDir,
    flags: impl Iterator<Item = OsString>,
) -> anyhow::Result<Started> {
    let mut command = serve_command("requested")?;
    command.args(flags);
    start(data_dir, command, Launch::Requested).await
}

/// Starts a node for a command that needs one, unless any service is running.
pub(super) async fn start_on_demand(
    data_dir: &DataDir,
    config: Option<&Path>,
) -> anyhow::Result<Started> {
    // The node would sign its events with another key, and the log would then fail verification.
    ensure!(
        std::env::var_os("LOGGIA_AUDIT_KEY").is_none_or(|key| key.is_empty()),
        "no loggia is running on {}, and a node that a command starts would not get \
         LOGGIA_AUDIT_KEY; run `loggia start`",
        data_dir.path().display()
    );
    let mut command = serve_command("on-demand")?;
    command.args(["--listen=127.0.0.1:0", "--require-token", "--data-dir"]);
    command.arg(data_dir.path());
    if let Some(config) = config {
        command.arg("--config").arg(config);
    }
    // The variables were set for one command, such as an agent's, and may hold its secrets.
    command.env_clear();
    for name in harness::root_variables().chain(platform::ESSENTIAL_VARIABLES) {
        if let Some(value) = std::env::var_os(name) {
            command.env(name, value);
        }
    }
    start(data_dir, command, Launch::OnDemand).await
}

fn serve_command(launch: &str) -> anyhow::Result<Command> {
    let program = std::env::current_exe().context("cannot find loggia's own program")?;
    let mut command = Command::new(program);
    command
        .args(["serve", "--background", launch])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    Ok(command)
}

/// Any number of commands may do this at once. The folder's lock lets one of their nodes run.
async fn start(
    data_dir: &DataDir,
    mut command: Command,
    launch: Launch,
) -> anyhow::Result<Started> {
    let began = Instant::now();
    let mut has_explained_wait = false;
    let mut child: Option<Child> = None;
    loop {
        if let Some(address) = acceptable_service(data_dir, launch) {
            let is_new = child.is_some_and(|child| leave_running_if_chosen(child, &address));
            return Ok(Started { address, is_new });
        }
        let can_start = match launch {
            Launch::Requested => !data_dir.is_in_use() || data_dir.has_on_demand_node(),
            Launch::OnDemand => !data_dir.is_in_use(),
        };
        match &mut child {
            Some(running) => {
                let has_lost = has_lost_folder(running, data_dir, launch)?;
                child.take_if(|_| has_lost);
            }
            None if can_start => {
                ensure_may_start(data_dir, launch)?;
                let spawned = platform::spawn_in_background(&mut command);
                child = Some(spawned.context("cannot start a node")?);
            }
            None => {}
        }

        let folder = data_dir.path().display();
        ensure!(
            began.elapsed() < START_TIMEOUT,
            "no node answers on {folder} yet; one may still be starting, or `loggia push` is running"
        );
        if began.elapsed() > EXPLAIN_WAIT_AFTER && !has_explained_wait {
            has_explained_wait = true;
            print_notice(&format!(
                "waiting for a node to start on {folder}, or for `loggia push` to end"
            ));
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}

fn acceptable_service(data_dir: &DataDir, launch: Launch) -> Option<Address> {
    // This is checked first, because such a node removes its address before it releases its lock.
    let is_replaceable = launch == Launch::Requested && data_dir.has_on_demand_node();
    data_dir.running_service().filter(|_| !is_replaceable)
}

fn ensure_may_start(data_dir: &DataDir, launch: Launch) -> anyhow::Result<()> {
    ensure!(
        launch == Launch::Requested || !data_dir.belongs_to_gateway(),
        "no loggia is running on {}, which is a gateway's data folder; run `loggia gateway`, give \
         --url, or run a node there with `loggia start`",
        data_dir.path().display()
    );
    Ok(())
}

/// Returns whether the child is the node at `address`. If it is not, it is killed, so that it
/// cannot take the folder later.
fn leave_running_if_chosen(mut child: Child, address: &Address) -> bool {
    let is_chosen = address.pid == Some(child.id());
    if !is_chosen {
        // This fails only if the child has already ended.
        let _ = child.kill();
    }
    // The node now writes to its log file, and nobody would read this pipe.
    child.stderr = None;
    // Waiting keeps the node from becoming a zombie process under a command that runs for long.
    std::thread::spawn(move || child.wait());
    is_chosen
}

/// Returns true if the child has ended because another process has the folder, and false if it is
/// still running. If it ended for any other reason, this fails with the child's own message.
fn has_lost_folder(child: &mut Child, data_dir: &DataDir, launch: Launch) -> anyhow::Result<bool> {
    let Some(status) = child.try_wait()? else {
        return Ok(false);
    };
    let has_lost = match launch {
        Launch::OnDemand => status.success(),
        Launch::Requested => {
            data_dir.is_wanted_by_another()
                || (data_dir.is_in_use() && !data_dir.has_on_demand_node())
        }
    };
    if has_lost {
        return Ok(true);
    }
    let mut message = String::new();
    if let Some(mut stderr) = child.stderr.take() {
        stderr.read_to_string(&mut message)?;
    }
    match message.trim().trim_start_matches("loggia: ") {
        "" => bail!(
            "the node ended as it started ({status}); see {}",
            data_dir.log_file().display()
        ),
        cause => bail!("cannot start a node: {cause}"),
    }
}
