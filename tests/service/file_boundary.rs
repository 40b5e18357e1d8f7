//! loggia opens only transcripts inside a harness's folder, whatever links or ids it is given.

use std::{fs, path::Path};

use crate::support::*;

#[test]
fn a_file_that_may_not_be_served_gives_the_same_404_as_a_missing_one() {
    let machine = Machine::new();
    let inside = machine.transcript_in("/other", &["inside"]);
    let outside = machine.home.join("outside.jsonl");
    let key = machine.root.join("key.json");
    let sibling = machine.home.join(".claude/projects-old/a.jsonl");
    fs::create_dir(sibling.parent().unwrap()).unwrap();
    for private in [&outside, &key, &sibling] {
        fs::write(private, "{\"private\":true}\n").unwrap();
    }
    let path = machine.root.join("-a").join("s.jsonl");
    let folder = path.parent().unwrap();
    let service = machine.serve(&[]);
    service.register_with("s", json!({"cwd": "/a"})).ok();
    let missing = service.tail("").refused(404);
    assert!(missing.contains(path.to_str().unwrap()));

    let link = |target: &Path| symlink(target, &path).unwrap();
    let unservable_files: &[&dyn Fn()] = &[
        &|| link(&outside),
        &|| link(Path::new("../../../outside.jsonl")),
        &|| link(&sibling),
        &|| link(&key),
        &|| link(&path),
        &|| link(Path::new("absent.jsonl")),
        &|| fs::create_dir(&path).unwrap(),
        #[cfg(unix)]
        &|| {
            assert!(
                std::process::Command::new("mkfifo")
                    .arg(&path)
                    .status()
                    .unwrap()
                    .success()
            )
        },
        #[cfg(unix)]
        &|| drop(std::os::unix::net::UnixListener::bind(&path).unwrap()),
    ];
    for (case, create) in unservable_files.iter().enumerate() {
        fs::create_dir(folder).unwrap();
        create();
        assert_eq!(service.tail("").refused(404), missing, "case {case}");
        fs::remove_dir_all(folder).unwrap();
    }
    fs::create_dir(folder).unwrap();
    link(&inside.path);
    assert_eq!(service.tail_prompts(REF), ["inside"]);
}

// Windows does not always let a rename replace a file that is being opened.
#[test]
#[cfg(unix)]
fn a_link_swapped_in_during_a_request_is_never_followed_outside() {
    use std::sync::atomic::{AtomicBool, Ordering};

    let machine = Machine::new();
    let inside = machine.transcript(&["inside"]);
    let outside = machine.home.join("outside.jsonl");
    fs::write(&outside, "{\"private\":true}\n").unwrap();
    let original = machine.home.join("kept");
    let staged = machine.home.join("staged");
    fs::hard_link(&inside.path, &original).unwrap();
    let service = machine.serve(&[]);
    service.register(&inside.id).ok();
    let done = AtomicBool::new(false);
    let replies: Vec<Reply> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !done.load(Ordering::Relaxed) {
                symlink(&outside, &staged).unwrap();
                fs::rename(&staged, &inside.path).unwrap();
                fs::hard_link(&original, &staged).unwrap();
                fs::rename(&staged, &inside.path).unwrap();
            }
        });
        let replies = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            (0..2000).map(|_| service.tail("")).collect()
        }));
        done.store(true, Ordering::Relaxed);
        replies.unwrap()
    });
    assert!(
        replies
            .iter()
            .all(|reply| reply.status == 404 || reply.text().contains("inside"))
    );
    assert!(
        [200, 404]
            .iter()
            .all(|status| replies.iter().any(|reply| reply.status == *status))
    );
}

#[test]
fn the_root_may_be_a_link_that_appears_later() {
    let machine = Machine::new();
    let volume = Machine::new();
    let config = machine.home.join("config");
    let service = Service::start(
        machine
            .command(&["serve"])
            .env("CLAUDE_CONFIG_DIR", &config),
    );
    let transcript = volume.transcript_in("/named/otherwise", &["found"]);
    service.register(&transcript.id).ok();
    service.tail("").refused(404);
    fs::create_dir(&config).unwrap();
    symlink(&volume.root, config.join("projects")).unwrap();
    assert_eq!(service.tail_prompts(REF), ["found"]);
}

