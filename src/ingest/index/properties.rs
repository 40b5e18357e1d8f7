//! What holds for any file at all, in any harness. Tests and the fuzzer share these.

use serde_json::Value;

use super::{IndexHeader, IndexTables, RecordParser, Renderer, SummaryFacts, UsageLedger};
use crate::{
    ingest::{
        harness::{DocumentFormat, FileFormat, Harness, Identity},
        jsonl::Limits,
        roots::{FileStat, Root},
    },
    model::{ENTRY_LIMIT, searchable_text, split_terms},
};

/// The gist and the entries, after reading the file at each of these lengths, with a restart after each.
pub(super) fn read(
    harness: &'static dyn Harness,
    file: &[u8],
    lengths: &[usize],
    limits: Limits,
) -> (SummaryFacts, Vec<Value>) {
    let identity = Identity::top_level("s".parse().unwrap());
    let format = RecordParser {
        harness,
        identity: &identity,
    };
    let (mut header, mut tables) = (IndexHeader::default(), IndexTables::default());
    for &len in lengths {
        let (so_far, stat) = (
            file[..len].to_vec(),
            FileStat::default().with_len(len as u64),
        );
        assert!(header.matches_file(&so_far, &stat).unwrap());
        header
            .extend(&mut tables, &so_far, stat, format, limits)
            .unwrap();
        let saved = postcard::to_stdvec(&(&header, &tables, &tables.ledger)).unwrap();
        let ledger: UsageLedger;
        (header, tables, ledger) = postcard::from_bytes(&saved).unwrap();
        tables.ledger = ledger;
    }
    let file = file.to_vec();
    assert!(header.fingerprint.digest_matches(&file).unwrap());
    let mut renderer = Renderer::new(&file, format, &tables);
    let entry = |n| {
        let entry = renderer.entry(n).unwrap();
        assert_eq!(entry.known_type(), tables.type_of(n));
        searchable_text(&entry).inspect(|text| drop(split_terms(text)));
        assert!(entry.clone().encode(1500).get().len() <= 1500);
        let json = entry.encode(ENTRY_LIMIT);
        assert!(
            !json.get().contains(['\n', '\r']),
            "it would end a line of a stream"
        );
        serde_json::from_str(json.get()).unwrap()
    };
    let entries = (0..header.facts.total).map(entry).collect();
    (header.facts, entries)
}

/// Reading cannot fail, and gives the same however the bytes arrive.
pub(crate) fn chunking_does_not_change_entries(harness: &'static dyn Harness, text: &[u8]) {
    let file = [text, b"\n"].concat();
    let (len, limits) = (file.len(), Limits::default());
    assert_eq!(
        read(
            harness,
            &file,
            &[len / 3, len * 2 / 3, len - 1, len],
            limits
        ),
        read(harness, &file, &[len], limits)
    );
    let text = String::from_utf8_lossy(text);
    let identity = Identity::top_level("s".parse().unwrap());
    let features = harness.features();
    // Side files are untrusted too, so their parsers must not panic on any text.
    features
        .origin_files
        .map(|files| files.parse_origin(&text, &identity));
    features.title_index.map(|index| index.parse_title(&text));
    features.status_files.map(|files| files.parse_status(&text));
    if let Some(format) = document_format(harness) {
        assert!((format.to_lines)(&text).is_none_or(|lines| lines.ends_with('\n')));
    }
}

/// The harness's document format, found by trying a file for each pattern in its layout.
fn document_format(harness: &'static dyn Harness) -> Option<&'static DocumentFormat> {
    let root = Root::new("/".into(), harness.layout());
    harness.layout().transcripts.iter().find_map(|pattern| {
        let path = pattern.replace('*', "x");
        let file = root.locate(&path.split('/').collect::<Vec<_>>())?;
        match harness.features().segments?.segment(&file).format {
            FileFormat::Document(format) => Some(format),
            _ => None,
        }
    })
}
