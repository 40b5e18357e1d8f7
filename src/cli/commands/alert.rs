//! `loggia alert test` has the running service send an alert.

use std::io::Write;

use anyhow::ensure;
use clap::{Args, Subcommand};
use serde_json::json;

use crate::{
    alerts::TestResult,
    cli::{flags::ConnectionFlags, output::sanitized_line},
};

#[derive(Args)]
#[command(arg_required_else_help = false)]
pub(crate) struct AlertCommand {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Send a test alert through each of the running service's channels
    Test(ConnectionFlags),
}

impl AlertCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let Action::Test(connection) = self.action;
        let client = connection.client()?;
        let results: Vec<TestResult> = client.post("/api/v1/alerts/test", &json!({})).await?;
        for TestResult { channel, error } in &results {
            let line = match error {
                None => format!("{channel}: sent"),
                Some(error) => format!("{channel}: not sent, because {error}"),
            };
            writeln!(std::io::stdout(), "{}", sanitized_line(&line))?;
        }
        ensure!(
            results.iter().all(|result| result.error.is_none()),
            "the test alert failed"
        );
        Ok(())
    }
}
