//! Turns what records say about tokens into responses in the ledger.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    ledger::{Accuracy, ResponseContext, UsageLedger},
    recent::Recent,
};
use crate::{
    ingest::harness::{Key, ModelUsage},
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

/// Reconciles the totals that a harness reports when it stops with the responses that were counted.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct RunTotals {
    /// The last totals that were reported, by model.
    reported: BTreeMap<String, Usage>,
    /// The ledger's sums just after those totals were applied.
    counted: BTreeMap<Option<String>, Usage>,
    /// The number of responses that the ledger had then.
    responses: usize,
}

impl RunTotals {
    /// Adds the tokens in `totals` that the ledger lacks, and returns their sum.
    pub fn apply(
        &mut self,
        totals: Vec<ModelUsage>,
        ledger: &mut UsageLedger,
        context: ResponseContext,
    ) -> Usage {
        if totals.is_empty() {
            return Usage::default();
        }
        if let [only] = &totals[..] {
            ledger.name_unknown_model(&only.model);
        }
        let mut counted_in_run = ledger.sums_by_model();
        for (model, counted) in &mut counted_in_run {
            *counted = counted.minus(self.counted.get(model).copied().unwrap_or_default());
        }
        let totals: BTreeMap<_, _> = totals
            .into_iter()
            .map(|total| (total.model, total.usage))
            .collect();
        let counted_sum: Usage = counted_in_run.values().copied().sum();
        let mut run = totals.clone();
        if self.is_cumulative(&totals, counted_sum, ledger.len() > self.responses) {
            for (model, usage) in &mut run {
                *usage = usage.minus(self.reported.get(model).copied().unwrap_or_default());
            }
        }

        // The limit keeps a response from counting again if the totals call its model otherwise.
        let lacking = run.values().copied().sum::<Usage>().minus(counted_sum);
        let mut added = Usage::default();
        for (model, usage) in run {
            let counted = counted_in_run
                .get(&Some(model.clone()))
                .copied()
                .unwrap_or_default();
            let usage = usage.minus(counted).combine(lacking.minus(added), u64::min);
            let context = ResponseContext {
                model: Some(&model),
                ..context
            };
            added = added.plus(ledger.add(None, usage, Accuracy::Exact, context));
        }
        *self = Self {
            reported: totals,
            counted: ledger.sums_by_model(),
            responses: ledger.len(),
        };
        added
    }

    /// Returns whether the totals include the earlier runs. Older versions start again from nothing
    /// at each resume, and no record says which kind of version wrote the totals.
    fn is_cumulative(
        &self,
        totals: &BTreeMap<String, Usage>,
        counted: Usage,
        has_replies: bool,
    ) -> bool {
        let includes_reported = self.reported.iter().all(|(model, reported)| {
            reported.minus(totals.get(model).copied().unwrap_or_default()) == Usage::default()
        });
        let output =
            |totals: &BTreeMap<String, Usage>| totals.values().copied().sum::<Usage>().output;
        // Only the oldest versions record replies with no count of their output.
        let is_oldest_version = has_replies && counted.output == 0;
        includes_reported
            && !is_oldest_version
            && output(totals) >= output(&self.reported).saturating_add(counted.output)
    }
}
