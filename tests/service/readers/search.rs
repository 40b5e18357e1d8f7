//! Searching entries.

use super::{Reader, deployment::Options};
use crate::support::*;

pub fn search_finds_words_and_phrases_within_filters(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["Fix the Café total", "修改购物车的总价"]);
    let input = json!({"file_path": "src/main.rs", "content": "fn deep_inside() {}"});
    transcript.write_tool_call("Write", input);
    transcript.write_command("make", "\u{1b}[31mfailed\u{1b}[0m at total", true);
    let mut other = machine.transcript_in("/home/dev/other", &["another total"]);
    for minutes_ago in (1..=10).rev() {
        other.minutes_ago = minutes_ago;
        other.write_prompts(&[format!("needle {minutes_ago}")]);
    }
    let deployment = reader.start(&machine);

    let in_other = format!("total&session={}", other.id);
    for (query, snippets) in [
        ("total+CAFÉ", vec!["Fix the Café total"]),
        ("%22café+total%22", vec!["Fix the Café total"]),
        ("%22total+café%22", vec![]),
        ("购物车", vec!["修改购物车的总价"]),
        ("购车", vec![]),
        (
            "deep_inside+src/main.rs",
            vec!["Write: src/main.rs fn deep_inside() {}"],
        ),
        ("total&types=tool_result", vec!["failed at total"]),
        ("total&cwd=/home/dev/other", vec!["another total"]),
        (&in_other, vec!["another total"]),
        ("total&session=unknown", vec![]),
        ("total&runtime=pi", vec![]),
        ("total*+OR+(%22", vec![]),
        ("***", vec![]),
        ("%00", vec![]),
    ] {
        assert_eq!(
            each(&deployment.search(query), "/snippet"),
            snippets,
            "{query}"
        );
    }

    // These take more than one request, and come newest first.
    let needles: Vec<_> = (1..=10).map(|n| format!("needle {n}")).collect();
    assert_eq!(each(&deployment.search("needle"), "/snippet"), needles);

    let hit = &deployment.search("café")[0];
    let expected = json!({
        "session": transcript.id,
        "n": 0,
        "type": "user",
        "title": "Fix the Café total",
        "marks": [[8, 12]],
        "workspace": reader.workspace(),
    });
    assert_fields(hit, expected);
    let href = hit["href"].as_str().unwrap();
    assert!(
        href.starts_with(&deployment.expected_href(&transcript.id)),
        "{href}"
    );
}

pub fn search_finds_prefixes_expressions_and_errors(reader: Reader) {
    let machine = Machine::new();
    let transcript = machine.transcript(&["overflowing carts", "E0308 in cart_total", "E12"]);
    transcript.append(format!(
        "{}\n",
        json!({"type": "system", "subtype": "api_error", "error": {"status": 400}})
    ));
    // These fill several blocks, and have more words with one prefix than are looked up.
    let mut long = machine.transcript(NO_PROMPTS);
    for thousand in 0..3 {
        long.minutes_ago = 30 - thousand;
        long.write_prompts(&Vec::from_iter(
            (0..1000).map(|n| format!("row{thousand}x{n:03}")),
        ));
    }
    let deployment = reader.start(&machine);

    for (query, snippets) in [
        ("overfl", vec![]),
        ("OVERFL+ca&match=prefix", vec!["overflowing carts"]),
        ("%22in+cart+to%22&match=prefix", vec!["E0308 in cart_total"]),
        ("%22cart+in%22&match=prefix", vec![]),
        ("flowing&match=prefix", vec![]),
        ("row2x999+row&match=prefix", vec!["row2x999"]),
        (
            "E%5Cd%7B4%7D+in+%5Cw%2B&match=regex",
            vec!["E0308 in cart_total"],
        ),
        ("e0308&match=regex", vec![]),
        ("(%3Fi)e0308&match=regex", vec!["E0308 in cart_total"]),
        (
            "row.x500&match=regex",
            vec!["row2x500", "row1x500", "row0x500"],
        ),
        ("%22API+Error:+400%22", vec!["API Error: 400"]),
        ("API+Error:+4..&match=regex", vec!["API Error: 400"]),
    ] {
        assert_eq!(
            each(&deployment.search(query), "/snippet"),
            snippets,
            "{query}"
        );
    }
    let paged: Vec<_> = (0..30)
        .rev()
        .map(|n| format!("row{}x{}99", n / 10, n % 10))
        .collect();
    assert_eq!(
        each(&deployment.search("x.99&match=regex"), "/snippet"),
        paged
    );
    assert!(
        deployment
            .get("search?q=(&match=regex")
            .refused(400)
            .contains("unclosed group")
    );
    assert!(
        deployment
            .get("search?q=a%7B2000%7D&match=regex")
            .refused(400)
            .contains("repetitions")
    );
}

pub fn search_follows_appends_and_rewrites(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["zebra one"]);
    let deployment = reader.start(&machine);
    let snippets = || each(&deployment.search("zebra"), "/snippet");
    assert_eq!(snippets(), ["zebra one"]);

    transcript.write_prompts(&["zebra two"]);
    deployment.sync(&transcript);
    wait_until(|| snippets() == ["zebra two", "zebra one"]);

    transcript.replace(&["giraffe", "zebra three"]);
    deployment.sync(&transcript);
    wait_until(|| snippets() == ["zebra three"]);
}

pub fn search_finds_a_session_by_its_title(reader: Reader) {
    let machine = Machine::new();
    let transcript = machine.transcript(&["Fix the cart"]);
    let rename = |title| {
        let record = json!({"type": "custom-title", "customTitle": title});
        transcript.append(format!("{record}\n"));
    };
    rename("Marmalade launch");
    let deployment = reader.start(&machine);
    let hits = deployment.search("marmalade");
    assert_eq!(each(&hits, "/snippet"), ["Marmalade launch"]);
    assert_fields(
        &hits[0],
        json!({"session": transcript.id, "n": 0, "inTitle": true}),
    );

    rename("Quince launch");
    deployment.sync(&transcript);
    wait_until(|| each(&deployment.search("launch"), "/snippet") == ["Quince launch"]);
    assert_eq!(deployment.search("marmalade"), json!([]));

    // A title that only repeats the first prompt is not a second hit.
    let untitled = machine.transcript(&["Round the tax"]);
    deployment.sync(&untitled);
    wait_until(|| each(&deployment.search("tax"), "/inTitle") == [Value::Null]);
}

/// An answer that could not be completed is an error, or says what it lacks.
pub fn search_that_is_turned_off_never_looks_like_no_hits(reader: Reader) {
    let machine = Machine::new();
    machine.transcript(&["needle"]);
    let options = Options {
        service_flags: &["--no-search"],
        runtime: None,
    };
    let deployment = reader.start_with(&machine, options);
    let reply = deployment.get("search?q=needle");
    if reader.is_fleet() && reply.status == 200 {
        assert_fields(&reply.ok(), json!({"unreachable": ["shop"]}));
    } else {
        reply.refused(501);
    }
}
