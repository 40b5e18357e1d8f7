//! Turns what records say about tokens into responses in the ledger.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    ledger::{Accuracy, ResponseContext, UsageLedger},
    recent::Recent,
};
use crate::{
    ingest::{
        harness::{Key, ModelUsage, RunningUsage, TokenTotal},
        roots::SessionId,
    },
    model::Usage,
};

/// How many responses may have their records interleaved, as those of parallel subagents are.
const MAX_OPEN_RESPONSES: usize = 16;

/// Tells apart the responses that share an id, as they do behind some relays.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct AmbiguousResponses(Recent<OpenResponse, MAX_OPEN_RESPONSES>);

#[derive(Serialize, Deserialize)]
struct OpenResponse {
    id: Key,
    inputs: Usage,
    key: Key,
}

impl AmbiguousResponses {
    /// Returns the key of the response that a record belongs to. A new response takes `record_key`,
    /// which is the same in a fork's copy and differs in an unrelated session.
    pub fn key_for(&mut self, id: Key, usage: Usage, record_key: Key) -> Key {
        let inputs = Usage { output: 0, ..usage };
        // A response's first records may be written before its input has been counted.
        let is_same = |open: &OpenResponse| {
            open.id == id && (open.inputs == inputs || open.inputs == Usage::default())
        };
        let key = self.0.take(is_same).map_or(record_key, |open| open.key);
        self.0.push(OpenResponse { id, inputs, key });
        key
    }

    /// No response goes on after a prompt.
    pub fn close_all(&mut self) {
        self.0.clear();
    }
}

/// Follows a session's running total, so that a count which only repeats it adds nothing.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct RunningTotal {
    total: Option<Usage>,
    /// Whether the next count would repeat the total of earlier history, because the model has not
    /// yet answered in this file.
    pub may_be_inherited: bool,
    /// The last response that was counted in this turn, whose exact count may still follow.
    last: Option<CountedResponse>,
}

#[derive(Serialize, Deserialize)]
struct CountedResponse {
    key: Key,
    usage: Usage,
    exact_key: Option<Key>,
}

impl RunningTotal {
    /// Adds the count's response to the ledger if it is new, and returns the tokens that it added.
    pub fn apply(
        &mut self,
        count: &RunningUsage,
        ledger: &mut UsageLedger,
        context: ResponseContext,
    ) -> Usage {
        if self.may_be_inherited || self.total == Some(count.total) {
            self.skip(count, ledger);
            return Usage::default();
        }
        self.total = Some(count.total);
        let added = ledger.add(Some(count.key), count.last, Accuracy::Rough, context);
        if added != Usage::default() {
            self.last = Some(CountedResponse {
                key: count.key,
                usage: added,
                exact_key: None,
            });
        }
        added
    }

    /// Takes the total from a count that is not a new response. Its key goes into the ledger with
    /// no tokens, so that any later repeat is ignored too.
    pub fn skip(&mut self, count: &RunningUsage, ledger: &mut UsageLedger) {
        self.total = Some(count.total);
        self.may_be_inherited = false;
        let context = ResponseContext::default();
        ledger.add(Some(count.key), Usage::default(), Accuracy::Rough, context);
    }

    /// Returns the key under which an exact count belongs in the ledger. That is the key of the
    /// last rough count, if the two describe one response.
    pub fn key_for_exact(&mut self, key: Option<Key>, usage: Usage) -> Option<Key> {
        match &mut self.last {
            Some(last)
                if last.usage == usage && last.exact_key.is_none_or(|own| Some(own) == key) =>
            {
                last.exact_key = key;
                Some(last.key)
            }
            _ => key,
        }
    }

    /// No response goes on after a prompt.
    pub fn close_response(&mut self) {
        self.last = None;
    }
}

/// Books the tokens that a session's totals have beyond its responses, and returns the session's new
/// sum. `counted` is its sum so far. The rest shrinks when a response that a total covered arrives.
///
/// Each total has one place in the ledger. So an archive that is sent it again, by a node that has
/// rebuilt its index, counts it once.
pub(super) fn add_totals(
    ledger: &mut UsageLedger,
    session: &SessionId,
    totals: Vec<TokenTotal>,
    counted: Usage,
    context: ResponseContext,
) -> Usage {
    let key_of = |total: &TokenTotal| {
        Key::of(format!(
            "{session} total {}",
            total.model.as_deref().unwrap_or_default()
        ))
    };
    let from_totals = totals
        .iter()
        .map(|total| ledger.usage_of(key_of(total)))
        .sum();
    let mut from_responses = counted.minus(from_totals);
    let mut sum = from_responses;
    for total in totals {
        let rest = total.usage.minus(from_responses);
        from_responses = from_responses.minus(total.usage);
        if rest != ledger.usage_of(key_of(&total)) {
            let model = total.model.as_deref().or(context.model);
            let context = ResponseContext {
                model,
                replaces: true,
                ..context
            };
            ledger.add(Some(key_of(&total)), rest, Accuracy::Exact, context);
        }
        sum = sum.plus(ledger.usage_of(key_of(&total)));
    }
    sum
}

