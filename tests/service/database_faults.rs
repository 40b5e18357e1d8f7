//! A harness's database that is locked, corrupt, replaced, too new or made to mislead.

use std::fs;

use rusqlite::Connection;

use crate::support::*;

const SESSION: &str = "20261226_192200_f5c3cc";

/// A node that has read the recording of Hermes, with the position after the session's last entry.
fn serve_hermes(machine: &Machine) -> (Store, Service, String) {
    let store = Store::load(machine, "hermes", "0.19.0");
    let service = machine.serve(&[]);
    assert_eq!(each(&service.owner().list(""), "/id").len(), 2);
    let page = service.owner().page(SESSION, "");
    let position = format!(
        "since={}&epoch={}",
        page["cursor"],
        page["epoch"].as_str().unwrap()
    );
    (store, service, position)
}

#[track_caller]
fn assert_kept_and_reported(machine: &Machine, service: &Service, cause: &str) {
    let lines = format!("/api/v1/transcripts/{SESSION}/records");
    let refusal =
        eventually(|| Some(service.owner().get(&lines)).filter(|reply| reply.status != 200));
    assert!(refusal.refused(503).contains(cause), "{}", refusal.text());
    let report = machine.run_ok("doctor");
    assert!(
        report
            .lines()
            .any(|line| line.starts_with("hermes: state.db") && line.contains(cause)),
        "{report}"
    );
    assert!(each(&service.owner().list(""), "/id").contains(&json!(SESSION)));
}

#[track_caller]
fn assert_recovers(machine: &Machine, service: &Service, position: &str) {
    let page = service.owner().page(SESSION, position);
    assert_fields(&page, json!({"reset": false, "lines": []}));
    wait_until(|| !machine.run_ok("doctor").contains("cannot be read"));
}

#[test]
fn a_corrupt_or_newer_database_is_reported_and_its_sessions_stay_listed() {
    let machine = Machine::new();
    let (Store { path, connection }, mut service, position) = serve_hermes(&machine);
    drop(connection);
    let whole = fs::read(&path).unwrap();
    let half_zeroed = [&whole[..1024], &vec![0; whole.len() - 1024]].concat();
    for (bytes, cause) in [
        (vec![b'x'; 5000], "not an SQLite database"),
        (half_zeroed, "corrupt"),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_kept_and_reported(&machine, &service, cause);
        service.terminate();
        service = machine.serve(&[]);
        assert_kept_and_reported(&machine, &service, cause);
        fs::write(&path, &whole).unwrap();
        assert_recovers(&machine, &service, &position);
    }

    let store = Store::open(path);
    store.run("UPDATE schema_version SET version = 99");
    assert!(
        machine
            .run_ok("doctor")
            .contains("state.db has a newer schema (version 99, where loggia knows 22)")
    );
    assert_recovers(&machine, &service, &position);
    store.run("ALTER TABLE sessions RENAME COLUMN input_tokens TO tokens_in");
    assert_kept_and_reported(&machine, &service, "no such column: input_tokens");
    store.run("ALTER TABLE sessions RENAME COLUMN tokens_in TO input_tokens");
    assert_recovers(&machine, &service, &position);
}

#[test]
fn a_locked_database_is_reported_and_read_once_it_is_released() {
    let machine = Machine::new();
    let (store, service, position) = serve_hermes(&machine);
    service.terminate();
    store.run("PRAGMA locking_mode = EXCLUSIVE; UPDATE sessions SET title = id");
    let service = machine.serve(&[]);
    assert_kept_and_reported(&machine, &service, "locked");
    drop(store);
    wait_until(|| each(&service.owner().list(""), "/title").contains(&json!(SESSION)));
    assert_recovers(&machine, &service, &position);
}

#[cfg(unix)]
#[test]
fn a_replaced_database_keeps_the_positions_of_the_sessions_that_it_still_has() {
    let machine = Machine::new();
    let (Store { path, connection }, service, position) = serve_hermes(&machine);
    drop(connection);
    let backup = machine.home.join("backup.db");
    fs::copy(&path, &backup).unwrap();
    Store::open(backup.clone()).run(&format!("DELETE FROM sessions WHERE id != '{SESSION}'"));
    fs::rename(backup, &path).unwrap();
    wait_until(|| each(&service.owner().list(""), "/id") == [SESSION]);
    assert_recovers(&machine, &service, &position);
    assert!(machine.run_ok("doctor").contains("state.db was replaced"));

    fs::remove_file(path).unwrap();
    wait_until(|| service.owner().list("") == json!([]));
    assert_eq!(fs::read_dir(machine.data.join("order")).unwrap().count(), 0);
}

