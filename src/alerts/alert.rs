//! An alert, as JSON and as text for a person.

use clap::ValueEnum;
use serde::Serialize;
use strum::Display;

use crate::{
    model::{Directory, Summary, one_line, sanitized_lines},
    support::time::Time,
};

/// The longest title, reason or project. It keeps an alert within the 4,096 bytes that ntfy shows.
const MAX_CHARACTERS: usize = 250;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, ValueEnum)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum AlertKind {
    Waiting,
    Stuck,
    Finished,
    Conflict,
}

#[derive(Clone, Serialize)]
pub(super) struct Alert {
    r#type: String,
    timestamp: Time,
    data: AlertData,
    /// One sentence with no text from a transcript or a node, so that it is safe in a header.
    #[serde(skip)]
    pub headline: &'static str,
}

#[derive(Clone, Default, Serialize)]
struct AlertData {
    id: String,
    runtime: String,
    project: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    workspace: Option<String>,
    url: String,
}

impl Alert {
    /// `base_url` is where the dashboard is, with no slash at its end.
    pub fn new(kind: AlertKind, since: Time, summary: &Summary, base_url: &str) -> Self {
        let (headline, reason) = match kind {
            AlertKind::Waiting => ("An agent needs you", summary.reason.clone()),
            AlertKind::Stuck => ("An agent is stuck", summary.reason.clone()),
            AlertKind::Finished => ("An agent has finished", summary.doing.clone()),
            AlertKind::Conflict => (
                "Two agents are editing one file",
                summary
                    .conflicts
                    .first()
                    .map(|conflict| format!("Another session is also editing {}", conflict.path)),
            ),
        };
        // Ids and the names of workspaces have only characters that are safe in a URL.
        let route = match &summary.workspace {
            Some(workspace) => format!("w/{workspace}"),
            None => "t".into(),
        };
        Self {
            r#type: format!("session.{kind}"),
            timestamp: since,
            headline,
            data: AlertData {
                id: summary.id.clone(),
                runtime: summary.runtime.clone(),
                project: summary.project.clone().or(summary.cwd.clone()),
                title: summary.title.clone(),
                reason,
                workspace: summary.workspace.clone(),
                url: format!("{base_url}/#/{route}/{}", summary.id),
            },
        }
    }

    pub fn test(base_url: &str) -> Self {
        Self {
            r#type: "alert.test".into(),
            timestamp: Time::now(),
            headline: "This is a test of loggia's alerts",
            data: AlertData {
                id: "test".into(),
                runtime: "loggia".into(),
                url: format!("{base_url}/"),
                ..AlertData::default()
            },
        }
    }

    pub fn without_transcript_text(mut self) -> Self {
        self.data.title = None;
        self.data.reason = None;
        self
    }

    pub fn url(&self) -> &str {
        &self.data.url
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("JSON is written to memory")
    }

    /// Returns a few lines of plain text that say which session it is, and why.
    pub fn details(&self) -> String {
        let data = &self.data;
        let mut place = data.runtime.clone();
        if let Some(project) = &data.project {
            place += &format!(" in {}", Directory::new(project).name());
        }
        if let Some(workspace) = &data.workspace {
            place += &format!(" on {workspace}");
        }
        [Some(&place), data.title.as_ref(), data.reason.as_ref()]
            .into_iter()
            .flatten()
            .flat_map(|text| sanitized_lines(&one_line(text, MAX_CHARACTERS)).next())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// Escapes the three characters that start markup in Slack and in desktop notifications.
pub(super) fn escape_markup(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
