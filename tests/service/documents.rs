//! What is particular to each harness that keeps its sessions in documents.

use std::{fs, path::PathBuf};

use crate::support::*;

fn file_named(files: &[PathBuf], name: &str) -> PathBuf {
    files
        .iter()
        .find(|file| file.ends_with(name))
        .unwrap()
        .clone()
}

fn only_id(service: &Service) -> String {
    service.owner().list("")[0]["id"].as_str().unwrap().into()
}

#[test]
fn the_settings_in_an_event_of_openhands_are_never_served() {
    let machine = Machine::new();
    let files = machine.load_fixture("openhands", "1.16.0");
    let state =
        json!({"kind": "ConversationStateUpdateEvent", "key": "agent", "value": "sk-canary"})
            .to_string();
    for file in files
        .iter()
        .filter(|file| file.ends_with("base_state.json"))
    {
        let events = file.with_file_name("events");
        fs::write(events.join("event-00900-a.json"), &state).unwrap();
        fs::write(events.join("event-00901-b.json"), &state[..state.len() - 1]).unwrap();
    }
    let service = machine.serve(&[]);
    let id = eventually(|| {
        service.owner().list("")[0]["id"]
            .as_str()
            .map(str::to_owned)
    });
    let records = eventually(|| {
        let reply = service
            .owner()
            .get(&format!("/api/v1/transcripts/{id}/records?tail=0"));
        (reply.status == 200).then(|| reply.text().to_owned())
    });
    assert!(
        records.contains("ConversationStateUpdateEvent") && records.contains("event-00901-b.json")
    );
    assert!(!records.contains("sk-canary"));
}

#[test]
fn a_task_of_cline_gets_its_directory_when_the_history_lists_it() {
    let machine = Machine::new();
    let history = file_named(&machine.load_fixture("cline", "2.18.0"), "taskHistory.json");
    let whole = fs::read(&history).unwrap();
    fs::write(&history, "[]").unwrap();
    let service = machine.serve(&[]);
    let id = only_id(&service);
    assert_eq!(service.owner().summary(&id)["cwd"], Value::Null);
    fs::write(&history, whole).unwrap();
    assert_eq!(service.owner().summary(&id)["cwd"], CWD);
}

#[test]
fn a_change_in_the_middle_of_a_growing_document_starts_a_new_epoch() {
    let machine = Machine::new();
    let path = machine.home.join(".continue/sessions/a-b.json");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let write = |prompts: &[&str]| {
        let message = |text| json!({"message": {"role": "user", "content": text}});
        let history: Vec<_> = prompts.iter().map(message).collect();
        fs::write(
            &path,
            json!({"sessionId": "a-b", "history": history}).to_string(),
        )
        .unwrap();
    };
    let (first, last) = ("x".repeat(200_000), "y".repeat(200_000));
    write(&[&first, "old", &last]);
    let service = machine.serve(&[]);
    let epoch = service.owner().page("a-b", "")["epoch"].take();
    write(&[&first, "new", &last, "more"]);
    let page = service.owner().page("a-b", "since=1&limit=1");
    assert_eq!(contents(&page), ["new"]);
    assert_ne!(page["epoch"], epoch);
}

#[test]
fn counts_of_tokens_that_are_written_as_floating_point_numbers_are_read() {
    let usage = |rewrite: fn(String) -> String| {
        let machine = Machine::new();
        for file in machine.load_fixture("continue", "1.5.47") {
            fs::write(&file, rewrite(fs::read_to_string(&file).unwrap())).unwrap();
        }
        let service = machine.serve(&[]);
        service.owner().list("")[0]["usage"].clone()
    };
    let as_written = usage(|text| text);
    let with_zero = usage(|text| text.replace("_tokens\": 800,", "_tokens\": 0,"));
    assert_ne!(with_zero, as_written);
    let with_fraction = usage(|text| text.replace("_tokens\": 800,", "_tokens\": 800.0,"));
    assert_eq!(with_fraction, as_written);
}
