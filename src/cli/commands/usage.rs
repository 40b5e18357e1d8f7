//! `loggia usage` adds up the tokens that models used, by day, project and model.

use std::{collections::BTreeMap, time::Duration};

use clap::{Args, ValueEnum};
use indicatif::HumanCount;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::{
    cli::{
        flags::{FilterFlags, JsonFlag, SourceFlags},
        output::{
            Cell, print_json, print_notice, print_table, report_unreachable, report_unreadable,
        },
    },
    model::{Usage, UsageReport, UsageRow},
};

const INDEXING_POLL_INTERVAL: Duration = Duration::from_millis(300);

#[derive(Args)]
pub(crate) struct UsageCommand {
    /// The columns to group the tokens by
    #[arg(
        long,
        env = "LOGGIA_BY",
        value_delimiter = ',',
        default_value = "day,project,model"
    )]
    by: Vec<Column>,
    /// How many days to cover, today included
    #[arg(long, env = "LOGGIA_DAYS", value_name = "N", default_value = "30", value_parser = clap::value_parser!(u16).range(1..))]
    days: u16,
    #[command(flatten)]
    filters: FilterFlags,
    #[command(flatten)]
    output: JsonFlag,
    #[command(flatten)]
    source: SourceFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Column {
    Day,
    Project,
    Model,
    Runtime,
    Workspace,
}

impl Column {
    fn heading(self) -> &'static str {
        match self {
            Self::Day => "DAY",
            Self::Project => "PROJECT",
            Self::Model => "MODEL",
            Self::Runtime => "RUNTIME",
            Self::Workspace => "WORKSPACE",
        }
    }

    fn json_field(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Project => "cwd",
            Self::Model => "model",
            Self::Runtime => "runtime",
            Self::Workspace => "workspace",
        }
    }

    fn value_in(self, row: &UsageRow) -> Option<String> {
        match self {
            Self::Day => Some(row.day.to_string()),
            Self::Project => row.cwd.clone(),
            Self::Model => row.model.clone(),
            Self::Runtime => Some(row.runtime.clone()),
            Self::Workspace => row.workspace.clone(),
        }
    }
}

/// A group's value for each column of `--by`, in the same order.
type GroupKey = Vec<Option<String>>;

impl UsageCommand {
    pub async fn run(self) -> anyhow::Result<()> {
        let report = self.fetch_report().await?;
        let groups = self.group(&report.rows);
        if self.output.json {
            self.print_as_json(groups)?;
        } else if groups.is_empty() {
            print_notice(&format!("no tokens in the last {} days", self.days));
        } else {
            self.print_as_table(groups)?;
        }
        report_unreachable(report.unreachable);
        report_unreadable(report.unreadable);
        Ok(())
    }

    /// Requests the report, after waiting for the service to finish its first indexing.
    async fn fetch_report(&self) -> anyhow::Result<UsageReport> {
        let client = self.source.connect().await?;
        let mut query = self.filters.to_query()?;
        // The service is told the time zone by name, so a zone without a name cannot be used.
        let mut zone = TimeZone::system();
        if zone.iana_name().is_none() {
            zone = TimeZone::UTC;
        }
        let today = zone.to_datetime(jiff::Timestamp::now()).date();
        let first_day = today.checked_sub(jiff::Span::new().days(self.days - 1))?;
        query.push(("from", zone.to_timestamp(first_day.into())?.to_string()));
        if let Some(name) = zone.iana_name() {
            query.push(("tz", name.into()));
        }
        let path = format!("{}/usage", self.source.base_path());
        loop {
            let report: UsageReport = client.get(&path, &query).await?;
            // Only a report across a fleet has `unreachable`. Do not wait for such a report,
            // because some node of a fleet may always be starting.
            if !report.indexing || report.unreachable.is_some() {
                return Ok(report);
            }
            tokio::time::sleep(INDEXING_POLL_INTERVAL).await;
        }
    }

    fn group(&self, rows: &[UsageRow]) -> BTreeMap<GroupKey, Usage> {
        let mut groups: BTreeMap<GroupKey, Usage> = BTreeMap::new();
        for row in rows {
            let key = self.by.iter().map(|column| column.value_in(row)).collect();
            let sum = groups.entry(key).or_default();
            *sum = sum.combine(row.usage, u64::saturating_add);
        }
        groups
    }

    fn print_as_json(&self, groups: BTreeMap<GroupKey, Usage>) -> anyhow::Result<()> {
        for (key, usage) in groups {
            let mut object = serde_json::Map::new();
            for (column, value) in self.by.iter().zip(key) {
                if let Some(value) = value {
                    object.insert(column.json_field().into(), json!(value));
                }
            }
            object.insert("usage".into(), json!(usage));
            print_json(&object)?;
        }
        Ok(())
    }

    fn print_as_table(&self, groups: BTreeMap<GroupKey, Usage>) -> anyhow::Result<()> {
        let mut headings: Vec<_> = self.by.iter().map(|column| column.heading()).collect();
        headings.extend(["INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE"]);

        let total = groups.values().copied().sum();
        let mut total_key = vec![Some("total".to_string())];
        total_key.resize(self.by.len(), None);

        let mut rows: Vec<_> = groups
            .into_iter()
            .map(|(key, usage)| table_row(key, usage))
            .collect();
        rows.push(table_row(total_key, total));
        print_table(&headings, rows)
    }
}

fn table_row(key: GroupKey, usage: Usage) -> Vec<Cell> {
    let labels = key
        .into_iter()
        .map(|value| Cell::plain(value.unwrap_or_default()));
    let counts = [
        usage.input,
        usage.output,
        usage.cache_read,
        usage.cache_write,
    ];
    labels
        .chain(counts.map(|count| Cell::plain(HumanCount(count))))
        .collect()
}
