//! The flags that say which alerts a service sends, and where.

use std::path::PathBuf;

use clap::{Args, builder::FalseyValueParser};

use crate::{
    alerts::{AlertKind, AlertSettings, Channel, Webhook, WebhookFormat},
    fleet::client::Trust,
    support::{error::Error, time::Period},
};

const HEADING: &str = "Alerts";

#[derive(Args)]
#[group(skip)]
pub(crate) struct AlertFlags {
    /// Post each alert to this URL, signed if LOGGIA_ALERT_SECRET is set
    #[arg(long, help_heading = HEADING, env = "LOGGIA_ALERT_WEBHOOK", value_name = "URL", hide_env_values = true)]
    alert_webhook: Option<String>,
    /// What the webhook's receiver expects
    #[arg(long, help_heading = HEADING, env = "LOGGIA_ALERT_FORMAT", value_name = "FORMAT", default_value = "json")]
    alert_format: WebhookFormat,
    /// Run this program for each alert, with no shell, and with the alert's JSON as its input
    #[arg(long, help_heading = HEADING, env = "LOGGIA_ALERT_COMMAND", value_name = "PROGRAM")]
    alert_command: Option<PathBuf>,
    /// Show each alert as a notification on this machine's desktop
    #[arg(long, help_heading = HEADING, env = "LOGGIA_ALERT_DESKTOP", value_parser = FalseyValueParser::new())]
    alert_desktop: bool,
    /// What to send alerts for. `finished` is the end of a turn
    #[arg(long, help_heading = HEADING, env = "LOGGIA_ALERT_ON", value_name = "KINDS", value_delimiter = ',', default_value = "waiting,stuck")]
    alert_on: Vec<AlertKind>,
    /// How long it must last first, so that a prompt which is answered at once gives no alert
    #[arg(long, help_heading = HEADING, env = "LOGGIA_ALERT_AFTER", value_name = "PERIOD", default_value = "5s", value_parser = parse_delay)]
    alert_after: Period,
    /// Leave out the title and the reason, which are the only transcript text in an alert
    #[arg(long, help_heading = HEADING, env = "LOGGIA_ALERT_PRIVATE", value_parser = FalseyValueParser::new())]
    alert_private: bool,
}

impl AlertFlags {
    /// Checks the flags. Links in alerts will start with `base_url`.
    pub fn settings(&self, base_url: String, trust: &Trust) -> anyhow::Result<AlertSettings> {
        let mut channels = Vec::new();
        if let Some(url) = &self.alert_webhook {
            let secret = std::env::var("LOGGIA_ALERT_SECRET").unwrap_or_default();
            let secret = Some(secret.trim()).filter(|secret| !secret.is_empty());
            let webhook = Webhook::new(url, self.alert_format, secret, trust)?;
            channels.push(Channel::Webhook(webhook.into()));
        }
        if let Some(program) = &self.alert_command {
            // A bare name is looked up in PATH. A node in the background changes its directory.
            channels.push(Channel::Command(match program.components().count() {
                1 => program.clone(),
                _ => std::path::absolute(program)?,
            }));
        }
        if self.alert_desktop {
            channels.push(Channel::Desktop);
        }
        Ok(AlertSettings {
            channels,
            kinds: self.alert_on.clone(),
            after: self.alert_after.duration(),
            is_private: self.alert_private,
            base_url,
        })
    }
}

/// Parses a period that, unlike most, may be zero.
pub(crate) fn parse_delay(text: &str) -> Result<Period, Error> {
    match text {
        "0" | "0s" => Ok(Period(0)),
        _ => text.parse(),
    }
}
