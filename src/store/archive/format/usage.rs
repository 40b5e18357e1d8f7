//! Token counts, as stored in summaries and in the `responses` column of `archive_usage`.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::{
    model::{BilledTokens, ResponseUsage, Usage},
    support::{
        json::{UnknownFields, keep_unknown_fields},
        time::Time,
    },
};

#[derive(Clone, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase")]
pub(crate) struct StoredUsage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    #[serde(flatten, skip_deserializing)]
    pub unknown_fields: UnknownFields,
}

/// The tokens of one response of a model. `model::ResponseUsage` documents the fields.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct StoredResponse {
    pub key: u64,
    pub time: Time,
    pub model: Option<String>,
    pub usage: StoredUsage,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub long_cache_write: u64,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub is_total: bool,
    #[serde(flatten, skip_deserializing)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(StoredUsage, StoredResponse);

pub(super) fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl From<Usage> for StoredUsage {
    fn from(usage: Usage) -> Self {
        Self {
            input: usage.input,
            output: usage.output,
            cache_read: usage.cache_read,
            cache_write: usage.cache_write,
            unknown_fields: UnknownFields::new(),
        }
    }
}

impl From<StoredUsage> for Usage {
    fn from(stored: StoredUsage) -> Self {
        Self {
            input: stored.input,
            output: stored.output,
            cache_read: stored.cache_read,
            cache_write: stored.cache_write,
        }
    }
}

impl From<ResponseUsage> for StoredResponse {
    fn from(response: ResponseUsage) -> Self {
        Self {
            key: response.key,
            time: response.time,
            model: response.model.as_deref().map(Into::into),
            usage: response.tokens.usage.into(),
            long_cache_write: response.tokens.long_cache_write,
            is_total: response.tokens.is_total,
            unknown_fields: UnknownFields::new(),
        }
    }
}

impl From<StoredResponse> for ResponseUsage {
    fn from(stored: StoredResponse) -> Self {
        Self {
            key: stored.key,
            time: stored.time,
            model: stored.model.map(Into::into),
            tokens: BilledTokens {
                usage: stored.usage.into(),
                long_cache_write: stored.long_cache_write,
                is_total: stored.is_total,
            },
        }
    }
}
