//! Large entries, records, images, memories, exports and errors.

use std::fs;

use super::{Reader, deployment::Options};
use crate::support::*;

/// What a reader with no files says when it is asked for something that only a file holds.
fn why_it_is_missing(reader: Reader) -> &'static str {
    if reader.is_pushed() {
        "not sent"
    } else {
        "file is gone"
    }
}

pub fn entries_and_pages_keep_their_size_limits(reader: Reader) {
    let machine = Machine::new();
    let prompts: Vec<_> = (0..60)
        .map(|n| format!("{n} {}", "語".repeat(9000)))
        .collect();
    let giant = "🙂\u{1}".repeat(200_000);
    let mut transcript = machine.transcript(&prompts);
    transcript.write_prompts(&[&giant]);
    let id = &transcript.id;
    // Indexing this much text for search is slow, and is not what this checks.
    let options = Options {
        service_flags: &["--no-search"],
        runtime: None,
    };
    let deployment = reader.start_with(&machine, options);

    // This checks the size of each page as it reads.
    let entries = deployment
        .client()
        .read_all_pages(&deployment.transcript_path(id, "lines?"), 0);
    assert!(contents(&entries)[..60] == prompts);
    let shortened = &entries[60];
    assert!(shortened["cut"].as_u64() > Some(2_000_000));
    assert!(shortened.to_string().len() <= 256 << 10);

    let uncut = deployment.get_in(id, "lines/60").ok();
    assert!(uncut["content"] == giant);
    assert_eq!(uncut.get("cut"), None);
    deployment.get_in(id, "lines/61").refused(404);

    let small = deployment.get_in(id, "lines?maxBytes=2000");
    assert!(small.body.len() <= 2000);
    assert_eq!(
        each(&small.ok()["lines"], "/cut"),
        [shortened["cut"].clone()]
    );
    let medium = deployment.page(id, "since=0&maxBytes=60000");
    assert!(contents(&medium) == prompts[..2]);
    assert_eq!(medium["more"], true);
}

pub fn records_and_images_come_only_from_files(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["one", "two"]);
    let image = |media_type| {
        // The data is the first six bytes of a PNG file.
        json!({"type": "image", "source": {"media_type": media_type, "data": "iVBORw0K"}})
    };
    transcript.write(
        "user",
        json!({"content": [image("image/png"), image("image/svg+xml")]}),
    );
    let id = &transcript.id;
    let deployment = reader.start(&machine);
    assert_eq!(deployment.get_in(id, "lines/2").ok()["images"], 2);

    let records = deployment.get_in(id, "records?tail=2");
    let png = deployment.get_in(id, "lines/2/images/0");
    if !reader.has_files() {
        assert!(records.refused(404).contains(why_it_is_missing(reader)));
        assert!(png.refused(404).contains(why_it_is_missing(reader)));
        return;
    }
    assert_eq!(records.header("content-type"), Some("application/json"));
    let expected = json!({
        "harnessSessionId": id,
        "path": transcript.path,
        "totalLines": 3,
        "truncated": true,
        "workItem": null,
    });
    assert_fields(&records.ok(), expected);
    assert_eq!(records.ok()["entries"][0]["message"]["content"], "two");
    assert_eq!(
        deployment.get_in(id, "records?tail=0").ok()["truncated"],
        false
    );

    assert_eq!(png.header("content-type"), Some("image/png"));
    assert_eq!(png.body, b"\x89PNG\r\n");
    assert!(
        png.header("content-security-policy")
            .unwrap()
            .contains("sandbox")
    );
    // An SVG image could hold a script.
    deployment.get_in(id, "lines/2/images/1").refused(404);
    deployment.get_in(id, "lines/2/images/2").refused(404);
}