#[test]
fn a_second_file_with_the_same_id_is_served_only_once_the_first_is_gone() {
    let machine = Machine::new();
    let container = Machine::new();
    let mut first = container.transcript(&["first"]);
    let service = machine.serve(&[
        "--root",
        &format!("claude-code={}", container.root.display()),
    ]);
    service.register(&first.id).ok();
    assert_eq!(service.tail_prompts(REF), ["first"]);
    first.move_to(&container.root.join("-worktree"));
    assert_eq!(service.tail("").ok()["path"], json!(first.path));
    let second = machine.transcript(&["second"]);
    fs::rename(
        &second.path,
        second.path.with_file_name(first.path.file_name().unwrap()),
    )
    .unwrap();
    assert_eq!(service.tail_prompts(REF), ["first"]);
    fs::remove_file(&first.path).unwrap();
    assert_eq!(service.tail_prompts(REF), ["second"]);
}

#[test]
fn a_stored_id_is_checked_again() {
    let machine = Machine::new();
    let transcript = machine.transcript(&["private"]);
    fs::copy(&transcript.path, machine.root.join("above.jsonl")).unwrap();
    machine.serve(&[]).register("s").ok();
    machine.sql("UPDATE registrations SET session = '../above'");
    let error = machine.serve(&[]).tail("").refused(400);
    assert!(error.contains("session id"), "{error}");
}

/// On Unix these are ordinary names of files that do not exist.
#[test]
fn a_name_in_a_record_cannot_reach_past_its_folder_by_windows_rules() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(NO_PROMPTS);
    let outputs = transcript.path.with_extension("").join("tool-results");
    fs::create_dir_all(&outputs).unwrap();
    fs::write(outputs.join("full.txt"), "the whole output").unwrap();
    let secret = machine.home.join("secret.txt");
    for private in [&secret, &outputs.with_file_name("secret.txt")] {
        fs::write(private, "private words").unwrap();
    }
    #[cfg(windows)]
    fs::write(outputs.join("full.txt:hidden.txt"), "private words").unwrap();
    let names = [
        "full.txt",
        r"..\secret.txt",
        r"..\..\..\..\..\secret.txt",
        secret.to_str().unwrap(),
        "C:secret.txt",
        "full.txt:hidden.txt",
        "CON.txt",
        "NUL",
    ];
    for name in names {
        let result = json!({"type": "tool_result", "tool_use_id": name, "content": "the start"});
        let mut record = transcript.record("user", json!({"content": [result]}));
        record["toolUseResult"] = json!({"persistedOutputPath": name, "persistedOutputSize": 99});
        transcript.append(format!("{record}\n"));
    }

    let service = machine.serve(&[]);
    for (index, name) in names.iter().enumerate() {
        let path = format!("/api/v1/transcripts/{}/lines/{index}", transcript.id);
        let entry = service.owner().get(&path).ok().to_string();
        let expected = if index == 0 {
            "the whole output"
        } else {
            "the start"
        };
        assert!(
            entry.contains(expected) && !entry.contains("private"),
            "{name}: {entry}"
        );
    }
    service.register("NUL").ok();
    service.tail("").refused(404);
}

#[test]
fn a_harness_can_rename_and_delete_what_is_being_followed() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["one"]);
    let subagents = transcript.path.with_extension("").join("subagents");
    fs::create_dir_all(&subagents).unwrap();
    let service = machine.serve(&[]);
    let owner = service.owner();
    let _follower = Download::begin(
        &owner,
        &format!("/api/v1/transcripts/{}/stream", transcript.id),
    );
    assert_eq!(search_hits(&owner, "/api/v1/search?q=one").len(), 1);

    // Windows refuses to rename a folder while anything below it is open.
    let folder = transcript.path.parent().unwrap().to_owned();
    let renamed = folder.with_file_name("-renamed");
    wait_until(|| fs::rename(&folder, &renamed).is_ok());
    transcript.path = renamed.join(transcript.path.file_name().unwrap());
    transcript.write_prompts(&["two"]);
    assert_eq!(contents(&owner.page(&transcript.id, "")), ["one", "two"]);
    fs::remove_file(&transcript.path).unwrap();
    wait_until(|| owner.list("") == json!([]));
}
