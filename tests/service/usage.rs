//! Who may see token usage, and the `usage` command.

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
