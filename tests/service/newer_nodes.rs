//! A gateway serves what a newer node sends, and keeps the parts that it does not know.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    thread,
    time::Duration,
};

use reqwest::Method;

use crate::support::*;

const ID: &str = "newer";
const SUBAGENT: &str = "newer.a1";
const WORKSPACE: &str = "/workspaces/shop";
const TRANSCRIPT: &str = "/workspaces/shop/transcripts/newer";
const TIME: &str = "2026-01-02T03:04:05.000Z";

/// Returns the transcript's entries as a reader should get them. The last is too long for a small
/// page.
fn entries() -> Vec<Value> {
    vec![
        json!({
            "n": 0, "session": ID, "type": "hologram", "kind": "shimmer", "time": TIME,
            "content": "A kite appears.", "mood": {"calm": [1, null]},
        }),
        json!({
            "n": 1, "session": ID, "type": "tool_call", "time": TIME, "subagent": SUBAGENT,
            "content": "Teleport: attic", "mood": "bold",
            "tool": {
                "id": "call-1", "name": "Teleport", "kind": "travel", "input": {"to": "attic"},
                "risk": 3,
            },
        }),
        json!({
            "n": 2, "session": ID, "type": "agent", "time": TIME,
            "content": "Long story. ".repeat(400), "mood": "tired", "trace": "x".repeat(3000),
        }),
    ]
}

fn tokens() -> Value {
    json!({"input": 11, "output": 7, "cacheRead": 5, "cacheWrite": 3, "dreamed": 2})
}

fn summary() -> Value {
    json!({
        "id": ID, "runtime": "claude-code", "path": "/home/dev/newer.jsonl", "href": "", "cwd": CWD,
        "title": "From the future", "started": TIME, "updated": TIME, "total": 3, "bytes": 9000,
        "damaged": 0, "unknown": {}, "usage": tokens(), "subagents": [SUBAGENT], "workItems": [],
        "state": "dreaming", "labels": ["red", {"shade": 2}],
    })
}

/// Returns a push in the released form, with something unknown at every level.
fn newer_push() -> Value {
    let now = jiff::Timestamp::now();
    // The link is in the metadata only, so the gateway has to add it to the stored entry.
    let mut entries = entries();
    entries[1].as_object_mut().unwrap().remove("subagent");
    let call_hash = xxhash_rust::xxh3::xxh3_64(b"call-1");
    json!({
        "sent": now, "asks": [], "priority": 1,
        "parts": [{
            "card": {
                "summary": summary(),
                "activity": {
                    "turn": {"Paused": {"until": "dawn"}}, "turn_began": TIME, "written": TIME,
                    "silent_from": now, "finished": false, "open_call": null,
                    "process": {"status": "Hibernating", "since": TIME, "pid": 7},
                    "obstacle": {"kind": "Weather", "text": "It rains.", "since": TIME, "mm": 4},
                    "subagent_working": false, "pulse": 60,
                },
                "top": ID, "top_cwd": CWD, "links": [[call_hash, SUBAGENT]], "owner": "dev",
            },
            "edition": 0, "after": null, "mark": "opaque", "entries": entries, "checksum": "00",
            "responses": [{"key": 1, "time": TIME, "model": "toy", "usage": tokens(), "tier": "x"}],
        }],
    })
}

#[test]
fn a_newer_nodes_push_is_stored_and_served() {
    on_both_databases(|hub| {
        let token = hub.run_ok("workspace add shop --push");
        let viewer_token = hub.run_ok("token create --role read");
        let gateway = hub.gateway(&[]);
        let viewer = gateway.with_token(&viewer_token);
        let changes = open_changes(&viewer);

        let request = gateway
            .with_token(&token)
            .request(Method::POST, "/internal/v1/push/shop")
            .header("Content-Type", "application/json")
            .header("Content-Encoding", "zstd")
            .body(zstd::bulk::compress(newer_push().to_string().as_bytes(), 1).unwrap());
        assert_eq!(Reply::to(request).ok()[ID]["editions"][0]["total"], 3);

        // The gateway works out a pushed state itself, and reads an unknown blocker as `stuck`.
        check_every_reader(hub, &viewer, changes, "stuck");
        assert_eq!(viewer.get(TRANSCRIPT).ok()["reason"], "It rains.");

        // No route shows these parts, but an upgraded gateway must still find them.
        let stored_metadata =
            "SELECT count(*) FROM archive_transcripts WHERE card LIKE '%dreaming%'
            AND card LIKE '%dawn%' AND card LIKE '%Hibernating%' AND card LIKE '%Weather%'
            AND card LIKE '%pulse%' AND card LIKE '%owner%' AND card LIKE '%dreamed%'";
        assert_eq!(hub.count(stored_metadata), 1);
        let stored_responses = "SELECT count(*) FROM archive_usage WHERE responses LIKE '%tier%'";
        assert_eq!(hub.count(stored_responses), 1);
    });
}