/// Reconciles the totals that a harness reports when it stops with the responses that were counted.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct RunTotals {
    /// The last totals that were reported, by model.
    reported: BTreeMap<String, Usage>,
    reported_requests: u64,
    /// The ledger just after those totals were applied.
    at_report: LedgerMark,
    /// The ledger when the latest run began. It is later than `at_report` if a run has crashed.
    at_run_start: LedgerMark,
}

/// What the ledger held at one moment.
#[derive(Clone, Default, Serialize, Deserialize)]
struct LedgerMark {
    by_model: BTreeMap<Option<String>, Usage>,
    responses: usize,
}

impl LedgerMark {
    fn of(ledger: &UsageLedger) -> Self {
        Self {
            by_model: ledger.sums_by_model(),
            responses: ledger.len(),
        }
    }

    fn since(&self, earlier: &Self) -> Usage {
        sum(&self.by_model).minus(sum(&earlier.by_model))
    }

    fn of_model(&self, model: &str) -> Usage {
        self.by_model
            .get(&Some(model.into()))
            .copied()
            .unwrap_or_default()
    }
}

fn sum<K>(by_model: &BTreeMap<K, Usage>) -> Usage {
    by_model.values().copied().sum()
}

impl RunTotals {
    pub fn begin_run(&mut self, ledger: &UsageLedger) {
        if ledger.len() > self.at_run_start.responses {
            self.at_run_start = LedgerMark::of(ledger);
        }
    }

    /// Adds the tokens in `totals` that the ledger lacks, and returns their sum.
    pub fn apply(
        &mut self,
        totals: Vec<ModelUsage>,
        requests: u64,
        ledger: &mut UsageLedger,
        context: ResponseContext,
    ) -> Usage {
        if totals.is_empty() {
            return Usage::default();
        }
        if let [only] = &totals[..] {
            ledger.name_unknown_model(&only.model);
        }
        let now = LedgerMark::of(ledger);
        let totals: BTreeMap<_, _> = totals
            .into_iter()
            .map(|total| (total.model, total.usage))
            .collect();
        let mut run = totals.clone();
        if self.is_cumulative(&totals, requests, &now) {
            for (model, usage) in &mut run {
                *usage = usage.minus(self.reported.get(model).copied().unwrap_or_default());
            }
        }
        // The totals may or may not include the runs that crashed since the last report.
        let start = if sum(&run).output >= now.since(&self.at_report).output {
            &self.at_report
        } else {
            &self.at_run_start
        };

        // The limit keeps a response from counting again if the totals call its model otherwise.
        let lacking = sum(&run).minus(now.since(start));
        let mut added = Usage::default();
        for (model, usage) in run {
            let counted = now.of_model(&model).minus(start.of_model(&model));
            let usage = usage.minus(counted).combine(lacking.minus(added), u64::min);
            let context = ResponseContext {
                model: Some(&model),
                ..context
            };
            added = added.plus(ledger.add(None, usage, Accuracy::Exact, context));
        }
        let mark = LedgerMark::of(ledger);
        *self = Self {
            reported: totals,
            reported_requests: requests,
            at_report: mark.clone(),
            at_run_start: mark,
        };
        added
    }

    /// Returns whether the totals include the earlier runs. Older versions start again from nothing
    /// at each resume, and no record says which kind of version wrote the totals.
    fn is_cumulative(
        &self,
        totals: &BTreeMap<String, Usage>,
        requests: u64,
        now: &LedgerMark,
    ) -> bool {
        let includes_reported = self.reported.iter().all(|(model, reported)| {
            reported.minus(totals.get(model).copied().unwrap_or_default()) == Usage::default()
        });
        let replies = (now.responses - self.at_run_start.responses) as u64;
        let output = now.since(&self.at_run_start).output;
        let includes_requests = if requests > 0 && self.reported_requests > 0 {
            // A few requests give no reply, so the nearer of the two possible counts decides.
            requests >= replies.saturating_add(self.reported_requests.div_ceil(2))
        } else {
            // Only the oldest versions record replies with no count of their output.
            replies == 0 || output > 0
        };
        includes_reported
            && includes_requests
            && sum(totals).output >= sum(&self.reported).output.saturating_add(output)
    }
}
