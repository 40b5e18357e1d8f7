//! loggia opens only transcripts inside a harness's folder, whatever links or ids it is given.

use std::{
    fs,
    os::unix::{fs::symlink, net::UnixListener},
    path::Path,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
};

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
    let path = machine.root.join("-a/s.jsonl");
    let folder = path.parent().unwrap();
    let service = machine.serve(&[]);
    service.register_with("s", json!({"cwd": "/a"})).ok();
    let missing = service.tail("").refused(404);
    assert!(missing.contains(path.to_str().unwrap()));

    let link = |target: &Path| symlink(target, &path).unwrap();
    let unservable_files: [&dyn Fn(); 9] = [
        &|| link(&outside),
        &|| link(Path::new("../../../outside.jsonl")),
        &|| link(&sibling),
        &|| link(&key),
        &|| link(&path),
        &|| link(Path::new("absent.jsonl")),
        &|| fs::create_dir(&path).unwrap(),
        &|| {
            assert!(
                Command::new("mkfifo")
                    .arg(&path)
                    .status()
                    .unwrap()
                    .success()
            )
        },
        &|| drop(UnixListener::bind(&path).unwrap()),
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

#[test]
fn a_link_swapped_in_during_a_request_is_never_followed_outside() {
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
