//! Checks that must pass for any bytes in any harness. The tests and the fuzzer share them.

use serde_json::Value;

use super::{IndexHeader, IndexTables, RecordParser, Renderer, SummaryFacts, UsageLedger};
use crate::{
    ingest::{
        harness::{DocumentFormat, FileFormat, Harness, Identity},
        jsonl::Limits,
        roots::{FileStat, Root},
    },
    model::{MAX_ENTRY_BYTES, searchable_text, split_terms},
};

/// A size limit that is small enough to make many entries be cut.
const SMALL_ENTRY_LIMIT: usize = 1500;

/// Indexes the file as if it grew to each of `lengths` in turn, and returns its facts and entries.
/// After each step the index is serialized and loaded again, as it is across a restart.
pub(super) fn index_in_steps(
    harness: &'static dyn Harness,
    file: &[u8],
    lengths: &[usize],
    limits: Limits,
) -> (SummaryFacts, Vec<Value>) {
    let identity = Identity::top_level("s".parse().unwrap());
    let parser = RecordParser {
        harness,
        identity: &identity,
    };
    let mut header = IndexHeader::default();
    let mut tables = IndexTables::default();
    for &len in lengths {
        let so_far = file[..len].to_vec();
        let stat = FileStat::default().with_len(len as u64);
        assert!(header.matches_file(&so_far, &stat).unwrap());
        header
            .extend(&mut tables, &so_far, stat, parser, limits)
            .unwrap();
        let saved = postcard::to_stdvec(&(&header, &tables, &tables.ledger)).unwrap();
        let ledger: UsageLedger;
        (header, tables, ledger) = postcard::from_bytes(&saved).unwrap();
        tables.ledger = ledger;
    }
    let file = file.to_vec();
    assert!(header.fingerprint.digest_matches(&file).unwrap());
    let mut renderer = Renderer::new(&file, parser, &tables);
    let entry = |n| {
        let entry = renderer.entry(n).unwrap();
        assert_eq!(entry.known_type(), tables.type_of(n));
        // Splitting the text into search terms must not panic.
        if let Some(text) = searchable_text(&entry) {
            drop(split_terms(&text));
        }
        assert!(entry.clone().encode(SMALL_ENTRY_LIMIT).get().len() <= SMALL_ENTRY_LIMIT);
        let json = entry.encode(MAX_ENTRY_BYTES);
        assert!(
            !json.get().contains(['\n', '\r']),
            "a line break in an entry would end a line of a stream early"
        );
        serde_json::from_str(json.get()).unwrap()
    };
    let entries = (0..header.facts.total).map(entry).collect();
    (header.facts, entries)
}

/// Checks that indexing never fails, and gives the same result however the bytes arrive.
pub(crate) fn chunking_does_not_change_entries(harness: &'static dyn Harness, text: &[u8]) {
    let file = [text, b"\n"].concat();
    let len = file.len();
    let limits = Limits::default();
    assert_eq!(
        index_in_steps(
            harness,
            &file,
            &[len / 3, len * 2 / 3, len - 1, len],
            limits
        ),
        index_in_steps(harness, &file, &[len], limits)
    );
    check_side_file_parsers(harness, &String::from_utf8_lossy(text));
}

/// Side files and documents are untrusted too, so their parsers must not panic on any text.
fn check_side_file_parsers(harness: &'static dyn Harness, text: &str) {
    let identity = Identity::top_level("s".parse().unwrap());
    let features = harness.features();
    features
        .origin_files
        .map(|files| files.parse_origin(text, &identity));
    features.title_index.map(|index| index.parse_title(text));
    features.status_files.map(|files| files.parse_status(text));
    if let Some(format) = document_format(harness) {
        assert!((format.convert)(text).is_none_or(|document| document.lines.ends_with('\n')));
    }
}

/// Returns the harness's document format, found by trying a file for each pattern in its layout.
fn document_format(harness: &'static dyn Harness) -> Option<&'static DocumentFormat> {
    let root = Root::new("/".into(), harness.layout());
    harness.layout().transcripts.iter().find_map(|pattern| {
        let path = pattern.replace('*', "x");
        let file = root.locate(&path.split('/').collect::<Vec<_>>())?;
        match harness.features().file_formats?.segment(&file).format {
            FileFormat::Document(format) => Some(format),
            _ => None,
        }
    })
}
