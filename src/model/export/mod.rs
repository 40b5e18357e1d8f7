//! Exports a transcript as a document, from any reader and without holding all of it in memory.
//!
//! `exporter` reads the entries a page at a time, and `pairing` puts each tool result with its
//! call. `markdown`, `html` and `atif` write the resulting items in the `format` that was asked
//! for. `presentation` has the choices that Markdown and HTML share. JSONL is one entry per line,
//! and needs no file of its own.

mod atif;
mod exporter;
mod format;
mod html;
mod markdown;
mod pairing;
mod presentation;

pub(crate) use exporter::{ExportOptions, export};
pub(crate) use format::ExportFormat;
