//! Windows, limits and epochs.

use std::fs;

use crate::support::*;

#[test]
fn each_window_covers_what_it_says() {
    let machine = Machine::new();
    let transcript = machine.transcript(&numbered(0..10));
    let service = machine.serve(&[]);
    for (query, start, cursor, more, reset) in [
        ("", 0, 10, false, false),
        ("limit=3", 7, 10, true, false),
        ("since=4", 4, 10, false, false),
        ("since=4&limit=3", 4, 7, true, false),
        ("since=7&limit=3", 7, 10, false, false),
        ("since=10", 10, 10, false, false),
        ("before=7&limit=3", 4, 7, true, false),
        ("before=2&limit=3", 0, 2, false, false),
        ("before=99", 0, 10, false, false),
        ("since=11&limit=2", 0, 2, true, true),
        ("since=4&epoch=old", 0, 10, false, true),
    ] {
        let page = service.owner().page(&transcript.id, query);
        assert_eq!(
            json!([
                page["start"],
                page["cursor"],
                page["more"],
                page["reset"],
                page["total"]
            ]),
            json!([start, cursor, more, reset, 10]),
            "{query}"
        );
        assert_eq!(contents(&page), numbered(start..cursor), "{query}");
    }
    for (query, name) in [
        ("since=-1", "since"),
        ("limit=0", "limit"),
        ("since=1&before=2", "before"),
        ("types=users", "types"),
        ("wait=-1", "wait"),
        ("maxBytes=1999", "maxBytes"),
    ] {
        assert!(
            service
                .owner()
                .get(&format!(
                    "/api/v1/transcripts/{}/lines?{query}",
                    transcript.id
                ))
                .refused(400)
                .contains(name)
        );
    }
}

#[test]
fn a_filter_keeps_positions() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["one"]);
    transcript.run("ls", "a", false);
    transcript.answer("two");
    transcript.run("ls", "b", false);
    let page = machine
        .serve(&[])
        .owner()
        .page(&transcript.id, "since=0&types=user,agent");
    assert_eq!(
        json!([each(&page["lines"], "/n"), page["cursor"], page["more"]]),
        json!([[0, 3], 6, false])
    );
}

#[test]
fn the_size_limit_loses_nothing() {
    let machine = Machine::new();
    let (prompts, giant) = (
        (0..60)
            .map(|n| format!("{n} {}", "語".repeat(9000)))
            .collect::<Vec<_>>(),
        "🙂\u{1}".repeat(200_000),
    );
    let mut transcript = machine.transcript(&prompts);
    transcript.say(&[&giant]);
    let service = machine.serve(&[]);
    let (owner, path) = (
        service.owner(),
        format!("/api/v1/transcripts/{}/lines", transcript.id),
    );
    let entries = owner.entries(&transcript.id);
    assert_eq!(contents(&entries)[..60], prompts);
    assert!(
        entries[60]["cut"].as_u64() > Some(2_000_000) && entries[60].to_string().len() <= 256 << 10
    );
    assert_eq!(owner.get(&format!("{path}/60")).ok()["content"], giant);
    let small = owner.get(&format!("{path}?maxBytes=2000"));
    assert!(small.body.len() <= 2000 && small.ok()["lines"][0]["cut"] == entries[60]["cut"]);
    owner.get(&format!("{path}/61")).refused(404);
}

#[test]
fn an_epoch_lasts_as_long_as_the_bytes_that_it_numbered() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&numbered(0..200));
    let epoch = |service: &Service, id: &str| service.owner().page(id, "limit=1")["epoch"].take();
    let first = epoch(&machine.serve(&[]), &transcript.id);

    transcript.move_to(&machine.root.join("-worktree"));
    transcript.say(&["moved"]);
    let _ = fs::remove_dir_all(machine.data.join("index"));
    let service = machine.serve(&[]);
    assert_eq!(epoch(&service, &transcript.id), first);

    // The same size, the same first bytes and the same last.
    let rewrite = |from, to| {
        fs::write(
            &transcript.path,
            fs::read_to_string(&transcript.path)
                .unwrap()
                .replace(from, to),
        )
        .unwrap()
    };
    rewrite("prompt 100", "PROMPT 100");
    let second = epoch(&service, &transcript.id);
    assert_ne!(second, first);
    assert_eq!(
        contents(&service.owner().page(&transcript.id, "since=100&limit=1")),
        ["PROMPT 100"]
    );
    service.terminate();
    rewrite("prompt 101", "PROMPT 101");
    assert_ne!(epoch(&machine.serve(&[]), &transcript.id), second);
}
