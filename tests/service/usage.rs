//! Who may see token usage, when it is priced, and the `usage` command.

use std::{collections::BTreeMap, fs};

use crate::support::*;

#[test]
fn usage_is_hidden_from_a_caller_with_no_token_and_survives_a_restart() {
    let machine = Machine::new();
    machine.load_fixture("pi", "1.10.0");
    let output_tokens = |service: &Service| {
        let report = service.owner().get_when_indexed("/api/v1/usage");
        each(&report["rows"], "/usage/output")
    };
    let service = machine.serve(&[]);
    assert_eq!(output_tokens(&service), [350]);
    assert_eq!(service.get("/api/v1/usage").ok()["rows"], json!([]));

    service.terminate();
    assert_eq!(output_tokens(&machine.serve(&[])), [350]);
}

#[test]
fn the_usage_command_groups_and_totals_its_rows() {
    let machine = Machine::new();
    for (cwd, model, tokens) in [
        (CWD, "small", 1000),
        (CWD, "large", 200),
        ("/srv/other", "small", 30),
    ] {
        machine.transcript_in(cwd, &["go"]).write(
            "assistant",
            json!({"model": model, "content": "ok", "usage": {"output_tokens": tokens}}),
        );
    }
    let _service = machine.serve(&[]);
    let rows: Vec<_> = machine
        .run_ok("usage --by model")
        .lines()
        .map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(
        rows[1..],
        [
            "large 0 200 0 0 unknown",
            "small 0 1,030 0 0 unknown",
            "total 0 1,230 0 0 unknown"
        ]
    );
}

#[test]
fn a_price_is_the_same_whether_its_file_is_read_before_or_after_the_table_of_prices() {
    let load_recordings = |machine: &Machine| {
        machine.load_claude_fixture("2.1.50");
        machine.load_fixture("codex", "0.120.0");
        machine.load_fixture("gemini-cli", "0.72.0");
    };
    let prices = |service: &Service| {
        let listed = service.owner().list("");
        let ids = each(&listed, "/id").into_iter().map(|id| id.to_string());
        let summaries = listed.as_array().unwrap().iter();
        BTreeMap::from_iter(ids.zip(summaries.map(|summary| summary["listPriceUsd"].as_f64())))
    };
    // These files are indexed as the node starts, which is usually while it loads the table.
    let early = Machine::new();
    load_recordings(&early);
    let early_prices = prices(&early.serve(&[]));
    assert!(
        early_prices.values().flatten().count() >= 3,
        "{early_prices:?}"
    );

    let late = Machine::new();
    let mut first = late.transcript(&["go"]);
    first.write_usage("claude-haiku-4-5", json!({"input_tokens": 100_000}));
    let service = late.serve(&[]);
    assert_eq!(service.owner().summary(&first.id)["listPriceUsd"], 0.1);
    fs::remove_file(&first.path).unwrap();
    load_recordings(&late);
    wait_until(|| prices(&service) == early_prices);
}