#[test]
fn a_newer_nodes_answers_are_passed_on() {
    let hub = Machine::new();
    let token = hub.run_ok("workspace add shop");
    let viewer_token = hub.run_ok("token create --role read");
    let gateway = hub.gateway(&[]);
    let registration = json!({
        "id": "shop", "url": start_newer_node(), "readKey": "key", "protocol": 1, "region": "moon",
    });
    let node = gateway.with_token(&token);
    node.post("/registry/register", registration).ok();

    let viewer = gateway.with_token(&viewer_token);
    check_every_reader(&hub, &viewer, open_changes(&viewer), "dreaming");
    let read = |route: &str| viewer.get(&format!("{WORKSPACE}/{route}")).ok();
    let hit = read("search?q=attic")["hits"][0].take();
    assert_eq!(hit["type"], "echo");
    assert_eq!(hit["score"], 9);
    assert_eq!(read("usage")["rows"][0]["tier"], "x");
    assert_eq!(read("memories")["entries"][0]["pinned"], true);
}

/// Opens the changes of the workspace, and those of the whole fleet.
fn open_changes(viewer: &Bearer) -> [Events; 2] {
    [WORKSPACE, "/api/v1"].map(|base| viewer.stream(&format!("{base}/changes")))
}

fn check_every_reader(hub: &Machine, viewer: &Bearer, changes: [Events; 2], state: &str) {
    check_summaries(viewer, changes, state);
    check_entries(viewer);
    check_shortened_page(viewer);
    check_exports(viewer);
    check_search_and_usage(viewer);
    check_command_line(hub, viewer, state);
}

fn check_summaries(viewer: &Bearer, changes: [Events; 2], state: &str) {
    let mut shown = Vec::from(changes.map(|mut events| events.wait_for_summary(ID, |_| true)));
    for base in [WORKSPACE, "/api/v1"] {
        shown.push(viewer.get(&format!("{base}/transcripts/{ID}")).ok());
        shown.push(viewer.get(&format!("{base}/transcripts")).ok()["transcripts"][0].take());
    }
    for shown in shown {
        assert_eq!(shown["labels"], summary()["labels"], "{shown}");
        assert_eq!(shown["state"], state, "{shown}");
    }
}

fn check_entries(viewer: &Bearer) {
    let page = viewer.get(&format!("{TRANSCRIPT}/lines?since=0")).ok();
    assert_eq!(page["lines"], json!(entries()));
    let mut stream = viewer.stream(&format!("{TRANSCRIPT}/stream?since=0"));
    for (n, entry) in entries().into_iter().enumerate() {
        assert_eq!(stream.expect("line"), entry);
        assert_eq!(viewer.get(&format!("{TRANSCRIPT}/lines/{n}")).ok(), entry);
    }
    let feed = viewer.get(&format!("{FEED}?since=0")).ok();
    assert_eq!(feed["lines"][0], entries()[0]);
    assert_eq!(feed["lines"][1]["tool"], entries()[1]["tool"]);
}

fn check_shortened_page(viewer: &Bearer) {
    let reply = viewer.get(&format!("{TRANSCRIPT}/lines?since=2&maxBytes=2000"));
    assert!(reply.body.len() <= 2000);
    let entry = reply.ok()["lines"][0].take();
    assert!(entry["cut"].is_u64(), "{entry}");
    assert_eq!(entry["mood"], "tired");
    assert_eq!(entry.get("trace"), None);
}

fn check_exports(viewer: &Bearer) {
    let export = |format: &str| viewer.get(&format!("{TRANSCRIPT}/export?format={format}"));
    let parse = |line| serde_json::from_str::<Value>(line).unwrap();
    let jsonl = export("jsonl");
    assert_eq!(
        jsonl.text().lines().map(parse).collect::<Vec<_>>(),
        entries()
    );
    for format in ["markdown", "html", "atif"] {
        let reply = export(format);
        assert_eq!(reply.status, 200, "{format}");
        for text in ["A kite appears", "Teleport", "Long story"] {
            assert!(reply.text().contains(text), "{format} lacks {text}");
        }
    }
    assert!(export("atif").ok()["steps"].is_array());
}

