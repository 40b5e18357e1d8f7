//! `loggia open` prints a link that signs in to the dashboard, and opens it in a browser.

use std::io::Write;

use clap::{Args, builder::FalseyValueParser};
use serde::Deserialize;
use serde_json::json;

use crate::{
    cli::{
        flags::{JsonFlag, SourceFlags, error_code},
        output::{open_in_browser, print_json, print_notice, sanitized_line, sign_in_link},
    },
    fleet::client::Client,
    ingest::roots::SessionId,
    support::error::Code,
};

#[derive(Args)]
pub(crate) struct OpenCommand {
    /// Open this transcript: its id, or the start of it [default: the board]
    id: Option<SessionId>,
    /// Only print the link
    #[arg(long, env = "LOGGIA_NO_BROWSER", value_parser = FalseyValueParser::new())]
    no_browser: bool,
    #[command(flatten)]
    output: JsonFlag,
    #[command(flatten)]
    source: SourceFlags,
}

#[derive(Deserialize)]
struct SignInCode {
    code: String,
}

/// Asks the service for a link that signs a browser in with the client's rights.
pub(super) async fn new_sign_in_link(client: &Client) -> anyhow::Result<String> {
    let SignInCode { code } = client.post("/api/v1/sign-in/codes", &json!({})).await?;
    Ok(sign_in_link(client.base(), &code))
}

impl OpenCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.source.connect().await?;
        let route = self.dashboard_route(&client).await?;
        let link = match new_sign_in_link(&client).await {
            Ok(link) => link + &route,
            // A caller who may not make a code still gets a link, which does not sign in.
            Err(error) if error_code(&error) == Some(Code::Forbidden) => {
                print_notice(&error.to_string());
                format!("{}/#{route}", client.base())
            }
            Err(error) => return Err(error),
        };
        if self.output.json {
            return print_json(&json!({"url": link}));
        }
        writeln!(std::io::stdout(), "{}", sanitized_line(&link))?;
        if !self.no_browser {
            open_in_browser(&link);
        }
        Ok(())
    }

    /// Returns the dashboard's route to the chosen transcript or workspace. The board's is empty.
    async fn dashboard_route(&self, client: &Client) -> anyhow::Result<String> {
        if let Some(id) = &self.id {
            let summary = self.source.find(client, id).await?;
            return Ok(match summary.workspace {
                Some(workspace) => format!("/w/{workspace}/{}", summary.id),
                None => format!("/t/{}", summary.id),
            });
        }
        Ok(match &self.source.workspace {
            Some(workspace) => format!("/w/{workspace}"),
            None => String::new(),
        })
    }
}
