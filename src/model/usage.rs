//! Tokens by day, project and model.

use std::collections::{BTreeMap, HashMap};

use jiff::{civil::Date, tz::TimeZone};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Usage, matches_filters};
use crate::support::{
    json::{UnknownFields, keep_unknown_fields},
    time::Time,
};

/// One answer of a model's, and its tokens.
#[derive(Clone, Debug)]
pub(crate) struct ResponseUsage {
    /// The same in every transcript that holds a copy of it.
    pub key: u64,
    pub time: Time,
    pub model: Option<String>,
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub(crate) struct UsageQuery {
    pub from: Time,
    /// Exclusive.
    pub to: Time,
    pub zone: TimeZone,
    pub runtime: Option<String>,
    /// This directory or below.
    pub cwd: Option<String>,
}

impl UsageQuery {
    pub fn matches(&self, runtime: &str, cwd: Option<&str>) -> bool {
        matches_filters(self.runtime.as_deref(), self.cwd.as_deref(), runtime, cwd)
    }

    pub fn to_query(&self) -> Vec<(&'static str, String)> {
        let given = [
            ("from", Some(self.from.to_string())),
            ("to", Some(self.to.to_string())),
            ("tz", self.zone.iana_name().map(Into::into)),
            ("runtime", self.runtime.clone()),
            ("cwd", self.cwd.clone()),
        ];
        given
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct UsageRow {
    #[schema(value_type = String, format = Date)]
    pub day: Date,
    /// The project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    pub runtime: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    pub usage: Usage,
    /// What a newer node sent that this version does not know.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(UsageRow);

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct UsageReport {
    /// The earliest day first.
    pub rows: Vec<UsageRow>,
    /// The first pass over the files is unfinished, so some may be missing.
    pub indexing: bool,
    /// Across a gateway, the workspaces that did not answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreachable: Option<Vec<String>>,
}

/// A day, a directory, a runtime and a model.
type Group = (Date, Option<String>, String, Option<String>);

/// Adds responses up. One that is copied counts where it is first added.
pub(crate) struct UsageAggregator<'a> {
    query: &'a UsageQuery,
    counted: HashMap<u64, Usage>,
    groups: BTreeMap<Group, Usage>,
}

impl<'a> UsageAggregator<'a> {
    pub fn new(query: &'a UsageQuery) -> Self {
        Self {
            query,
            counted: HashMap::new(),
            groups: BTreeMap::new(),
        }
    }

    pub fn add(
        &mut self,
        runtime: &str,
        cwd: Option<&str>,
        ResponseUsage {
            key,
            time,
            model,
            usage,
        }: ResponseUsage,
    ) {
        if !(self.query.from..self.query.to).contains(&time) {
            return;
        }
        // A copy may have been taken before its response was complete.
        let counted = self.counted.entry(key).or_default();
        let gained = usage.with(*counted, u64::saturating_sub);
        *counted = usage.with(*counted, u64::max);
        if gained != Usage::default() {
            let day = self.query.zone.to_datetime(time.timestamp()).date();
            let sum = self
                .groups
                .entry((day, cwd.map(Into::into), runtime.into(), model))
                .or_default();
            *sum = sum.with(gained, u64::saturating_add);
        }
    }

    pub fn rows(self, workspace: Option<&str>) -> Vec<UsageRow> {
        let row = |((day, cwd, runtime, model), usage)| UsageRow {
            day,
            cwd,
            runtime,
            model,
            workspace: workspace.map(Into::into),
            usage,
            unknown_fields: UnknownFields::new(),
        };
        self.groups.into_iter().map(row).collect()
    }
}
