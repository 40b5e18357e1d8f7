//! Whatever loggia finds and cannot serve is reported, and never looks like an empty answer.

use std::fs;

use crate::support::*;

fn root_report(service: &Service, runtime: &str) -> Value {
    let roots = each(&service.owner().get("/api/v1/diagnosis").ok()["roots"], "");
    roots
        .into_iter()
        .find(|root| root["runtime"] == runtime)
        .unwrap()
}

#[test]
fn the_doctor_reports_refused_links_other_files_and_a_root_that_is_a_file() {
    let machine = Machine::new();
    let transcript = machine.transcript(&["served"]);
    let folder = transcript.path.parent().unwrap();
    fs::write(machine.home.join("outside.jsonl"), "{}\n").unwrap();
    symlink(
        machine.home.join("outside.jsonl"),
        folder.join("link.jsonl"),
    )
    .unwrap();
    symlink(&machine.home, machine.root.join("-linked")).unwrap();
    fs::write(folder.join("sessions.parquet"), "private words").unwrap();
    fs::write(folder.join("not an id.jsonl"), "{}\n").unwrap();
    fs::create_dir_all(machine.home.join(".codex")).unwrap();
    fs::write(machine.home.join(".codex/sessions"), "").unwrap();
    fs::create_dir_all(machine.home.join(".copilot/session-state")).unwrap();
    fs::write(machine.home.join(".copilot/sessions.db"), "").unwrap();

    let service = machine.serve(&[]);
    assert_fields(
        &root_report(&service, "claude-code"),
        json!({"transcripts": 1, "refusedLinks": 2, "unidentified": 1, "otherFiles": {"parquet": 1}}),
    );
    assert_eq!(root_report(&service, "codex")["notAFolder"], true);
    assert_eq!(
        root_report(&service, "copilot-cli")["databasesBeside"],
        json!({"db": 1})
    );
    let report = machine.run_ok("doctor");
    for words in ["not a folder", "refused links", ".parquet (1)", ".db (1)"] {
        assert!(report.contains(words), "{words} is not in\n{report}");
    }
    assert!(!report.contains("private"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_shortage_of_file_descriptors_is_an_error_and_loses_nothing() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let machine = Machine::new();
    let transcript = machine.transcript(&["needle"]);
    let token = machine.add_local_workspace();
    let service = machine.serve(&[]);
    let owner = service.owner();
    assert_eq!(search_hits(&owner, "/api/v1/search?q=needle").len(), 1);
    assert_eq!(
        contents(&service.with_token(&token).get(FEED).ok()),
        ["needle"]
    );
    let epoch = owner.page(&transcript.id, "")["epoch"].take();

    // The client's connection is open already, and stays usable.
    let pid = Pid::from_raw(service.pid() as i32);
    let usual = rustix::process::getrlimit(Resource::Nofile);
    let none = Rlimit {
        current: Some(0),
        ..usual
    };
    prlimit(pid, Resource::Nofile, none).unwrap();
    let late = machine.transcript_in("/other", &["written during the shortage"]);
    let href = format!("/api/v1/transcripts/{}", transcript.id);
    for path in [
        "/api/v1/search?q=needle".into(),
        format!("{href}/lines/0"),
        format!("{href}/records"),
        format!("{href}/export?format=jsonl"),
        format!("{FEED}?since=0"),
    ] {
        let reply = owner.get(&path);
        let is_whole = reply.status == 200 && reply.text().contains("\"needle\"");
        assert!(is_whole || reply.status == 503, "{path}: {}", reply.text());
    }
    owner
        .get(&format!("/api/v1/transcripts/{}", late.id))
        .refused(503);

    prlimit(pid, Resource::Nofile, usual).unwrap();
    wait_until(|| each(&owner.list(""), "/id") == [&*late.id, &*transcript.id]);
    assert_eq!(owner.page(&transcript.id, "")["epoch"], epoch);
    wait_until(|| search_hits(&owner, "/api/v1/search?q=shortage").len() == 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_change_whose_event_was_lost_in_an_overflow_is_found() {
    let Ok(queue) = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events") else {
        return skip("this system has no inotify queue to overflow");
    };
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["before"]);
    let service = machine.serve(&[]);
    service.owner().list("");
    // No event is queued until the folder is watched, which may be after the first pass.
    wait_until(|| {
        service.owner().get("/api/v1/diagnosis").ok()["roots"][0]["watching"] == "watched"
    });

    service.while_suspended(|| {
        // Equal events in a row are merged, so two files take turns.
        let noise = ["a", "b"].map(|name| transcript.path.with_file_name(name));
        for n in 0..2 * queue.trim().parse::<usize>().unwrap() {
            fs::write(&noise[n % 2], "").unwrap();
        }
        transcript.write_prompts(&["after"]);
    });
    wait_until(|| service.log().contains("filesystem events were lost"));
    wait_until(|| each(&service.owner().list(""), "/total") == [2]);
}
