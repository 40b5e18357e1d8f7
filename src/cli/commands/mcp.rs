//! `loggia mcp` speaks MCP on standard input and output, as a client of a running service.

use clap::Args;

use crate::{api::mcp, cli::flags::ConnectionFlags};

#[derive(Args)]
pub(crate) struct McpCommand {
    #[command(flatten)]
    connection: ConnectionFlags,
}

impl McpCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        mcp::serve_stdio(move || self.connection.client()).await
    }
}
