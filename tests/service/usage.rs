//! Tokens by day, project and model.

use crate::support::*;

#[test]
fn a_response_that_a_fork_copied_counts_once() {
    let machine = Machine::new();
    machine.load_from("pi", "1.10.0");
    let output = |service: &Service, query: &str| -> Vec<Value> {
        service.owner().list("");
        let rows = service.owner().get(&format!("/api/v1/usage?{query}")).ok()["rows"].take();
        rows.as_array()
            .unwrap()
            .iter()
            .map(|row| json!([row["day"], row["cwd"], row["model"], row["usage"]["output"]]))
            .collect()
    };
    let service = machine.serve(&[]);
    assert_eq!(each(&service.owner().list(""), "/usage/output"), [350, 300]);
    assert_eq!(
        output(&service, ""),
        [json!(["2026-12-25", CWD, "mock-1", 350])]
    );
    assert_eq!(output(&service, "tz=Pacific/Auckland")[0][0], "2026-12-26");
    assert!(
        output(&service, "to=2026-12-25T00:00:00Z").is_empty()
            && output(&service, "cwd=/srv").is_empty()
    );
    assert_eq!(service.get("/api/v1/usage").ok()["rows"], json!([]));
    assert!(
        service
            .owner()
            .get("/api/v1/usage?tz=Nowhere")
            .refused(400)
            .contains("`tz`")
    );

    service.terminate();
    assert_eq!(output(&machine.serve(&[]), "")[0][3], 350);
}

#[test]
fn the_command_adds_up_what_it_is_asked_to() {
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
        .ask("usage --by model")
        .lines()
        .map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(
        rows[1..],
        ["large 0 200 0 0", "small 0 1,030 0 0", "total 0 1,230 0 0"]
    );
}
