//! Posts an alert to a URL, in the form that its receiver expects.

use anyhow::{Context, anyhow, ensure};
use clap::ValueEnum;
use reqwest::header::CONTENT_TYPE;
use serde_json::json;
use standardwebhooks::{HEADER_WEBHOOK_ID, HEADER_WEBHOOK_SIGNATURE, HEADER_WEBHOOK_TIMESTAMP};
use url::Url;

use super::alert::{Alert, escape_markup};
use crate::{
    fleet::client::{Trust, client_builder_for, root_cause},
    support::time::Time,
};

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum WebhookFormat {
    Json,
    Slack,
    Ntfy,
}

pub(crate) struct Webhook {
    /// The URL is often a secret, so no error or log line may have it.
    url: Url,
    format: WebhookFormat,
    signer: Option<standardwebhooks::Webhook>,
    client: reqwest::Client,
}

impl Webhook {
    pub fn new(
        url: &str,
        format: WebhookFormat,
        secret: Option<&str>,
        trust: &Trust,
    ) -> anyhow::Result<Self> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .context("--alert-webhook is not an http or https URL")?;
        let signer = secret.map(standardwebhooks::Webhook::new).transpose();
        // The library's error would quote a character of the secret.
        let signer = signer.ok().context(
            "LOGGIA_ALERT_SECRET must be whsec_ followed by base64, such as the output of \
             `openssl rand -base64 32`",
        )?;
        Ok(Self {
            client: client_builder_for(&url, trust)?.build()?,
            url,
            format,
            signer,
        })
    }

    /// Every attempt to deliver one alert has the same `id`.
    pub(super) async fn post(&self, id: &str, alert: &Alert) -> anyhow::Result<()> {
        let request = self.client.post(self.url.clone());
        let (request, body) = match self.format {
            WebhookFormat::Json => (
                request.header(CONTENT_TYPE, "application/json"),
                alert.to_json(),
            ),
            WebhookFormat::Slack => (
                request.header(CONTENT_TYPE, "application/json"),
                slack_message(alert),
            ),
            WebhookFormat::Ntfy => (
                request
                    .header(CONTENT_TYPE, "text/plain; charset=utf-8")
                    .header("title", alert.headline)
                    .header("click", alert.url()),
                alert.details(),
            ),
        };
        let seconds = Time::now().timestamp().as_second();
        let mut request = request
            .header(HEADER_WEBHOOK_ID, id)
            .header(HEADER_WEBHOOK_TIMESTAMP, seconds);
        if let Some(signer) = &self.signer {
            let signature = signer.sign(id, seconds, body.as_bytes())?;
            request = request.header(HEADER_WEBHOOK_SIGNATURE, signature);
        }
        let sent = request.body(body).send().await;
        let response = sent.map_err(|error| anyhow!("{}", root_cause(error.without_url())))?;
        let status = response.status();
        ensure!(status.is_success(), "the receiver answered {status}");
        Ok(())
    }
}

fn slack_message(alert: &Alert) -> String {
    // Other services take Slack's format too, and read a bare `@everyone` as a mention.
    let details = escape_markup(&alert.details()).replace('@', "@\u{200b}");
    let message = json!({
        "text": format!("{}\n{details}\n<{}>", alert.headline, alert.url()),
        "mrkdwn": false,
        "unfurl_links": false,
        "unfurl_media": false,
    });
    message.to_string()
}
