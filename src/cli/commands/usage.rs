//! `loggia usage` adds up the tokens that models used, and their list prices.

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

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Column {
    Day,
    Project,
    Cwd,
    Model,
    Runtime,
    Workspace,
    Session,
}

impl Column {
    fn heading(self) -> &'static str {
        match self {
            Self::Day => "DAY",
            Self::Project => "PROJECT",
            Self::Cwd => "CWD",
            Self::Model => "MODEL",
            Self::Runtime => "RUNTIME",
            Self::Workspace => "WORKSPACE",
            Self::Session => "SESSION",
        }
    }

    fn json_field(self) -> String {
        self.heading().to_lowercase()
    }

    fn value_in(self, row: &UsageRow) -> Option<String> {
        match self {
            Self::Day => Some(row.day.to_string()),
            Self::Project => row.project.clone().or(row.cwd.clone()),
            Self::Cwd => row.cwd.clone(),
            Self::Session => row.session.clone(),
            Self::Model => row.model.clone(),
            Self::Runtime => Some(row.runtime.clone()),
            Self::Workspace => row.workspace.clone(),
        }
    }
}

/// A group's value for each column of `--by`, in the same order.
type GroupKey = Vec<Option<String>>;

#[derive(Default)]
struct Group {
    usage: Usage,
    /// The price of the rows that have one.
    price: Option<f64>,
    has_unpriced: bool,
    /// The session's title, if the groups are by session.
    title: Option<String>,
}

impl Group {
    fn add(&mut self, row: &UsageRow) {
        self.usage = self.usage.combine(row.usage, u64::saturating_add);
        match row.list_price_usd {
            Some(price) => *self.price.get_or_insert_default() += price,
            None => self.has_unpriced = true,
        }
    }

    fn price_label(&self) -> String {
        let more = if self.has_unpriced { "+" } else { "" };
        match self.price {
            Some(price) if (f64::MIN_POSITIVE..0.005).contains(&price) => format!("<$0.01{more}"),
            Some(price) => format!("${price:.2}{more}"),
            None => "unknown".into(),
        }
    }
}

impl UsageCommand {
    pub async fn run(mut self) -> anyhow::Result<()> {
        // Scripts that were written for release 0.1.0 expect a row for each `cwd`.
        if self.output.json && self.by.contains(&Column::Project) {
            self.by.push(Column::Cwd);
        }
        let report = self.fetch_report().await?;
        let groups = self.group(&report.rows);
        if self.output.json {
            self.print_as_json(groups)?;
        } else if groups.is_empty() {
            print_notice(&format!("no tokens in the last {} days", self.days));
        } else {
            self.print_as_table(groups, &report.rows)?;
        }
        if !report.unpriced.is_empty() && !self.output.json {
            let models = Vec::from_iter(report.unpriced).join(", ");
            let is_from_workspaces = report.rows.iter().any(|row| row.workspace.is_some());
            let upgrade = if is_from_workspaces {
                ", and a 0.1.0 node needs upgrading"
            } else {
                ""
            };
            print_notice(&format!(
                "tokens of {models} have no price; --prices FILE adds models{upgrade}"
            ));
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
        if self.by.contains(&Column::Session) {
            query.push(("by", "session".into()));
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

    fn group(&self, rows: &[UsageRow]) -> BTreeMap<GroupKey, Group> {
        let mut groups: BTreeMap<GroupKey, Group> = BTreeMap::new();
        for row in rows {
            let key = self.by.iter().map(|column| column.value_in(row)).collect();
            let group = groups.entry(key).or_default();
            group.add(row);
            group.title.clone_from(&row.title);
        }
        groups
    }

    fn print_as_json(&self, groups: BTreeMap<GroupKey, Group>) -> anyhow::Result<()> {
        for (key, group) in groups {
            let mut object = serde_json::Map::new();
            for (column, value) in self.by.iter().zip(key) {
                object.insert(column.json_field(), json!(value));
            }
            let is_partial = group.has_unpriced && group.price.is_some();
            object.insert("title".into(), json!(group.title));
            object.insert("usage".into(), json!(group.usage));
            object.insert("listPriceUsd".into(), json!(group.price));
            object.insert("partlyPriced".into(), json!(is_partial.then_some(true)));
            object.retain(|_, value| !value.is_null());
            print_json(&object)?;
        }
        Ok(())
    }

    fn print_as_table(
        &self,
        groups: BTreeMap<GroupKey, Group>,
        all: &[UsageRow],
    ) -> anyhow::Result<()> {
        let mut headings: Vec<_> = self.by.iter().map(|column| column.heading()).collect();
        headings.extend(["INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "LIST PRICE"]);
        headings.extend(self.by.contains(&Column::Session).then_some("TITLE"));

        let mut total = Group::default();
        all.iter().for_each(|row| total.add(row));
        let mut total_key = vec![Some("total".to_string())];
        total_key.resize(self.by.len(), None);

        let groups = groups.into_iter().chain([(total_key, total)]);
        print_table(
            &headings,
            groups.map(|(key, group)| table_row(key, group)).collect(),
        )
    }
}

fn table_row(key: GroupKey, group: Group) -> Vec<Cell> {
    let labels = key.into_iter().map(Option::unwrap_or_default);
    let Usage {
        input,
        output,
        cache_read,
        cache_write,
    } = group.usage;
    let counts =
        [input, output, cache_read, cache_write].map(|count| HumanCount(count).to_string());
    let rest = [group.price_label(), group.title.unwrap_or_default()];
    labels.chain(counts).chain(rest).map(Cell::plain).collect()
}
