//! Unreadable folders, full disks, corrupt databases and exhausted filesystem watches. loggia must
//! report each one, lose nothing, and recover when it can.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use crate::support::*;

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn an_unreadable_folder_is_not_a_deleted_one_even_after_a_restart() {
    for restarts in [false, true] {
        let Some(machine) = Machine::unprivileged() else {
            return;
        };
        let mut transcript = machine.transcript(&["before"]);
        let token = machine.add_local_workspace();
        let mut service = machine.serve(&["--keep"]);
        let epoch = service.owner().page(&transcript.id, "")["epoch"].take();
        assert_eq!(
            contents(&service.with_token(&token).get(FEED).ok()),
            ["before"]
        );
        wait_until(|| machine.count("SELECT count(*) FROM archive_chunks") == 1);

        let folder = transcript.path.parent().unwrap().to_owned();
        set_mode(&folder, 0o000);
        if restarts {
            service.terminate();
            service = machine.serve(&["--keep"]);
        }
        let owner = service.owner();
        let poller = service.with_token(&token);
        let refusal = poller.get(&format!(
            "/workspaces/shop/transcripts/{}/lines",
            transcript.id
        ));
        assert!(refusal.refused(503).contains("Permission denied"));
        let listed = owner.list("");
        assert_eq!(each(&listed, "/total"), [1]);
        assert_eq!(each(&listed, "/fileGone"), vec![Value::Null]);
        let from_the_start = poller.get(&format!("{FEED}?since=0"));
        assert!(from_the_start.status == 503 || contents(&from_the_start.ok()) == ["before"]);
        assert_ne!(
            owner.get("/api/v1/diagnosis").ok()["roots"][0]["unreadable"],
            0
        );

        let mut other = machine.transcript_in(&format!("{CWD}/sub"), &["meanwhile"]);
        let mut feed = poller.stream(&format!("{FEED}/stream?since=1"));
        assert_eq!(feed.next_contents(1), ["meanwhile"]);
        set_mode(&folder, 0o700);
        transcript.write_prompts(&["after"]);
        assert_eq!(feed.next_contents(1), ["after"]);
        other.write_prompts(&["last"]);
        assert_eq!(feed.next_contents(1), ["last"]);
        assert_eq!(owner.page(&transcript.id, "")["epoch"], epoch);
        wait_until(|| search_hits(&owner, "/api/v1/search?q=before").len() == 1);
    }
}

#[test]
fn a_file_becomes_searchable_once_it_can_be_read() {
    let Some(machine) = Machine::unprivileged() else {
        return;
    };
    let transcript = machine.transcript(&["finished"]);
    let service = machine.serve(&["--no-search"]);
    service.owner().page(&transcript.id, "");
    service.terminate();

    set_mode(&transcript.path, 0o000);
    let service = machine.serve(&[]);
    let found = || search_hits(&service.owner(), "/api/v1/search?q=finished").len();
    assert_eq!(found(), 0);
    for command in [&["search", "finished"][..], &["usage"]] {
        let notices = String::from_utf8(machine.run(command).stderr).unwrap();
        assert!(
            notices.contains("1 file or folder could not be read"),
            "{notices}"
        );
    }
    set_mode(&transcript.path, 0o644);
    wait_until(|| found() == 1);
}

#[test]
fn a_file_that_was_never_readable_does_not_look_like_nothing() {
    let Some(machine) = Machine::unprivileged() else {
        return;
    };
    let transcript = machine.transcript(&["needle"]);
    set_mode(&transcript.path, 0o000);
    let service = machine.serve(&[]);
    let counts = || {
        ["transcripts", "usage", "search?q=needle"].map(|route| {
            service
                .owner()
                .get_when_indexed(&format!("/api/v1/{route}"))["unreadable"]
                .take()
        })
    };
    assert_eq!(counts(), [1, 1, 1]);
    assert_eq!(
        service.owner().get("/api/v1/diagnosis").ok()["roots"][0]["unreadable"],
        1
    );
    assert!(
        String::from_utf8(machine.run(&["ls"]).stderr)
            .unwrap()
            .contains("could not be read")
    );
    set_mode(&transcript.path, 0o644);
    wait_until(|| service.owner().list("")[0]["id"] == transcript.id);
    assert_eq!(counts(), [Value::Null, Value::Null, Value::Null]);
}

