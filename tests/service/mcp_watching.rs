//! The MCP tools that let one agent watch others: listing, reading, searching and waiting.

use std::process::Command;

use crate::support::*;

#[test]
fn answers_fit_in_max_bytes_and_give_a_cursor_for_the_rest() {
    let machine = Machine::new();
    let ids: Vec<_> = (0..12)
        .map(|n| {
            machine
                .transcript(&[format!("{n} {}", "word ".repeat(2000))])
                .id
        })
        .collect();
    let service = machine.serve(&[]);
    search_hits(&service.owner(), "/api/v1/search?q=word");
    for (tool, field, id) in [
        ("list_transcripts", "transcripts", "/id"),
        ("search_transcripts", "hits", "/session"),
    ] {
        let mut arguments = json!({"q": "word", "maxBytes": 3000, "after": ""});
        let mut seen = Vec::new();
        while !arguments["after"].is_null() {
            let answer = service.owner().call_tool(tool, arguments.clone());
            assert!(answer.to_string().len() <= 3000);
            seen.extend(each(&answer[field], id));
            arguments["after"] = answer["next"].clone();
        }
        seen.sort_by_key(Value::to_string);
        assert_eq!(seen, ids, "{tool}");
    }
    let page = service.owner().call_tool(
        "read_transcript",
        json!({"id": ids[0], "maxBytes": 2000, "types": ["user"]}),
    );
    assert!(page.to_string().len() <= 2000);
    assert!(page["lines"][0]["cut"].is_u64());
    assert_eq!(
        service.tool("read_transcript", json!({"id": ids[0]}))["isError"],
        true
    );
}

#[test]
fn a_wait_through_a_gateway_counts_a_subagent_as_work_and_is_audited() {
    let gateway_machine = Machine::new();
    let machine = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop");
    let admin = gateway_machine.run_ok("token create --role admin");
    let mut transcript = machine.transcript(&["go"]);
    transcript.write_reply("It runs in the background.");
    let mut subagent = transcript.subagent("a", json!({}));
    subagent.write_prompts(&["look"]);
    let gateway = gateway_machine.gateway(&[]);
    let _node = machine.join(&gateway, "shop", &token);
    let id = transcript.id.clone();
    let wait = |mut arguments: Value| {
        arguments["id"] = json!(id);
        gateway.with_token(&admin).call_tool("wait_for", arguments)
    };
    let early = wait(json!({"state": "idle,waiting", "timeout": 0.2}));
    assert_eq!(
        early,
        json!({"matched": false, "state": "working", "cursor": 2, "more": false, "lines": []})
    );

    std::thread::scope(|threads| {
        let [idle, text] = [
            json!({"state": "idle", "since": 1}),
            json!({"text": "ALL green", "since": 2}),
        ]
        .map(|arguments| threads.spawn(|| wait(arguments)));
        wait_until(|| gateway.with_token(&admin).open_streams() == 2);
        transcript.write_reply("Not yet.");
        transcript.write_reply("All green.");
        assert_eq!(text.join().unwrap()["n"], 3);
        assert!(!idle.is_finished());
        subagent.write_reply("Seen.");
        assert_eq!(
            contents(&idle.join().unwrap()),
            ["It runs in the background.", "Not yet.", "All green."]
        );
    });
    let event = &gateway
        .with_token(&admin)
        .get("/admin/orgs/default/audit-logs?limit=1")
        .ok()["events"][0];
    assert_eq!(event["tool"], "wait_for");
    assert_eq!(event["session"], json!(id));
    assert_eq!(event["workspace"], "shop");
}

#[test]
fn the_start_of_an_id_will_do_if_it_is_unique() {
    let machine = Machine::new();
    let transcript = machine.transcript(&["mine"]);
    machine.transcript(&["other"]);
    let service = machine.serve(&[]);
    let owner = service.owner();
    search_hits(&owner, "/api/v1/search?q=mine");
    let start = &transcript.id[..8];
    assert_eq!(
        contents(&owner.call_tool("read_transcript", json!({"id": start}))),
        ["mine"]
    );
    assert_eq!(
        owner.call_tool("wait_for", json!({"id": start, "since": 0, "text": "mine"}))["matched"],
        true
    );
    let found = owner.call_tool("search_transcripts", json!({"q": "mine", "session": start}));
    assert_eq!(each(&found["hits"], "/session"), [&*transcript.id]);

    let call = json!({"name": "read_transcript", "arguments": {"id": "000"}});
    let ambiguous = Reply::to(service.rpc("tools/call", call).bearer_auth(&owner.token));
    assert!(ambiguous.text().contains("give more of it"));
}

#[test]
fn a_wait_ends_when_its_own_client_cancels_it() {
    let machine = Machine::new();
    let transcript = machine.transcript(&["hello"]);
    let service = machine.serve(&[]);
    let owner = service.owner();
    let call = json!({"name": "wait_for", "arguments": {"id": transcript.id, "text": "never", "timeout": 1e20}});
    let cancel_as = |client: &str| {
        let request = owner.request(reqwest::Method::POST, "/mcp");
        let request = request
            .header("Accept", "application/json, text/event-stream")
            .header("Mcp-Session-Id", client);
        let message = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
        assert_eq!(Reply::to(request.json(&message)).status, 202);
    };
    std::thread::scope(|scope| {
        let request = service
            .rpc("tools/call", call)
            .bearer_auth(&owner.token)
            .header("Mcp-Session-Id", "mine");
        let waiting = scope.spawn(|| Reply::to(request));
        wait_until(|| owner.open_streams() == 1);
        cancel_as("another");
        assert_eq!(owner.open_streams(), 1);
        cancel_as("mine");
        assert!(waiting.join().unwrap().text().contains("cancelled"));
    });
    assert_eq!(owner.open_streams(), 0);
}

#[test]
fn the_official_client_drives_every_tool() {
    let python = || {
        let mut command = Command::new("python3");
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap());
        command
    };
    if !python()
        .args(["-c", "import mcp"])
        .output()
        .is_ok_and(|output| output.status.success())
    {
        return skip("the official MCP client, since `import mcp` fails in python3");
    }
    let gateway_machine = Machine::new();
    let machine = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop");
    let mut transcript = machine.transcript(&["find the zebra"]);
    transcript.write_reply("Found.");
    let gateway = gateway_machine.gateway(&[]);
    let node = machine.join(&gateway, "shop", &token);
    node.owner()
        .post(
            "/api/v1/sessions/register",
            json!({"ref": REF, "harness": "claude", "harnessSessionId": transcript.id, "cwd": CWD}),
        )
        .ok();
    search_hits(&node.owner(), "/api/v1/search?q=zebra");
    for (service, token, registered) in [
        (&node, node.owner().token, "ok"),
        (&gateway, token, "refused"),
    ] {
        let mut client = python();
        client.args([
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mcp_client.py"),
            env!("CARGO_BIN_EXE_loggia"),
            &service.url,
            REF,
        ]);
        let printed = stdout(
            client
                .env("LOGGIA_TOKEN", token)
                .env("HOME", &gateway_machine.home)
                .checked_output(),
        );
        assert_eq!(
            printed,
            format!("idle Found. True 0 [] {registered} {registered}\n").repeat(2)
        );
    }
}
