//! `loggia open`

use std::{
    io::Write,
    process::{Command, Stdio},
};

use clap::{Args, builder::FalseyValueParser};
use serde::Deserialize;
use serde_json::json;

use super::{
    source::Source,
    terminal::{Format, one_line, print_json, remark},
};
use crate::{
    ingest::roots::SessionId,
    support::error::{Code, Error},
};

#[derive(Args)]
pub(super) struct Open {
    /// Open this transcript: its id, or the start of it [default: the board]
    id: Option<SessionId>,
    /// Only print the link
    #[arg(long, env = "LOGGIA_NO_BROWSER", value_parser = FalseyValueParser::new())]
    no_browser: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    source: Source,
}

#[derive(Deserialize)]
struct Made {
    code: String,
}

impl Open {
    pub async fn run(self) -> anyhow::Result<()> {
        let client = self.source.connection.client()?;
        let page = match (&self.id, &self.source.workspace) {
            (Some(id), _) => {
                let found = self.source.find(&client, id).await?;
                let place = found
                    .workspace
                    .map_or("t".into(), |workspace| format!("w/{workspace}"));
                format!("/{place}/{}", found.id)
            }
            (None, Some(workspace)) => format!("/w/{workspace}"),
            (None, None) => String::new(),
        };
        let link = match client.post("/api/v1/sign-in/codes", &json!({})).await {
            Ok(Made { code }) => sign_in_link(client.base(), &code) + &page,
            Err(error)
                if error
                    .downcast_ref::<Error>()
                    .is_some_and(|error| error.code == Code::Forbidden) =>
            {
                remark(&error.to_string());
                format!("{}/#{page}", client.base())
            }
            Err(error) => return Err(error),
        };
        if self.format.json {
            return print_json(&json!({"url": link}));
        }
        writeln!(std::io::stdout(), "{}", one_line(&link))?;
        if !self.no_browser {
            in_browser(&link);
        }
        Ok(())
    }
}

/// A fragment is never sent to a server, so no proxy logs the code.
pub(super) fn sign_in_link(base: &str, code: &str) -> String {
    format!("{base}/#code={code}")
}

pub(super) fn in_browser(link: &str) {
    let mut command = Command::new(if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    });
    match command
        .arg(link)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
    {
        Ok(mut opener) => drop(std::thread::spawn(move || opener.wait())),
        Err(cause) => remark(&format!(
            "cannot start a browser ({cause}); open the link yourself"
        )),
    }
}
