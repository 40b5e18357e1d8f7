//! Pages of one transcript: which positions they cover, their epoch, and waiting for an entry.

use super::Reader;
use crate::support::*;

pub fn pages_cover_the_positions_asked_for(reader: Reader) {
    let machine = Machine::new();
    let transcript = machine.transcript(&numbered(0..10));
    let deployment = reader.start(&machine);
    for (query, start, cursor, more, reset) in [
        ("", 0, 10, false, false),
        ("limit=3", 7, 10, true, false),
        ("limit=18446744073709551615", 0, 10, false, false),
        ("since=4", 4, 10, false, false),
        ("since=4&limit=3", 4, 7, true, false),
        ("since=7&limit=3", 7, 10, false, false),
        ("since=10", 10, 10, false, false),
        ("since=10&wait=0.05", 10, 10, false, false),
        ("since=9&wait=600", 9, 10, false, false),
        ("before=7&limit=3", 4, 7, true, false),
        ("before=2&limit=3", 0, 2, false, false),
        ("before=0", 0, 0, false, false),
        ("before=99", 0, 10, false, false),
        ("since=11&limit=2", 0, 2, true, true),
        ("since=18446744073709551615", 0, 10, false, true),
        ("since=4&epoch=old", 0, 10, false, true),
        ("since=4&epoch=0", 0, 10, false, true),
        ("before=4&epoch=old&limit=2", 0, 2, true, true),
    ] {
        println!("query: {query}");
        let page = deployment.page(&transcript.id, query);
        let expected = json!({
            "runtime": "claude-code",
            "supported": true,
            "start": start,
            "cursor": cursor,
            "total": 10,
            "more": more,
            "reset": reset,
            "live": reader != Reader::KeptAfterDeletion,
            "gap": null,
        });
        assert_fields(&page, expected);
        assert_eq!(contents(&page), numbered(start..cursor));
    }
}

pub fn pages_filtered_by_type_keep_their_positions(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["one"]);
    transcript.write_command("ls", "a", false);
    transcript.write_reply("two");
    transcript.write_command("ls", "b", false);
    let deployment = reader.start(&machine);
    for (query, positions, cursor, more) in [
        ("since=0&types=user,agent", vec![0, 3], 6, false),
        ("since=0&types=tool_call&limit=1", vec![1], 4, true),
        ("types=tool_result&limit=1", vec![5], 6, true),
        ("before=4&types=tool_result", vec![2], 4, false),
        ("since=0&types=thinking", vec![], 6, false),
    ] {
        println!("query: {query}");
        let page = deployment.page(&transcript.id, query);
        assert_eq!(each(&page["lines"], "/n"), positions);
        assert_fields(&page, json!({"cursor": cursor, "more": more, "total": 6}));
    }
}

pub fn pages_keep_their_epoch_until_the_file_is_rewritten(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["one"]);
    let deployment = reader.start(&machine);
    let first = deployment.page(&transcript.id, "");
    let from_first = format!("since=1&epoch={}", first["epoch"].as_str().unwrap());

    transcript.move_to(&machine.root.join("-worktree"));
    transcript.write_prompts(&["two"]);
    deployment.sync(&transcript);
    let appended = deployment.page(&transcript.id, &from_first);
    assert_eq!(contents(&appended), ["two"]);
    assert_fields(&appended, json!({"epoch": first["epoch"], "reset": false}));

    transcript.replace(&["a", "b", "c"]);
    deployment.sync(&transcript);
    let rewritten = deployment.page(&transcript.id, &from_first);
    assert_eq!(contents(&rewritten), ["a", "b", "c"]);
    assert_fields(&rewritten, json!({"start": 0, "total": 3, "reset": true}));
    assert_ne!(rewritten["epoch"], first["epoch"]);
    assert_fields(
        &deployment.summary(&transcript.id),
        json!({"title": "a", "total": 3}),
    );
}

pub fn pages_wait_for_the_next_wanted_entry(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["old"]);
    let deployment = reader.start(&machine);
    let path = deployment.transcript_path(&transcript.id, "lines?since=1&wait=60&types=agent");
    let page = deployment.get_while(&path, || {
        transcript.write_command("ls", "", false);
        deployment.sync(&transcript);
        transcript.write_reply("new");
        deployment.sync(&transcript);
    });
    assert_eq!(contents(&page), ["new"]);
    assert_fields(&page, json!({"start": 1, "cursor": 4, "reset": false}));
}
