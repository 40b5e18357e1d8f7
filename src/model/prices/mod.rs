//! The list prices of models, from the table in the genai-prices crate and from the user's own.
//!
//! `table` finds a model's `schedule` of rates at a given time, and `total` adds prices up.

mod schedule;
mod table;
mod total;

pub(crate) use table::{BilledTokens, Prices};
pub(crate) use total::PriceTotal;
