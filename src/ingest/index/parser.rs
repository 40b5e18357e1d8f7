//! Turns the bytes of one record into a [`Record`], using the harness that wrote them.

use crate::{
    ingest::harness::{Detail, Harness, Identity, Record},
    support::json::{decode_lossy, repair_surrogates},
};

/// Parses the records of one transcript.
#[derive(Clone, Copy)]
pub(crate) struct RecordParser<'a> {
    pub harness: &'static dyn Harness,
    pub identity: &'a Identity,
}

impl RecordParser<'_> {
    /// Parses `bytes` and passes the record to `convert`. Returns `None` if the bytes are not
    /// exactly one record. The record borrows from a temporary string, so it cannot be returned.
    pub(super) fn parse<T>(
        self,
        bytes: &[u8],
        detail: Detail,
        convert: impl FnOnce(&mut Record) -> T,
    ) -> Option<T> {
        let text = repair_surrogates(decode_lossy(bytes));
        self.harness
            .parse(&text, self.identity, detail)
            .as_mut()
            .map(convert)
    }

    /// Returns whether `bytes`, which were found inside a damaged line, are a whole record.
    pub(super) fn is_record(self, bytes: &[u8], could_be_nested: bool) -> bool {
        let text = repair_surrogates(decode_lossy(bytes));
        self.harness.is_record(&text, could_be_nested)
    }
}
