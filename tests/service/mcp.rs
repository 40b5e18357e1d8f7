//! The MCP tools for registered sessions, over HTTP and through `loggia mcp`.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use crate::support::*;

#[test]
fn tools_are_read_only_and_warn_of_untrusted_text() {
    let machine = Machine::new();
    let tools =
        Reply::to(machine.serve(&[]).rpc("tools/list", json!({}))).ok()["result"]["tools"].take();
    assert_eq!(
        each(&tools, "/name"),
        [
            "session_transcript",
            "list_sessions",
            "list_transcripts",
            "read_transcript",
            "wait_for",
            "search_transcripts",
            "file_history"
        ]
    );
    assert!(
        each(&tools, "/annotations/readOnlyHint")
            .iter()
            .all(|hint| *hint == true)
    );
    assert!(
        each(&tools, "/description")
            .iter()
            .all(|text| text.to_string().contains("untrusted"))
    );
}

#[test]
fn tools_give_the_same_answers_as_the_routes_and_are_audited_by_name() {
    let machine = Machine::new();
    let transcript = machine.transcript(&numbered(0..5));
    let service = machine.serve(&[]);
    service.register(&transcript.id).ok();
    let tail = service.tool("session_transcript", json!({"ref": REF, "tail": 2}));
    assert_eq!(tail["structuredContent"], service.tail("tail=2").ok());
    assert_eq!(
        service.tool("list_sessions", json!({}))["structuredContent"]["sessions"],
        service.get("/api/v1/sessions").ok()
    );
    let wrong = service.tool("session_transcript", json!({"ref": REF, "tail": -1}));
    assert_eq!(wrong["isError"], true, "{wrong}");
    assert!(wrong["content"].to_string().contains("`tail`"), "{wrong}");
    assert_eq!(
        service.tool("session_transcript", json!({"ref": "jira:A-1"}))["isError"],
        true
    );

    let mut calls = service.get("/api/v1/events").ok();
    calls
        .as_array_mut()
        .unwrap()
        .retain(|event| event["tool"] == "session_transcript");
    assert_eq!(each(&calls, "/status"), [200, 400, 404]);
    assert_eq!(calls[0]["workItem"], json!(REF));
    assert_eq!(calls[0]["session"], json!(transcript.id));
}

#[test]
fn past_4_mib_the_oldest_records_are_left_out() {
    let machine = Machine::new();
    let prompts: Vec<_> = (0..6).map(|n| n.to_string().repeat(1_000_000)).collect();
    let transcript = machine.transcript(&prompts);
    let service = machine.serve(&[]);
    service.register(&transcript.id).ok();
    let tail =
        service.tool("session_transcript", json!({"ref": REF, "tail": 0}))["structuredContent"]
            .take();
    assert!(each(&tail["entries"], "/message/content") == prompts[2..]);
    assert_eq!(tail["totalLines"], 6);
    assert_eq!(tail["truncated"], true);

    let smaller = service.tool(
        "session_transcript",
        json!({"ref": REF, "maxBytes": 1_500_000}),
    );
    assert!(each(&smaller["structuredContent"]["entries"], "/message/content") == prompts[5..]);
}

#[test]
fn the_command_relays_to_a_service_that_may_start_later() {
    let machine = Machine::new();
    let transcript = machine.transcript(&["hello"]);
    let mut command = machine.command(&["mcp"]);
    let _log = Log::capture(&mut command);
    let mut relay = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = relay.stdin.take().unwrap();
    let mut output = BufReader::new(relay.stdout.take().unwrap()).lines();
    let mut request = move |method: &str, params: Value| {
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )
        .unwrap();
        output.next().unwrap().unwrap().parse::<Value>().unwrap()["result"].take()
    };
    let hello = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    });
    assert_eq!(request("initialize", hello)["serverInfo"]["name"], "loggia");
    let call = json!({"name": "session_transcript", "arguments": {"ref": REF}});
    assert!(
        request("tools/call", call.clone())["content"]
            .to_string()
            .contains("no loggia is running")
    );
    let service = machine.serve(&[]);
    assert!(
        request("tools/call", call.clone())["content"]
            .to_string()
            .contains("No session is registered")
    );
    service.register(&transcript.id).ok();
    assert_eq!(
        request("tools/call", call)["structuredContent"],
        service.tail("").ok()
    );
    drop(request);
    assert!(relay.wait().unwrap().success());
}
