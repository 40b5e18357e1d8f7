//! The usage report, which adds up tokens by day, project, harness and model.

use std::collections::{BTreeMap, HashMap};

use async_trait::async_trait;
use jiff::{civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Directory, Usage, filters::present_parameters, is_default, matches_filters};
use crate::support::{
    error::Result,
    json::{UnknownFields, keep_unknown_fields},
    time::Time,
};

/// The tokens that one response of a model used.
#[derive(Clone, Debug)]
pub(crate) struct ResponseUsage {
    /// Identifies the response. It is the same in every transcript that holds a copy of it.
    pub key: u64,
    pub time: Time,
    pub model: Option<String>,
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub(crate) struct UsageQuery {
    pub from: Time,
    /// The end of the period, which is not included.
    pub to: Time,
    /// The time zone that decides which day a response belongs to.
    pub zone: TimeZone,
    pub runtime: Option<String>,
    /// Matches transcripts that started in this directory or below it.
    pub cwd: Option<String>,
}

impl UsageQuery {
    pub fn matches(&self, runtime: &str, cwd: Option<&str>) -> bool {
        matches_filters(self.runtime.as_deref(), self.cwd.as_deref(), runtime, cwd)
    }

    /// Returns the query parameters that send this query to another service.
    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        present_parameters([
            ("from", Some(self.from.to_string())),
            ("to", Some(self.to.to_string())),
            ("tz", self.zone.iana_name().map(Into::into)),
            ("runtime", self.runtime.clone()),
            ("cwd", self.cwd.clone()),
        ])
    }
}

/// The tokens that one model used in one project on one day.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct UsageRow {
    #[schema(value_type = String, format = Date)]
    pub day: Date,
    /// The project's directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    pub runtime: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    pub usage: Usage,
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
    /// True while the files are being indexed for the first time, so some may be missing.
    pub indexing: bool,
    /// The number of files and folders that could not be read, so that their usage may be missing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreadable: u64,
    /// The workspaces that did not answer. It is present only in a result from across a fleet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreachable: Option<Vec<String>>,
}

/// A transcript whose usage is counted. The order of the fields sorts the oldest one first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UsageSource {
    pub started: Option<Time>,
    pub updated: Option<Time>,
    pub id: String,
    pub runtime: String,
    pub cwd: Option<String>,
}

/// A place where transcripts' usage is recorded: their files, or an archive.
#[async_trait]
pub(crate) trait UsageStore: Sync {
    /// Returns the transcripts that the query covers.
    async fn usage_sources(&self, query: &UsageQuery) -> Result<Vec<UsageSource>>;

    /// Returns a transcript's responses, or none if it is gone.
    async fn responses(&self, id: &str) -> Result<Vec<ResponseUsage>>;
}

/// Returns the rows of a report, each labelled with `workspace`. A response that was copied counts
/// once, for the oldest transcript that has it, whichever stores hold the copies.
pub(crate) async fn add_up_usage(
    stores: &[&dyn UsageStore],
    query: &UsageQuery,
    workspace: Option<&str>,
) -> Result<Vec<UsageRow>> {
    let mut sources = Vec::new();
    for (index, store) in stores.iter().enumerate() {
        let found = store.usage_sources(query).await?;
        sources.extend(found.into_iter().map(|source| (source, index)));
    }
    sources.sort_unstable();
    let mut aggregator = UsageAggregator::new(query);
    for (source, index) in sources {
        for response in stores[index].responses(&source.id).await? {
            aggregator.add(&source.runtime, source.cwd.as_deref(), response);
        }
    }
    Ok(aggregator.into_rows(workspace))
}

/// What the responses in one row have in common. Rows are sorted by these fields, in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey {
    day: Date,
    cwd: Option<String>,
    runtime: String,
    model: Option<String>,
}

/// Adds responses up into rows. A response that was copied to several transcripts is counted once,
/// for the transcript that is added first.
struct UsageAggregator<'a> {
    query: &'a UsageQuery,
    /// The tokens that have been counted so far for each response key.
    counted: HashMap<u64, Usage>,
    groups: BTreeMap<GroupKey, Usage>,
    /// The spelling that rows use for each Windows directory, by its comparison key.
    spellings: HashMap<String, String>,
}

impl<'a> UsageAggregator<'a> {
    fn new(query: &'a UsageQuery) -> Self {
        Self {
            query,
            counted: HashMap::new(),
            groups: BTreeMap::new(),
            spellings: HashMap::new(),
        }
    }

    /// Counts a response from a transcript with this `runtime` and `cwd`.
    fn add(&mut self, runtime: &str, cwd: Option<&str>, response: ResponseUsage) {
        if !(self.query.from..self.query.to).contains(&response.time) {
            return;
        }
        // An earlier copy may have been made before the response was complete, so count whatever
        // this copy has beyond it.
        let counted = self.counted.entry(response.key).or_default();
        let uncounted = response.usage.minus(*counted);
        *counted = response.usage.combine(*counted, u64::max);
        if uncounted == Usage::default() {
            return;
        }
        let key = GroupKey {
            day: self
                .query
                .zone
                .to_datetime(response.time.timestamp())
                .date(),
            cwd: cwd.map(|cwd| self.spelling(cwd)),
            runtime: runtime.into(),
            model: response.model,
        };
        let sum = self.groups.entry(key).or_default();
        *sum = sum.plus(uncounted);
    }

    /// Gives all spellings of one Windows directory the same text, so that they share a row.
    fn spelling(&mut self, cwd: &str) -> String {
        let directory = Directory::new(cwd);
        if !directory.is_windows() {
            return cwd.into();
        }
        self.spellings
            .entry(directory.comparison_key())
            .or_insert_with(|| directory.usual_spelling())
            .clone()
    }

    /// Returns the report's rows, each labelled with `workspace`.
    fn into_rows(self, workspace: Option<&str>) -> Vec<UsageRow> {
        let to_row = |(key, usage): (GroupKey, Usage)| UsageRow {
            day: key.day,
            cwd: key.cwd,
            runtime: key.runtime,
            model: key.model,
            workspace: workspace.map(Into::into),
            usage,
            unknown_fields: UnknownFields::new(),
        };
        self.groups.into_iter().map(to_row).collect()
    }
}
