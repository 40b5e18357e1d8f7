//! Checks that must pass for any input at all. The property tests and the fuzzer both run them.

use super::{
    Limits, LineCount, Lines, Piece, is_blank, salvage, start_of_last_lines, write_record,
};

/// Checks that every way of finding lines agrees with a naive split, and that each line
/// becomes strict JSON.
pub(crate) fn line_readers_agree(file: &[u8], limits: Limits) {
    let source = file.to_vec();
    let all = 0..file.len() as u64;
    let expected: Vec<_> = file
        .split(|&byte| byte == b'\n')
        .filter(|line| !is_blank(line))
        .collect();
    let mut lines = Lines::new(all.clone(), limits);
    let mut starts = Vec::new();
    for naive in &expected {
        let line = lines.next(&source).unwrap().expect("no line is lost");
        assert_eq!(line.oversized, naive.len() > limits.record);
        let text = naive.strip_suffix(b"\r").unwrap_or(naive);
        assert!(line.bytes == text || (line.oversized && naive.starts_with(line.bytes)));
        assert_eq!(
            line.extent.end - line.extent.start,
            naive.len() as u64 + u64::from(line.terminated)
        );
        let mut record = Vec::new();
        write_record(&line, &mut record);
        assert!(
            serde_json::from_slice::<serde_json::Value>(&record)
                .unwrap()
                .is_object()
        );
        starts.push(line.extent.start);
    }
    assert!(lines.next(&source).unwrap().is_none());
    assert_eq!(
        LineCount::of(&source, all.clone(), limits).unwrap().total(),
        starts.len() as u64
    );
    for (last, start) in (1..=3).zip(starts.iter().rev()) {
        assert_eq!(
            start_of_last_lines(&source, all.clone(), last, u64::MAX, limits).unwrap(),
            *start
        );
    }
}

pub(crate) fn salvaged(line: &[u8], is_record: impl Fn(&[u8], bool) -> bool) -> Vec<Piece> {
    let mut pieces = Vec::new();
    salvage(line, is_record, |piece| pieces.push(piece));
    pieces
}

/// Checks that the pieces are in order and omit only white space, and that each record is an
/// object.
pub(crate) fn salvage_loses_nothing(line: &[u8]) {
    let mut covered = 0;
    for piece in salvaged(line, |object, could_be_nested| {
        !could_be_nested || object.len() % 2 == 0
    }) {
        let (Piece::Record(range) | Piece::Damage(range)) = &piece;
        assert!(!range.is_empty() && is_blank(&line[covered..range.start]));
        covered = range.end;
        if let Piece::Record(range) = piece {
            assert_eq!(line[range.start], b'{');
            serde_json::from_slice::<serde::de::IgnoredAny>(&line[range]).unwrap();
        }
    }
    assert!(is_blank(&line[covered..]));
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

        #[test]
        fn properties_hold_for_fragments_of_json(text in r#"(\{"a":|\{\}|[\[\]}",1 \r\n\x00é]|\\ud83d){0,60}"#, buffer in 1..40_usize, record in 1..80_usize) {
            line_readers_agree(text.as_bytes(), Limits { buffer, record });
            salvage_loses_nothing(text.replace('\n', "").as_bytes());
        }
    }
}