pub fn memories_come_only_from_files(reader: Reader) {
    let machine = Machine::new();
    let folder = machine.transcript(&["go"]).path.with_file_name("memory");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("prices.md"), "In cents.").unwrap();
    let deployment = reader.start(&machine);
    let get = |query| deployment.client().get(&format!("{SHOP}/memories?{query}"));

    assert!(get("scope=TEAM").refused(400).contains("scope"));
    for query in ["", "scope=LOCAL"] {
        if reader.has_files() {
            let entries = get(query).ok()["entries"].take();
            assert_eq!(each(&entries, "/id"), ["-home-dev-shop/prices.md"]);
            assert_fields(
                &entries[0],
                json!({"scope": "LOCAL", "content": "In cents."}),
            );
        } else {
            assert!(get(query).refused(404).contains(why_it_is_missing(reader)));
        }
    }
}

pub fn exports_are_complete_in_each_format(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["the start"]);
    // This output is too long for a page, which would cut off its end.
    transcript.write_command(
        "make",
        &format!("{}the middle", "long ".repeat(60_000)),
        true,
    );
    transcript.write_reply("the end");
    let deployment = reader.start(&machine);
    for (format, media_type) in [
        ("markdown", "text/markdown"),
        ("html", "text/html"),
        ("jsonl", "application/x-ndjson"),
        ("atif", "application/json"),
    ] {
        println!("format: {format}");
        let export = deployment.get_in(&transcript.id, &format!("export?format={format}"));
        let header = |name| export.header(name).unwrap();
        assert!(header("content-type").starts_with(media_type));
        assert!(header("content-disposition").starts_with("attachment"));
        assert!(header("content-security-policy").starts_with("sandbox"));
        assert_eq!(header("x-content-type-options"), "nosniff");
        for text in ["the start", "the middle", "the end"] {
            assert!(export.text().contains(text), "{text}");
        }
    }
}

pub fn errors_have_the_same_status(reader: Reader) {
    let machine = Machine::new();
    let transcript = machine.transcript(&["one"]);
    let id = &transcript.id;
    let deployment = reader.start(&machine);

    let too_long = format!("search?q={}", "x".repeat(1025));
    for (route, parameter) in [
        ("transcripts?state=asleep", "`state`"),
        ("transcripts?limit=0", "`limit`"),
        ("transcripts?limit=1001", "`limit`"),
        ("transcripts?after=nonsense", "`after`"),
        ("search", "`q`"),
        (&too_long, "`q`"),
        ("search?q=a&session=../a", "`session`"),
        ("search?q=a&after=nonsense", "`after`"),
        ("usage?tz=Nowhere", "`tz`"),
        ("usage?from=yesterday", "`from`"),
    ] {
        assert!(
            deployment.get(route).refused(400).contains(parameter),
            "{route}"
        );
    }
    for (route, parameter) in [
        ("lines?since=-1", "`since`"),
        ("lines?limit=0", "`limit`"),
        ("lines?since=1&before=2", "`before`"),
        ("lines?types=users", "`types`"),
        ("lines?wait=-1", "`wait`"),
        ("lines?maxBytes=1999", "`maxBytes`"),
        ("lines/first", "`n`"),
        ("records?tail=-1", "`tail`"),
        ("export?format=pdf", "`format`"),
    ] {
        assert!(
            deployment
                .get_in(id, route)
                .refused(400)
                .contains(parameter),
            "{route}"
        );
    }

    deployment.get("transcripts/..%2Fa").refused(400);
    deployment.get("transcripts/unknown").refused(404);
    deployment
        .get_in(id, "lines/18446744073709551615")
        .refused(404);
    let unknown = deployment.expected_href("unknown");
    for route in [
        "lines",
        "lines/0",
        "lines/0/images/0",
        "records",
        "stream",
        "export",
    ] {
        deployment
            .client()
            .get(&format!("{unknown}/{route}"))
            .refused(404);
    }
    if reader.is_fleet() {
        let error = deployment
            .get(&format!("transcripts/{id}/lines"))
            .refused(404);
        assert!(error.contains("`href`"));
    }
    let stranger = deployment.client().service.with_token("unknown");
    stranger.get(&deployment.path("transcripts")).refused(401);
}