#[test]
fn a_push_fails_if_a_folder_could_not_be_read() {
    let Some(node_machine) = Machine::unprivileged() else {
        return;
    };
    let gateway_machine = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop --push");
    let gateway = gateway_machine.gateway(&[]);
    let hidden = node_machine.transcript(&["hidden"]);
    node_machine.transcript_in("/other", &["plain"]);
    set_mode(hidden.path.parent().unwrap(), 0o000);
    assert!(one_line_failure(node_machine.push(&gateway.url, &token)).contains("cannot be read"));
    set_mode(hidden.path.parent().unwrap(), 0o700);
    assert_eq!(
        contents(&gateway.with_token(&token).get(FEED).ok()),
        ["plain"]
    );
}

#[test]
fn a_node_with_no_filesystem_watches_left_polls_and_reports_it() {
    for (kind, limit, watching) in [
        ("watches", 0, "polled"),
        ("watches", 1, "partly_watched"),
        ("instances", 0, "polled"),
    ] {
        let Some(machine) = Machine::with_inotify(kind, limit) else {
            return;
        };
        let mut first = machine.transcript(&["old"]);
        let token = machine.add_local_workspace();
        let service = machine.serve(&[]);
        let mut feed = service.with_token(&token).stream(&format!("{FEED}/stream"));
        first.write_prompts(&["appended"]);
        assert_eq!(feed.next_contents(1), ["appended"]);
        machine.transcript_in(&format!("{CWD}/new"), &["in a new folder"]);
        assert_eq!(feed.next_contents(1), ["in a new folder"]);
        assert_eq!(
            service.owner().get("/api/v1/diagnosis").ok()["roots"][0]["watching"],
            watching
        );
    }
}

#[test]
fn a_full_disk_serves_nothing_unaudited_and_recovers_by_itself() {
    let Some(machine) = Machine::with_small_disk(16) else {
        return;
    };
    let mut transcript = machine.transcript(&["before"]);
    let token = machine.add_local_workspace();
    let service = machine.serve(&["--keep"]);
    let poller = service.with_token(&token);
    poller.get(FEED).ok();
    machine.with_full_disk(|| {
        transcript.write_prompts(&["meanwhile"]);
        let first_failure = eventually(|| {
            let reply = poller.get(FEED);
            (reply.status != 200).then_some(reply)
        });
        first_failure.refused(503);
        service.get("/api/v1/health").ok();
    });
    assert_eq!(contents(&poller.get(FEED).ok()), ["before", "meanwhile"]);
    wait_until(|| search_hits(&poller, "/workspaces/shop/search?q=meanwhile").len() == 1);
    machine.run_ok("audit verify");
}

