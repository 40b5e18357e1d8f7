//! Adds transcripts' sums and responses up into the rows of a report.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::civil::Date;

use super::{
    ResponseUsage, UsageCache, UsageQuery, UsageReport, UsageRow, UsageSource, UsageStore,
    sums::{ResponseCounter, Sum},
};
use crate::{
    model::{Directory, PriceTotal, Usage},
    support::{error::Result, json::UnknownFields, time::Time},
};

/// Returns a report whose rows are labelled with `workspace`. A response that was copied counts
/// once, for the oldest transcript that has it, whichever stores hold the copies.
pub(crate) async fn add_up_usage(
    stores: &[&dyn UsageStore],
    cache: &UsageCache,
    query: &UsageQuery,
    workspace: Option<&str>,
) -> Result<UsageReport> {
    let mut sources = Vec::new();
    for &store in stores {
        let found = store.usage_sources(query).await?;
        sources.extend(found.into_iter().map(|source| (source, store)));
    }
    // A file that is deleted between two calls is in both stores. The later one has it now.
    let mut seen = HashSet::default();
    sources.reverse();
    sources.retain(|(source, _)| seen.insert(source.id.clone()));
    let sums = cache.sums_of(&sources).await?;

    let mut totals = Totals::new(query);
    let mut uncounted = Vec::new();
    for ((source, store), own) in sources.iter().zip(&sums) {
        if own.sums.iter().any(|sum| totals.divides(sum)) {
            let responses = store.responses(&[&source.id]).await?.pop().flatten();
            uncounted.push((source, responses.unwrap_or_default()));
            continue;
        }
        own.sums.iter().for_each(|sum| totals.add_sum(source, sum));
        if !own.copied.is_empty() {
            uncounted.push((source, own.copied.to_vec()));
        }
    }
    uncounted.sort_unstable_by_key(|(source, _)| (source.started, source.updated, &source.id));
    for (source, responses) in uncounted {
        for response in responses {
            totals.add_response(source, &response);
        }
    }
    let titles = sources
        .iter()
        .filter_map(|(source, _)| Some((&*source.id, source.title.as_ref()?)));
    let report = UsageReport {
        rows: totals.into_rows(workspace, &titles.collect()),
        ..UsageReport::default()
    };
    Ok(report.with_unpriced_named())
}

/// What the responses in one row have in common. Rows are sorted by these fields, in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct RowKey {
    day: Date,
    cwd: Option<Arc<str>>,
    runtime: Arc<str>,
    model: Option<Arc<str>>,
    project: Option<Arc<str>>,
    session: Option<Arc<str>>,
}

struct Totals<'a> {
    query: &'a UsageQuery,
    counter: ResponseCounter,
    rows: HashMap<RowKey, (Usage, PriceTotal)>,
}

impl<'a> Totals<'a> {
    fn new(query: &'a UsageQuery) -> Self {
        Self {
            query,
            counter: ResponseCounter::default(),
            rows: HashMap::default(),
        }
    }

    /// Returns the day of a time, or `None` if the time is outside the query's period.
    fn day_of(&self, time: Time) -> Option<Date> {
        let is_included = (self.query.from..self.query.to).contains(&time);
        is_included.then(|| self.query.zone.to_datetime(time.timestamp()).date())
    }

    /// Returns whether a day or the query's period begins or ends among a sum's responses.
    fn divides(&self, sum: &Sum) -> bool {
        let (first, last) = (*sum.times.start(), *sum.times.end());
        let has_whole_period = first < self.query.from && self.query.to <= last;
        has_whole_period || self.day_of(first) != self.day_of(last)
    }

    fn add_sum(&mut self, source: &UsageSource, sum: &Sum) {
        if let Some(day) = self.day_of(*sum.times.start()) {
            let (usage, price) = self.row(day, source, &sum.model);
            *usage = usage.plus(sum.usage);
            price.merge(sum.price);
        }
    }

    fn add_response(&mut self, source: &UsageSource, response: &ResponseUsage) {
        if let Some(day) = self.day_of(response.time)
            && let Some(counted) = self.counter.count(response)
        {
            let (usage, price) = self.row(day, source, &response.model);
            counted.add_to(usage, price);
        }
    }

    fn row(
        &mut self,
        day: Date,
        source: &UsageSource,
        model: &Option<Arc<str>>,
    ) -> &mut (Usage, PriceTotal) {
        let key = RowKey {
            day,
            cwd: source.group.cwd.clone(),
            runtime: source.group.runtime.clone(),
            model: model.clone(),
            project: source.group.project.clone(),
            session: self.query.by_session.then(|| source.top.clone()),
        };
        self.rows.entry(key).or_default()
    }

    /// Returns the report's rows, each labelled with `workspace`.
    fn into_rows(self, workspace: Option<&str>, titles: &HashMap<&str, &String>) -> Vec<UsageRow> {
        let to_text = |text: Option<Arc<str>>| text.as_deref().map(String::from);
        let to_row = |(key, (usage, price)): Row| UsageRow {
            day: key.day,
            cwd: to_text(key.cwd),
            project: to_text(key.project),
            runtime: key.runtime.to_string(),
            model: to_text(key.model),
            workspace: workspace.map(Into::into),
            title: key
                .session
                .as_deref()
                .and_then(|id| titles.get(id).copied().cloned()),
            session: to_text(key.session),
            usage,
            list_price_usd: price.usd(),
            unknown_fields: UnknownFields::new(),
        };
        let rows = sorted_with_one_spelling(self.rows.into_iter().collect());
        rows.into_iter().map(to_row).collect()
    }
}

type Row = (RowKey, (Usage, PriceTotal));

/// Sorts the rows. All spellings of a Windows directory become the earliest, and share its rows.
fn sorted_with_one_spelling(mut rows: Vec<Row>) -> Vec<Row> {
    let in_order = |a: &Row, b: &Row| a.0.cmp(&b.0);
    rows.sort_unstable_by(in_order);
    let mut spellings = HashMap::default();
    for (key, _) in &mut rows {
        for path in [&mut key.cwd, &mut key.project].into_iter().flatten() {
            let directory = Directory::new(path);
            if directory.is_windows() {
                let usual = spellings.entry(directory.comparison_key());
                *path = Arc::clone(usual.or_insert_with(|| directory.usual_spelling().into()));
            }
        }
    }
    rows.sort_unstable_by(in_order);
    rows.dedup_by(
        |(key, (usage, price)), (kept_key, (kept_usage, kept_price))| {
            if key == kept_key {
                *kept_usage = kept_usage.plus(*usage);
                kept_price.merge(*price);
            }
            key == kept_key
        },
    );
    rows
}