#[test]
fn no_view_or_virtual_table_leads_to_a_table_that_is_not_listed() {
    let columns = "session_id, role, content, tool_call_id, tool_calls, timestamp, finish_reason";
    for stand_in in [
        "CREATE VIEW messages AS SELECT * FROM keys".to_owned(),
        format!("CREATE VIRTUAL TABLE messages USING fts5(id, {columns}, content = keys)"),
    ] {
        let machine = Machine::new();
        let store = Store::load(&machine, "hermes", "0.19.0");
        store.run(&format!(
            "CREATE TABLE keys AS SELECT * FROM messages; UPDATE keys SET content = 'sk-secret';
             DROP TABLE messages; {stand_in}"
        ));
        let service = machine.serve(&[]);
        assert_eq!(service.owner().list(""), json!([]));
        let report = machine.run_ok("doctor");
        assert!(report.contains("state.db cannot be read"), "{report}");
        let reply = service
            .owner()
            .get(&format!("/api/v1/transcripts/{SESSION}/records"));
        assert!(reply.refused(404).contains("cannot be read"));
    }
}

#[cfg(unix)]
#[test]
fn a_link_to_a_database_outside_the_root_is_refused() {
    let machine = Machine::new();
    let path = machine.load_fixture("hermes", "0.19.0").remove(0);
    let outside = machine.home.join("state.db");
    fs::rename(&path, &outside).unwrap();
    symlink(&outside, &path).unwrap();
    assert_eq!(machine.serve(&[]).owner().list(""), json!([]));
    assert!(machine.run_ok("doctor").contains("refused links"));
}

/// OpenCode exits if it cannot have its locks at once, as it creates or opens its database.
#[test]
fn a_harness_that_is_starting_never_finds_its_database_locked() {
    let machine = Machine::new();
    let recorded = machine.load_fixture("opencode", "2.2.5").remove(0);
    let service = machine.serve(&[]);
    let session = service.owner().list("")[0]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    service.owner().entries(&session);
    // Reading a database that no harness has open leaves no file beside it.
    assert_eq!(fs::read_dir(recorded.parent().unwrap()).unwrap().count(), 1);
    for channel in 0..100 {
        let connection =
            Connection::open(recorded.with_file_name(format!("opencode-{channel}.db"))).unwrap();
        connection.busy_timeout(std::time::Duration::ZERO).unwrap();
        std::thread::sleep(std::time::Duration::from_micros(channel * 30));
        connection
            .execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE session (id)")
            .unwrap();
    }
}

#[test]
fn a_session_keeps_its_epoch_after_its_order_could_not_be_saved_for_a_while() {
    const STORED: &str = "ses_ordered";
    let machine = Machine::new();
    let store = Store::load(&machine, "opencode", "2.2.5");
    store.add_session(STORED);
    store.put_prompt(STORED, 0, "prompt 0");
    let service = machine.serve(&[]);
    let epoch = service.owner().page(STORED, "")["epoch"].take();
    let add_prompt = |n: usize| {
        store.put_prompt(STORED, n, &format!("prompt {n}"));
        wait_until(|| service.owner().page(STORED, "")["total"] == n + 1);
    };

    // With a file in the folder's place, saving fails as it does on a full disk.
    let (folder, aside) = (machine.data.join("order"), machine.data.join("aside"));
    // Once indexing is over, nothing else writes to the folder.
    search_hits(&service.owner(), "/api/v1/search?q=prompt");
    let while_saving_fails = |action: &dyn Fn()| {
        fs::rename(&folder, &aside).unwrap();
        fs::write(&folder, "").unwrap();
        action();
        fs::remove_file(&folder).unwrap();
        fs::rename(&aside, &folder).unwrap();
    };
    while_saving_fails(&|| add_prompt(1));
    add_prompt(2);

    // The order is also saved if the session has gone quiet by the time that this is possible.
    let saved_bytes = || -> u64 {
        let files = fs::read_dir(&folder).unwrap();
        files
            .map(|file| file.unwrap().metadata().unwrap().len())
            .sum()
    };
    let bytes_before = saved_bytes();
    while_saving_fails(&|| add_prompt(3));
    wait_until(|| saved_bytes() > bytes_before);
    drop(service);

    let page = machine.serve(&[]).owner().page(STORED, "");
    assert_eq!(contents(&page), numbered(0..4));
    assert_eq!(page["epoch"], epoch);
}
