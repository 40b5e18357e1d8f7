//! The ways in which an alert can be sent.

use std::{path::PathBuf, process::Stdio, time::Duration};

use anyhow::{Context, ensure};
use strum::IntoStaticStr;
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

use super::{
    alert::{Alert, escape_markup},
    webhook::Webhook,
};
use crate::support::platform;

pub(super) const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Channel {
    Webhook(Box<Webhook>),
    Command(PathBuf),
    Desktop,
}

impl Channel {
    /// The name is stored in the database and the audit log.
    pub(super) fn name(&self) -> &'static str {
        self.into()
    }

    pub(super) async fn send(&self, id: &str, alert: &Alert) -> anyhow::Result<()> {
        let attempt = async {
            match self {
                Self::Webhook(webhook) => webhook.post(id, alert).await,
                Self::Command(program) => run_program(program, alert).await,
                Self::Desktop => {
                    platform::show_notification(alert.headline, &alert.details(), escape_markup)
                        .await
                }
            }
        };
        let outcome = timeout(ATTEMPT_TIMEOUT, attempt).await.ok();
        outcome.with_context(|| format!("it took more than {ATTEMPT_TIMEOUT:?}"))?
    }
}

async fn run_program(program: &PathBuf, alert: &Alert) -> anyhow::Result<()> {
    let mut command = Command::new(program);
    // These may hold the service's own secrets, such as its database's password.
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"LOGGIA_") {
            command.env_remove(name);
        }
    }
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .with_context(|| format!("cannot run {}", program.display()))?;
    if let Some(mut stdin) = child.stdin.take() {
        // A program need not read its input, so only its status says whether it failed.
        let _ = stdin.write_all((alert.to_json() + "\n").as_bytes()).await;
    }
    let status = child.wait().await?;
    ensure!(
        status.success(),
        "{} ended with {status}",
        program.display()
    );
    Ok(())
}
