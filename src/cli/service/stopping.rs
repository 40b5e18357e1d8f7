//! Tells a service when to stop: at a signal, or when another command asks through the data folder.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::{
    cli::background::Launch,
    store::data_dir::DataDir,
    support::{platform, tasks::Tasks, time::until_next_poll},
};

/// Windows has no signal for a process without a console, so requests are polled on every system.
const REQUEST_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// Returns a token that is cancelled when the system or the terminal tells the process to stop.
pub(super) fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    let signal = platform::stop_signal()?;
    let token = stop.clone();
    tokio::spawn(async move {
        signal.await;
        tracing::debug!("stopping at a signal");
        token.cancel();
    });
    Ok(stop)
}

/// Cancels `stop` when a command asks for that. Once the service is stopping, for any reason, its
/// address is removed, so that commands do not call it any more.
pub(super) fn stop_on_request(
    data_dir: DataDir,
    launch: Option<Launch>,
    stop: CancellationToken,
    tasks: &Tasks,
) {
    tasks.spawn("stop-requests", move || {
        let (data_dir, stop) = (data_dir.clone(), stop.clone());
        async move {
            let request = wait_for_request(&data_dir, launch);
            if let Some(reason) = stop.run_until_cancelled(request).await {
                tracing::info!("stopping, because {reason}");
            }
            // A folder that was deleted and made again may have another service by now.
            if !data_dir.is_abandoned() {
                data_dir.remove_address();
            }
            stop.cancel();
            Ok(())
        }
    });
}

async fn wait_for_request(data_dir: &DataDir, launch: Option<Launch>) -> &'static str {
    loop {
        tokio::time::sleep(until_next_poll(REQUEST_POLL_INTERVAL)).await;
        if data_dir.is_stop_requested() {
            return "`loggia stop` was run";
        }
        if launch == Some(Launch::OnDemand) && data_dir.is_wanted_by_another() {
            return "another command needs the data folder";
        }
        if launch.is_some() && data_dir.is_abandoned() {
            return "the data folder was deleted";
        }
    }
}