/// It searches for the tool call, since an unknown type counts as `system`, which is not indexed.
fn check_search_and_usage(viewer: &Bearer) {
    for base in [WORKSPACE, "/api/v1"] {
        let found = eventually(|| {
            let found = viewer.get(&format!("{base}/search?q=attic")).ok();
            (found["indexing"] == false).then_some(found)
        });
        assert_eq!(each(&found["hits"], "/n"), [1]);
        let usage = viewer.get(&format!("{base}/usage")).ok();
        assert_eq!(each(&usage["rows"], "/usage/input"), [11]);
    }
}

fn check_command_line(hub: &Machine, viewer: &Bearer, state: &str) {
    let run = |arguments: &[&str]| {
        let mut command = hub.command(arguments);
        command.args(["--url", &viewer.service.url]);
        stdout(command.env("LOGGIA_TOKEN", &viewer.token).checked_output())
    };
    let table = run(&["ls"]);
    assert!(table.contains("From the future"), "{table}");
    assert!(table.contains(state), "{table}");
    let listed: Value = serde_json::from_str(&run(&["ls", "--json"])).unwrap();
    assert_eq!(listed["labels"], summary()["labels"]);

    let conversation = run(&["tail", ID]);
    for text in ["A kite appears.", "Teleport: attic", SUBAGENT] {
        assert!(conversation.contains(text), "{conversation}");
    }
    let parse = |line| serde_json::from_str::<Value>(line).unwrap();
    let lines = run(&["tail", ID, "--json"]);
    assert_eq!(lines.lines().map(parse).collect::<Vec<_>>(), entries());
}

/// Starts a mock of a newer node on loopback, and returns its URL.
fn start_newer_node() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for connection in listener.incoming().map(Result::unwrap) {
            // A connection fails when the gateway hangs up, which is not a fault.
            thread::spawn(move || serve_connection(connection));
        }
    });
    url
}

fn serve_connection(mut connection: TcpStream) -> io::Result<()> {
    let lines = BufReader::new(&connection).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
        return Ok(());
    };
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    connection.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
    if path != "/internal/v1/changes" {
        return connection.write_all(answer(path, query).to_string().as_bytes());
    }
    // The events repeat, since the mock cannot tell when the gateway's callers start to follow.
    let events = format!(
        "event: omen\ndata: {{}}\n\nevent: summary\ndata: {}\n\n",
        summary()
    );
    loop {
        connection.write_all(events.as_bytes())?;
        thread::sleep(Duration::from_millis(100));
    }
}

fn answer(path: &str, query: &str) -> Value {
    let route = path.strip_prefix("/internal/v1").unwrap_or(path);
    if let Some(n) = route.strip_prefix("/transcripts/newer/lines/") {
        return entries().swap_remove(n.parse().unwrap());
    }
    match route {
        "/page" | "/transcript" => page(query),
        "/transcripts" => json!({"transcripts": [summary()], "indexing": false, "took": 1}),
        "/transcripts/newer" => summary(),
        "/search" => json!({"indexing": false, "took": 1, "hits": [{
            "session": ID, "n": 1, "type": "echo", "time": TIME, "snippet": "Teleport: attic",
            "marks": [[10, 15]], "href": "", "score": 9,
        }]}),
        "/usage" => json!({"indexing": false, "took": 1, "rows": [{
            "day": "2026-01-02", "runtime": "claude-code", "usage": tokens(), "tier": "x",
        }]}),
        "/memories" => json!({"entries": [{
            "id": "shop/a.md", "scope": "LOCAL", "content": "", "updated": TIME, "pinned": true,
        }]}),
        _ => panic!("the mock has no route {path}"),
    }
}

fn page(query: &str) -> Value {
    let query: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
    let mut lines = entries();
    let total = lines.len();
    let start = match query.get("since") {
        Some(since) => since.parse().unwrap(),
        None => total,
    };
    // It is the node that shortens a remote workspace's entries.
    if query.contains_key("maxBytes") {
        let long = lines[2].as_object_mut().unwrap();
        long.remove("trace");
        long.insert("content".into(), json!("Long story."));
        long.insert("cut".into(), json!(8000));
    }
    json!({
        "runtime": "claude-code", "supported": true, "lines": lines[start..], "cursor": total,
        "more": false, "start": start, "total": total, "epoch": "e1", "reset": false, "live": true,
        "positions": Vec::from_iter(start..total), "took": 1,
    })
}
