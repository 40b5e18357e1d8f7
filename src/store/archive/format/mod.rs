//! The JSON that the archive stores. Every release must be able to read what earlier ones wrote.
//!
//! These types are separate from those in `model`, so that a change there cannot alter stored data
//! by accident. Never rename or remove a JSON field here, and add only optional ones.
//!
//! A push carries a transcript's metadata and responses in this same form, and the gateway keeps
//! the fields and values in them that it does not know. Entries have no type here: a page is served
//! straight from their stored text, so they are stored in the JSON form of the public API.

mod activity;
mod generations;
mod metadata;
mod summary;
mod usage;

pub(crate) use generations::{Generation, Removal, StoredState};
pub(crate) use metadata::{TranscriptMetadata, hash_metadata};
pub(super) use summary::StoredSummary;
pub(crate) use usage::StoredResponse;
