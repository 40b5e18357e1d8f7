//! `loggia usage`

use std::{collections::BTreeMap, time::Duration};

use clap::{Args, ValueEnum};
use serde_json::json;

use super::{
    source::{Narrowing, Source, remark_on},
    terminal::{Format, plain, print_json, print_table, remark},
};
use crate::model::{Usage, UsageReport, UsageRow};

#[derive(Args)]
pub(super) struct ShowUsage {
    /// What to add up by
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
    narrowing: Narrowing,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    source: Source,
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
    /// Its name in a row of JSON, and its value.
    fn of(self, row: &UsageRow) -> (&'static str, Option<String>) {
        match self {
            Self::Day => ("day", Some(row.day.to_string())),
            Self::Project => ("cwd", row.cwd.clone()),
            Self::Model => ("model", row.model.clone()),
            Self::Runtime => ("runtime", Some(row.runtime.clone())),
            Self::Workspace => ("workspace", row.workspace.clone()),
        }
    }
}

impl ShowUsage {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, mut query) = (self.source.connection.client()?, self.narrowing.to_query()?);
        let zone = Some(jiff::tz::TimeZone::system())
            .filter(|zone| zone.iana_name().is_some())
            .unwrap_or(jiff::tz::TimeZone::UTC);
        let first_day = zone
            .to_datetime(jiff::Timestamp::now())
            .date()
            .checked_sub(jiff::Span::new().days(self.days - 1))?;
        query.push(("from", zone.to_timestamp(first_day.into())?.to_string()));
        query.extend(zone.iana_name().map(|name| ("tz", name.into())));
        let report = loop {
            let report: UsageReport = client
                .get(&format!("{}/usage", self.source.base()), &query)
                .await?;
            if !report.indexing || report.unreachable.is_some() {
                break report;
            }
            tokio::time::sleep(Duration::from_millis(300)).await;
        };
        let mut groups: BTreeMap<Vec<_>, Vec<Usage>> = BTreeMap::new();
        for row in &report.rows {
            groups
                .entry(self.by.iter().map(|column| column.of(row)).collect())
                .or_default()
                .push(row.usage);
        }
        let groups = groups
            .into_iter()
            .map(|(fields, each)| (fields, each.into_iter().sum::<Usage>()));
        if self.format.json {
            for (fields, usage) in groups {
                let given = fields
                    .into_iter()
                    .filter_map(|(name, value)| Some((name.into(), json!(value?))));
                print_json(
                    &given
                        .chain([("usage".into(), json!(usage))])
                        .collect::<serde_json::Map<_, _>>(),
                )?;
            }
        } else if report.rows.is_empty() {
            remark(&format!("no tokens in the last {} days", self.days));
        } else {
            let names: Vec<_> = self
                .by
                .iter()
                .filter_map(Column::to_possible_value)
                .map(|name| name.get_name().to_uppercase())
                .collect();
            let headings: Vec<_> = names
                .iter()
                .map(String::as_str)
                .chain(["INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE"])
                .collect();
            let total: Vec<_> = (0..names.len())
                .map(|index| ("", (index == 0).then(|| "total".into())))
                .collect();
            let rows = groups
                .chain([(total, report.rows.iter().map(|row| row.usage).sum())])
                .map(|(fields, usage)| {
                    let counts = [
                        usage.input,
                        usage.output,
                        usage.cache_read,
                        usage.cache_write,
                    ]
                    .map(indicatif::HumanCount);
                    fields
                        .into_iter()
                        .map(|(_, value)| plain(value.unwrap_or_default()))
                        .chain(counts.map(plain))
                        .collect()
                });
            print_table(&headings, rows.collect())?;
        }
        remark_on(report.unreachable);
        Ok(())
    }
}
