//! The usage report, which adds up tokens and their prices by day, project, harness and model.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use async_trait::async_trait;
use jiff::{civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{BilledTokens, Directory, Filters, PriceTotal, Prices, Usage, is_default};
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

/// A transcript whose usage is counted. The order of the fields sorts the oldest one first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UsageSource {
    pub started: Option<Time>,
    pub updated: Option<Time>,
    pub id: String,
    /// The id of its top-level session.
    pub top: String,
    pub title: Option<String>,
    pub runtime: String,
    pub cwd: Option<String>,
    pub project: Option<String>,
}

/// A place where transcripts' usage is recorded: their files, or an archive.
#[async_trait]
pub(crate) trait UsageStore: Sync {
    /// Returns the transcripts that the query covers.
    async fn usage_sources(&self, query: &UsageQuery) -> Result<Vec<UsageSource>>;

    /// Returns a transcript's responses, or none if it is gone.
    async fn responses(&self, id: &str) -> Result<Vec<ResponseUsage>>;
}

/// Returns a report whose rows are labelled with `workspace`. A response that was copied counts
/// once, for the oldest transcript that has it, whichever stores hold the copies.
pub(crate) async fn add_up_usage(
    stores: &[&dyn UsageStore],
    query: &UsageQuery,
    workspace: Option<&str>,
) -> Result<UsageReport> {
    let mut sources = Vec::new();
    for (index, store) in stores.iter().enumerate() {
        let found = store.usage_sources(query).await?;
        sources.extend(found.into_iter().map(|source| (source, index)));
    }
    sources.sort_unstable();
    let mut aggregator = UsageAggregator::new(query);
    for (source, index) in &sources {
        aggregator.add(source, stores[*index].responses(&source.id).await?);
    }
    let titles = sources
        .iter()
        .map(|(source, _)| (&*source.id, &source.title))
        .collect();
    let report = UsageReport {
        rows: aggregator.into_rows(workspace, &titles),
        ..UsageReport::default()
    };
    Ok(report.with_unpriced_named())
}

/// What the responses in one row have in common. Rows are sorted by these fields, in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey {
    day: Date,
    cwd: Option<String>,
    runtime: String,
    model: Option<String>,
    project: Option<String>,
    session: Option<String>,
}

/// Adds responses up into rows. A response that was copied to several transcripts is counted once,
/// for the transcript that is added first.
struct UsageAggregator<'a> {
    query: &'a UsageQuery,
    /// The tokens that have been counted so far for each response key, and their price.
    counted: HashMap<u64, (Usage, Option<u64>)>,
    groups: BTreeMap<GroupKey, (Usage, PriceTotal)>,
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

    fn add(&mut self, source: &UsageSource, responses: Vec<ResponseUsage>) {
        let cwd = source.cwd.as_ref().map(|cwd| self.spelling(cwd));
        let project = source
            .project
            .as_ref()
            .map(|project| self.spelling(project));
        for ResponseUsage {
            key,
            time,
            model,
            tokens,
        } in responses
        {
            if !(self.query.from..self.query.to).contains(&time) {
                continue;
            }
            // An earlier copy may have been made before the response was complete, so count
            // whatever this copy has beyond it.
            let (counted, counted_price) = self.counted.entry(key).or_default();
            let uncounted = tokens.usage.minus(*counted);
            if uncounted == Usage::default() {
                continue;
            }
            *counted = counted.plus(uncounted);
            let tokens = BilledTokens {
                usage: *counted,
                ..tokens
            };
            let price = Prices::current().price(model.as_deref(), time, tokens);
            let group = GroupKey {
                day: self.query.zone.to_datetime(time.timestamp()).date(),
                cwd: cwd.clone(),
                runtime: source.runtime.clone(),
                model,
                project: project.clone(),
                session: self.query.by_session.then(|| source.top.clone()),
            };
            let (sum, total_price) = self.groups.entry(group).or_default();
            *sum = sum.plus(uncounted);
            total_price.add(std::mem::replace(counted_price, price), price);
        }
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
    fn into_rows(
        self,
        workspace: Option<&str>,
        titles: &HashMap<&str, &Option<String>>,
    ) -> Vec<UsageRow> {
        let to_row = |(key, (usage, price)): (GroupKey, (Usage, PriceTotal))| UsageRow {
            day: key.day,
            cwd: key.cwd,
            project: key.project,
            runtime: key.runtime,
            model: key.model,
            workspace: workspace.map(Into::into),
            title: key
                .session
                .as_deref()
                .and_then(|id| Option::clone(titles.get(id)?)),
            session: key.session,
            usage,
            list_price_usd: price.usd(),
            unknown_fields: UnknownFields::new(),
        };
        self.groups.into_iter().map(to_row).collect()
    }
}
