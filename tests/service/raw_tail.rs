//! The raw tail: the last records of a registered session, exactly as the harness wrote them.

use std::fs;

use crate::support::*;

#[test]
fn the_default_is_200_records_and_0_is_all() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&numbered(0..9000));
    let service = machine.serve(&[]);
    service.register(&transcript.id).ok();
    assert_eq!(service.tail_prompts(REF), numbered(8800..9000));
    for (query, count, truncated) in [
        ("tail=0", 9000, false),
        ("tail=9000", 9000, false),
        ("tail=8999", 8999, true),
    ] {
        let tail = service.tail(query).ok();
        assert_eq!(
            each(&tail["entries"], "/message/content"),
            numbered(9000 - count..9000)
        );
        assert_eq!(tail["totalLines"], 9000);
        assert_eq!(tail["truncated"], json!(truncated));
    }
    transcript.write_prompts(&["one more"]);
    assert_eq!(
        service.tail("tail=1").ok()["entries"][0]["message"]["content"],
        "one more"
    );
    for bad in ["-1", "1.5", "many", "99999999999999999999"] {
        let error = service.tail(&format!("tail={bad}")).refused(400);
        assert!(error.contains("`tail`"), "{error}");
    }
}

#[test]
fn a_recorded_file_comes_back_byte_for_byte_however_it_was_saved() {
    let machine = Machine::new();
    machine.load_claude_fixture("2.1.358-tui");
    let path = machine
        .root
        .join(format!("-home-dev-shop/{}.jsonl", scenario(21)));
    let clean = fs::read_to_string(&path).unwrap();
    let service = machine.serve(&[]);
    service.register(&scenario(21)).ok();
    let expected = service.tail("tail=0").body;
    assert!(
        expected.ends_with(
            format!("\"entries\":[{}]}}", clean.trim_end().replace('\n', ",")).as_bytes()
        )
    );
    for saved in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\n \n\n"),
        clean.trim_end().into(),
    ] {
        fs::write(&path, saved).unwrap();
        assert!(service.tail("tail=0").body == expected);
    }
}

#[test]
fn damage_stays_in_place_and_the_answer_parses_strictly() {
    let machine = Machine::new();
    let transcript = machine.transcript(&["first"]);
    let deep = format!("{{\"a\":{}{}}}\n", "[".repeat(5000), "]".repeat(5000));
    transcript.append(b"not json\n[1]\n{\"n\":NaN}\n{\"t\":\"\xff \\ud83d\"}\n{\"n\":1.50E+400}\n");
    transcript.append(deep + "{\"half\":\"wri");
    let service = machine.serve(&[]);
    service.register(&transcript.id).ok();
    let entries = service.tail("").ok()["entries"].take();
    let malformed = json!([
        null,
        "not json",
        "[1]",
        "{\"n\":NaN}",
        null,
        null,
        null,
        "{\"half\":\"wri"
    ]);
    assert_eq!(json!(each(&entries, "/malformed")), malformed);
    assert_eq!(entries[4]["t"], "\u{fffd} \u{fffd}");
    assert!(service.tail("").text().contains("{\"n\":1.50E+400}"));
    let below = entries[6]
        .pointer(&format!("/a{}", "/0".repeat(99)))
        .unwrap();
    assert_eq!(*below, "[".repeat(4901) + &"]".repeat(4901));
}

#[test]
fn a_record_past_the_limit_is_an_excerpt_and_reading_goes_on() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(NO_PROMPTS);
    transcript.append("x".repeat(5000));
    let file = fs::File::options().write(true).open(&transcript.path);
    write_at(&file.unwrap(), b"\n", (128 << 20) + 1);
    transcript.write_prompts(&["after"]);
    let service = machine.serve(&[]);
    service.register(&transcript.id).ok();
    let entries = service.tail("").ok()["entries"].take();
    assert_eq!(entries[0]["malformed"], json!("x".repeat(4096)));
    assert_eq!(entries[1]["message"]["content"], "after");
}

#[test]
fn a_cursor_session_gives_a_404_that_explains_why() {
    let machine = Machine::new();
    let transcript = machine.transcript(&["not Cursor's"]);
    let service = machine.serve(&[]);
    assert_eq!(
        service
            .register_with(&transcript.id, json!({"harness": "cursor"}))
            .ok()["harness"],
        "cursor"
    );
    let error = service.tail("").refused(404);
    assert!(
        error.contains("Cursor keeps its chats in an undocumented store"),
        "{error}"
    );
}

#[test]
fn a_cached_tail_shows_an_edit_that_keeps_the_files_size_and_time() {
    let machine = Machine::new();
    let transcript = machine.transcript(&numbered(0..200));
    let service = machine.serve(&[]);
    service.register(&transcript.id).ok();
    let file = fs::File::options()
        .write(true)
        .open(&transcript.path)
        .unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    let mut prompts = numbered(0..200);
    let text = fs::read_to_string(&transcript.path).unwrap();
    let at = text.find(&prompts[100]).unwrap() as u64;
    for letter in ["X", "Y", "Z"] {
        assert_eq!(
            [service.tail_prompts(REF), service.tail_prompts(REF)],
            [prompts.clone(), prompts.clone()]
        );
        write_at(&file, letter.as_bytes(), at);
        file.set_modified(modified).unwrap();
        prompts[100].replace_range(..1, letter);
    }
    assert_eq!(service.tail_prompts(REF), prompts);
}
