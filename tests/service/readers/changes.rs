//! The stream of changes to summaries.

use super::Reader;
use crate::support::*;

pub fn changes_report_new_and_growing_transcripts(reader: Reader) {
    let machine = Machine::new();
    let deployment = reader.start(&machine);
    let mut changes = deployment.client().stream(&deployment.path("changes"));

    let mut transcript = machine.transcript(&["go"]);
    transcript.write_tool_call("Bash", json!({"command": "make"}));
    deployment.sync(&transcript);
    let working = changes.wait_for_summary(&transcript.id, |summary| summary["total"] == 2);
    let expected = json!({
        "state": "working",
        "doing": "Bash: make",
        "href": deployment.expected_href(&transcript.id),
        "workspace": reader.workspace(),
    });
    assert_fields(&working, expected);

    transcript.write_reply("Done.");
    deployment.sync(&transcript);
    let idle = changes.wait_for_summary(&transcript.id, |summary| summary["state"] == "idle");
    assert_eq!(idle, deployment.summary(&transcript.id));
}

pub fn changes_report_a_deleted_file(reader: Reader) {
    let machine = Machine::new();
    let transcript = machine.transcript(&["go"]);
    let id = &transcript.id;
    let deployment = reader.start(&machine);
    let mut changes = deployment.client().stream(&deployment.path("changes"));
    let mut entries = deployment
        .client()
        .stream(&deployment.transcript_path(id, "stream"));
    deployment.delete_file(&transcript, 1);

    if reader.is_pushed() {
        // A gateway is never told that a file was deleted, so there is nothing to report.
        assert_fields(
            &deployment.summary(id),
            json!({"total": 1, "fileGone": null}),
        );
    } else if reader.is_kept() {
        let summary = changes.wait_for_summary(id, |summary| summary["fileGone"] == true);
        assert_fields(&summary, json!({"total": 1, "state": "ended"}));
    } else {
        let gone = changes.wait_for("gone", |_| true);
        assert_fields(&gone, json!({"id": id, "workspace": reader.workspace()}));
        assert_eq!(entries.expect("gone"), json!({"id": id}));
        assert_eq!(entries.event(), None);
        assert_eq!(deployment.list(""), json!([]));
        deployment.get(&format!("transcripts/{id}")).refused(404);
    }
}
