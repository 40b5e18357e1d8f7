//! `loggia mcp` speaks MCP on standard input and output, as a client of a running service.

use std::sync::Arc;

use clap::Args;
use futures_util::FutureExt;
use tokio::sync::OnceCell;

use crate::{
    api::mcp,
    cli::{
        flags::{OnDemandFlags, ServiceOrigin, list_transcripts},
        output::print_notice,
        setup::MarkerFlag,
    },
};

#[derive(Args)]
pub(crate) struct McpCommand {
    #[command(flatten)]
    connection: OnDemandFlags,
    #[command(flatten)]
    _marker: MarkerFlag,
}

impl McpCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        // If no node can be started, the tools say so, and they work once the user has started one.
        let origin = self
            .connection
            .ensure_service()
            .await
            .unwrap_or_else(|error| {
                print_notice(&format!("{error:#}"));
                ServiceOrigin::User
            });
        // A client allows little time for its handshake, so only the tools wait for a new node.
        let first_list = OnceCell::new_with((origin == ServiceOrigin::User).then_some(()));
        let shared = Arc::new((self.connection, first_list));
        let connect = move || {
            let shared = shared.clone();
            async move {
                let (connection, first_list) = &*shared;
                let client = connection.client()?;
                let wait = async || list_transcripts(&client, "/api/v1", &[], 1).await.map(drop);
                first_list.get_or_try_init(wait).await?;
                Ok(client)
            }
            .boxed()
        };
        mcp::serve_stdio(Arc::new(connect)).await
    }
}
