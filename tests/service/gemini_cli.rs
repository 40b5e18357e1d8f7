//! Gemini CLI's formats: the older JSON document, the newer log, and side files.

use std::fs;

use crate::support::*;

#[test]
fn a_rewritten_document_is_followed_until_a_log_replaces_it() {
    let machine = Machine::new();
    let files = machine.load_fixture("gemini-cli", "0.30.0-resumed-by-0.72.0");
    let document = files
        .iter()
        .find(|file| file.to_str().unwrap().ends_with("c60f7200.json"))
        .unwrap();
    let whole: Value = serde_json::from_slice(&fs::read(document).unwrap()).unwrap();
    let log = document.with_extension("jsonl");
    let logged = fs::read(&log).unwrap();
    fs::remove_file(&log).unwrap();
    // Writes the document as it was with `count` messages, the last still lacking one field.
    let rewrite = |count: usize, without: &str| {
        let mut early = whole.clone();
        early["lastUpdated"] = json!(count);
        early["messages"].as_array_mut().unwrap().truncate(count);
        early["messages"][count - 1]
            .as_object_mut()
            .unwrap()
            .shift_remove(without);
        fs::write(document, format!("{early:#}")).unwrap();
    };
    rewrite(1, "");
    let service = machine.serve(&[]);
    let id = whole["sessionId"].as_str().unwrap();
    let mut stream = service
        .owner()
        .stream(&format!("/api/v1/transcripts/{id}/stream"));

    rewrite(2, "toolCalls");
    assert_eq!(stream.next_contents(2)[1], "I will look at the code.");
    fs::write(document, "{\"sessionId\": ").unwrap();
    assert_eq!(service.owner().summary(id)["total"], 3);
    rewrite(3, "");
    let rest = stream.next_contents(9);
    assert_eq!(rest[0], "run_shell_command: sleep 1; ls");
    assert_eq!(rest[8], "Fixed: totals now multiply by quantity.");

    fs::write(&log, logged).unwrap();
    stream.expect("reset");
    assert_eq!(service.owner().summary(id)["path"], log.to_str().unwrap());
}

#[test]
fn concurrent_requests_get_the_last_complete_version_of_a_half_written_file() {
    let machine = Machine::new();
    let document = machine.home.join(".gemini/tmp/shop/chats/session-s.json");
    fs::create_dir_all(document.parent().unwrap()).unwrap();
    let messages = json!([{"id": "m", "type": "user", "content": "whole"}]);
    fs::write(
        &document,
        json!({"sessionId": "s", "messages": messages}).to_string(),
    )
    .unwrap();
    let service = machine.serve(&[]);
    let records = || service.owner().get("/api/v1/transcripts/s/records").ok();
    let whole = records();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..50 {
                    fs::write(&document, "{\"sessionId\": ").unwrap();
                    assert_eq!(records(), whole);
                }
            });
        }
    });
}

#[test]
fn large_outputs_and_images_are_served_by_their_own_routes() {
    let machine = Machine::new();
    let files = machine.load_fixture("gemini-cli", "0.72.0");
    let service = machine.serve(&[]);
    let side_file = files
        .iter()
        .find(|file| file.extension().is_some_and(|extension| extension == "txt"))
        .unwrap();
    let whole = service
        .owner()
        .get("/api/v1/transcripts/c131d067-1a86-4fb1-a57d-5437c3bf1d1c/lines/3")
        .ok();
    assert_eq!(whole["content"], fs::read_to_string(side_file).unwrap());
    let image = service
        .owner()
        .get("/api/v1/transcripts/fefd4cea-aaf5-49c8-9743-fb1f95056a21/lines/3/images/0");
    assert_eq!(&image.body[..4], b"\x89PNG");
}

#[test]
fn a_json_file_with_a_summary_keeps_its_epoch_as_it_grows() {
    let machine = Machine::new();
    let folder = machine.home.join(".gemini/tmp/shop/chats");
    fs::create_dir_all(&folder).unwrap();
    let service = machine.serve(&[]);
    let mut messages = Vec::new();
    let mut epochs = Vec::new();
    for n in 1..=3 {
        messages.push(json!({"id": n.to_string(), "type": "user", "content": "go"}));
        let title = format!("Title {n}");
        let document = json!({"sessionId": "s", "messages": messages, "summary": title});
        fs::write(folder.join("session-1-s.json"), document.to_string()).unwrap();
        let mut page = service.owner().page("s", "");
        assert_eq!(page["total"], n);
        assert_eq!(service.owner().summary("s")["title"], title);
        epochs.push(page["epoch"].take());
    }
    epochs.dedup();
    assert_eq!(epochs.len(), 1);
}
