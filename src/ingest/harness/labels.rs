//! What a harness says about a session outside its records, and may change at any time.

use serde::{Deserialize, Serialize};

use super::fact::TitleRank;
use crate::{
    model::{Turn, Usage},
    support::time::Time,
};

/// A field that has a value overrides what the records say, except for `cwd`.
#[derive(Clone, Default)]
pub(crate) struct Labels {
    pub cwd: Option<String>,
    pub title: Option<(TitleRank, String)>,
    pub branch: Option<String>,
    pub model: Option<String>,
    pub version: Option<String>,
    /// When the session last changed, for a harness whose records have no times.
    pub updated: Option<Time>,
    pub cost_usd: Option<f64>,
    /// The session's tokens so far, including any that its records report.
    pub totals: Vec<TokenTotal>,
    pub turn: Option<Turn>,
    /// Whether the harness's process has ended.
    pub exited: Option<bool>,
    pub stop: Option<Stop>,
}

#[derive(Clone)]
pub(crate) struct TokenTotal {
    /// It is `None` if the total covers all of the session's models.
    pub model: Option<String>,
    pub usage: Usage,
}

/// Why a harness says that it cannot go on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Stop {
    /// It waits for permission to run its latest open call.
    Permission,
    Failure(String),
}

impl Labels {
    pub(super) fn with_total(mut self, usage: Usage) -> Self {
        self.totals.push(TokenTotal { model: None, usage });
        self
    }

    /// Adds tokens to the total of one model.
    pub(super) fn add_tokens(&mut self, model: Option<String>, usage: Usage) {
        match self.totals.iter_mut().find(|total| total.model == model) {
            Some(total) => total.usage = total.usage.plus(usage),
            None => self.totals.push(TokenTotal { model, usage }),
        }
    }
}
