//! The search index, the `search` command, and who may find what.

use std::fs;

use crate::support::*;

fn snippets(caller: &Bearer, query: &str) -> Vec<Value> {
    each(
        &search_hits(caller, &format!("/api/v1/search?q={query}")).into(),
        "/snippet",
    )
}

#[test]
fn the_search_command_prints_each_hit_without_colour_codes() {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["go"]);
    transcript.write_command("make", "\u{1b}[31mcrashed\u{1b}[0m at total", true);
    let service = machine.serve(&[]);
    assert_eq!(snippets(&service.owner(), "crashed").len(), 1);
    assert!(
        machine
            .run_ok("search crashed")
            .ends_with("\n  crashed at total")
    );
}

#[test]
fn hits_come_newest_first_whatever_order_they_were_indexed_in() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    let mut transcripts = [machine.transcript(&["a"]), machine.transcript(&["b"])];
    // These are the multiples of 25 below 1,000, in a shuffled order.
    let ages: Vec<i64> = (0..40).map(|n| n * 37 % 40 * 25).collect();
    for (index, age) in ages.iter().enumerate() {
        transcripts[index % 2].minutes_ago = *age;
        transcripts[index % 2].write_prompts(&[format!("needle {age}")]);
    }
    let expected: Vec<_> = (0..40).map(|n| format!("needle {}", n * 25)).collect();
    wait_until(|| snippets(&service.owner(), "needle") == expected);
}

/// In a debug build, the indexer stops if it could deadlock with a reader of the large record.
#[test]
fn the_title_is_indexed_after_a_batch_that_ends_with_a_large_record() {
    let machine = Machine::new();
    machine.transcript(&["find the zebra", &".".repeat(9 << 20)]);
    let service = machine.serve(&[]);
    assert_eq!(snippets(&service.owner(), "zebra"), ["find the zebra"]);
}

#[test]
fn the_index_follows_the_files_and_is_rebuilt_when_damaged() {
    let machine = Machine::new();
    let blob = "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAICAIAAABLbSncAAAAEUlEQVR4nGM4oKCA";
    let mut transcript = machine.transcript(&[format!("zebra in a plain sentence {blob}")]);
    let deleted = machine.transcript(&["zebra too"]);
    let mut service = machine.serve(&[]);
    assert_eq!(snippets(&service.owner(), "zebra").len(), 2);
    let index_bytes = || {
        ["search.db", "search.db-wal"]
            .iter()
            .flat_map(|name| fs::read(machine.data.join(name)).unwrap_or_default())
            .collect::<Vec<_>>()
    };
    let index_text = String::from_utf8_lossy(&index_bytes()).to_lowercase();
    assert!(index_text.contains("zebra"));
    assert!(!index_text.contains("plain sentence"));
    assert!(!index_text.contains(&blob[..20].to_lowercase()));

    drop(service);
    fs::remove_file(&deleted.path).unwrap();
    transcript.write_prompts(&["zebra again"]);
    service = machine.serve(&[]);
    assert_eq!(snippets(&service.owner(), "zebra").len(), 2);
    transcript.replace(&["giraffe", "zebra anew"]);
    wait_until(|| snippets(&service.owner(), "zebra") == ["zebra anew"]);

    for damaged_from in [0, 8192] {
        service.terminate();
        machine.sql_in("search.db", "PRAGMA wal_checkpoint(TRUNCATE)");
        let mut bytes = fs::read(machine.data.join("search.db")).unwrap();
        bytes[damaged_from..].fill(0x5a);
        fs::write(machine.data.join("search.db"), bytes).unwrap();
        service = machine.serve(&[]);
        assert_eq!(snippets(&service.owner(), "giraffe"), ["giraffe"]);
    }
    service.terminate();
    let error = machine
        .serve(&["--no-search"])
        .owner()
        .get("/api/v1/search?q=a")
        .refused(501);
    assert!(error.contains("--no-search"), "{error}");
    assert!(index_bytes().is_empty());
}

#[test]
fn no_one_finds_more_than_they_may_read() {
    let gateway_machine = Machine::new();
    let machines = [Machine::new(), Machine::new()];
    let tokens = ["workspace add a", "workspace add b", "workspace add down"]
        .map(|command| gateway_machine.run_ok(command));
    let gateway = gateway_machine.gateway(&[]);
    let reader = gateway_machine.run_ok("token create --role read");
    for machine in &machines {
        machine.transcript(&numbered(0..10));
        machine.transcript_in("/srv/private", &["prompt in private"]);
    }
    let nodes = [
        machines[0].join(&gateway, "a", &tokens[0]),
        machines[1].join(&gateway, "b", &tokens[1]),
    ];
    let all = search_hits(&gateway.with_token(&reader), "/api/v1/search?q=prompt");
    assert_eq!(all.len(), 20);
    assert!(all.is_sorted_by(|a, b| a["time"].as_str() >= b["time"].as_str()));
    assert_eq!(
        gateway
            .with_token(&reader)
            .get("/api/v1/search?q=prompt")
            .ok()["unreachable"],
        json!(["down"])
    );
    assert_eq!(
        each(
            &search_hits(&gateway.with_token(&tokens[0]), "/api/v1/search?q=prompt").into(),
            "/workspace"
        ),
        ["a"; 10]
    );
    assert_eq!(
        search_hits(
            &gateway.with_token(&tokens[1]),
            "/workspaces/b/search?q=private"
        ),
        Vec::<Value>::new()
    );
    assert_eq!(snippets(&nodes[0].owner(), "private").len(), 1);

    drop(nodes);
    let registered = machines[0].transcript(&["prompt for all"]);
    let node = machines[0].serve(&[]);
    node.register(&registered.id).ok();
    assert_eq!(snippets(&node.owner(), "prompt").len(), 12);
    assert_eq!(
        each(
            &node.get("/api/v1/search?q=prompt").ok()["hits"],
            "/snippet"
        ),
        ["prompt for all"]
    );
}
