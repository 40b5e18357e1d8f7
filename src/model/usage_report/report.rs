//! A query for usage, and the report that answers it.

use std::{collections::BTreeSet, sync::Arc};

use jiff::{civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    model::{BilledTokens, Filters, Usage, is_default},
    support::{
        json::{UnknownFields, keep_unknown_fields},
        time::Time,
    },
};

/// The tokens that one response of a model used.
#[derive(Clone, Debug)]
pub(crate) struct ResponseUsage {
    /// Identifies the response. It is the same in every transcript that holds a copy of it.
    pub key: u64,
    pub time: Time,
    pub model: Option<Arc<str>>,
    pub tokens: BilledTokens,
}

#[derive(Clone, Debug)]
pub(crate) struct UsageQuery {
    pub from: Time,
    /// The end of the period, which is not included.
    pub to: Time,
    /// The time zone that decides which day a response belongs to.
    pub zone: TimeZone,
    pub filters: Filters,
    /// Whether each top-level session, with its subagents, gets rows of its own.
    pub by_session: bool,
}

impl UsageQuery {
    /// Returns the query parameters that send this query to another service.
    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        self.filters.to_query([
            ("from", Some(self.from.to_string())),
            ("to", Some(self.to.to_string())),
            ("tz", self.zone.iana_name().map(Into::into)),
            ("by", self.by_session.then(|| "session".into())),
        ])
    }
}

/// The tokens that one model used in one directory on one day.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "camelCase")]
pub(crate) struct UsageRow {
    #[schema(value_type = String, format = Date)]
    pub day: Date,
    /// The directory in which the sessions started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The main directory of their repository if they ran in a worktree, and else `cwd`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    pub runtime: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    /// With `by=session`, the id of the top-level session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// With `by=session`, that session's title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub usage: Usage,
    /// What the tokens cost at the provider's list prices, in US dollars. It is not a bill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list_price_usd: Option<f64>,
    /// Fields from a newer node that this version does not know, kept so that they are passed on.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(UsageRow);

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct UsageReport {
    /// The rows, with the earliest day first.
    pub rows: Vec<UsageRow>,
    /// The models of the rows that have no price. `unknown` stands for rows with no model.
    #[serde(default)]
    #[schema(required = true)]
    pub unpriced: BTreeSet<String>,
    /// True while the files are being indexed for the first time, so some may be missing.
    pub indexing: bool,
    /// The number of files and folders that could not be read, so that their usage may be missing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreadable: u64,
    /// The workspaces that did not answer. It is present only in a result from across a fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreachable: Option<Vec<String>>,
}

impl UsageReport {
    /// Sets `unpriced` from the rows.
    pub fn with_unpriced_named(mut self) -> Self {
        let unpriced = self.rows.iter().filter(|row| row.list_price_usd.is_none());
        let name = |row: &UsageRow| row.model.clone().unwrap_or("unknown".into());
        self.unpriced = unpriced.map(name).collect();
        self
    }
}