#[test]
fn the_search_index_stops_short_of_filling_the_disk() {
    let Some(machine) = Machine::with_small_disk(8) else {
        return;
    };
    // No word repeats, so the index of these would be larger than the disk.
    let words = |n: u64| {
        (0..500)
            .map(|k| format!("{:x} ", (n * 500 + k).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
            .collect::<String>()
    };
    let transcript = machine.transcript(&(0..1200).map(words).collect::<Vec<_>>());
    let service = machine.serve(&[]);
    wait_until(|| {
        service
            .log()
            .contains("the search index has stopped growing")
    });
    let owner = service.owner();
    for _ in 0..20 {
        assert_eq!(owner.page(&transcript.id, "limit=1")["total"], 1200);
    }
    assert_eq!(owner.get("/api/v1/search?q=absent").ok()["indexing"], true);
}

#[test]
fn a_newer_or_corrupt_database_is_refused_untouched() {
    /// Takes the bytes of a healthy database, and returns those to put in its place.
    type Damage = fn(&Machine, Vec<u8>) -> Vec<u8>;
    let damages: [(&str, Damage); 4] = [
        ("a newer loggia wrote it", |machine, _| {
            machine.sql("INSERT INTO _sqlx_migrations VALUES (9999, 'later', CURRENT_TIMESTAMP, TRUE, x'00', 0);
                 PRAGMA journal_mode = DELETE");
            fs::read(machine.data.join("loggia.db")).unwrap()
        }),
        ("corrupt", |_, _| "not a database\n".repeat(100).into()),
        ("corrupt", |_, bytes| bytes[..bytes.len() / 2].into()),
        ("corrupt", |_, mut bytes| {
            let middle = bytes.len() / 8192 * 4096;
            bytes[middle..middle + 4096].fill(0x55);
            bytes
        }),
    ];
    for (cause, damage) in damages {
        let machine = Machine::new();
        machine.add_local_workspace();
        let path = machine.data.join("loggia.db");
        let damaged = damage(&machine, fs::read(&path).unwrap());
        fs::write(&path, &damaged).unwrap();
        for command in [&["serve"][..], &["gateway"], &["token", "list"]] {
            let line = one_line_failure(machine.run(command));
            assert!(line.contains(cause), "{line}");
            assert!(line.contains("loggia.db"), "{line}");
        }
        assert!(fs::read(&path).unwrap() == damaged);
    }
}

#[test]
fn corruption_in_a_large_database_stops_all_writing_once_it_is_found() {
    let gateway_machine = Machine::new();
    let node_machine = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop --push");
    node_machine.transcript(&["stored"]);
    let gateway = gateway_machine.gateway(&["--no-search"]);
    stdout(node_machine.push(&gateway.url, &token));
    gateway.terminate();
    let page = gateway_machine
        .count("SELECT rootpage FROM sqlite_schema WHERE name = 'archive_chunks'")
        as usize;
    gateway_machine
        .sql("CREATE TABLE padding AS SELECT zeroblob(40000000); PRAGMA wal_checkpoint(TRUNCATE)");
    let path = gateway_machine.data.join("loggia.db");
    let mut bytes = fs::read(&path).unwrap();
    bytes[(page - 1) * 4096..page * 4096].fill(0x55);
    fs::write(&path, bytes).unwrap();

    let gateway = gateway_machine.gateway(&["--no-search"]);
    gateway.with_token(&token).get("/api/v1/me").ok();
    let events = gateway_machine.count("SELECT count(*) FROM events");
    let error = gateway.with_token(&token).get(FEED).refused(503);
    assert!(error.contains("corrupt"), "{error}");
    gateway.with_token(&token).get("/api/v1/me").refused(503);
    assert_eq!(gateway_machine.count("SELECT count(*) FROM events"), events);
}

#[test]
#[cfg(target_os = "linux")]
fn summaries_that_the_disk_loses_are_made_again() {
    let machine = Machine::new();
    let transcripts = ["one", "two", "three"].map(|prompt| machine.transcript(&[prompt]));
    // After a restart, the first pass packs every summary.
    let first = machine.serve(&["--no-search"]);
    wait_until(|| first.owner().get("/api/v1/overview").ok()["total"] == transcripts.len());
    first.terminate();
    let service = machine.serve(&["--no-search"]);
    let list = || service.owner().get("/api/v1/transcripts").ok();
    let is_whole = |list: &Value| list["transcripts"].as_array().unwrap().len() == 3;
    wait_until(|| list()["indexing"] == false);

    let is_unnamed_data_file = |link: &PathBuf| {
        fs::read_link(link).is_ok_and(|file| file.starts_with(&machine.data) && !file.exists())
    };
    let open_files = fs::read_dir(format!("/proc/{}/fd", service.pid())).unwrap();
    let mut links = open_files.map(|entry| entry.unwrap().path());
    fs::write(links.find(is_unnamed_data_file).unwrap(), "").unwrap();

    wait_until(|| {
        let list = list();
        assert!(is_whole(&list) || list["indexing"] == true, "{list}");
        is_whole(&list) && service.log().contains("cannot read a summary")
    });
}
