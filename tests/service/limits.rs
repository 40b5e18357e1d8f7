//! Very large inputs and many clients. Each test caps the service's memory, and checks that it
//! keeps working.

use std::{
    io::{Read, Write},
    net::TcpStream,
    thread,
};

use reqwest::Method;

use crate::support::*;

#[test]
fn a_record_that_is_larger_than_memory_is_skipped() {
    let Some(machine) = Machine::with_memory(512) else {
        return;
    };
    let mut transcript = machine.transcript(&["before"]);
    std::fs::File::options()
        .write(true)
        .open(&transcript.path)
        .unwrap()
        .set_len(600 << 20)
        .unwrap();
    transcript.append("\n");
    transcript.write_prompts(&["after"]);
    let service = machine.serve(&[]);
    let entries = eventually(|| {
        let listed = service.owner().get("/api/v1/transcripts").ok();
        (listed["indexing"] == false).then(|| service.owner().entries(&transcript.id))
    });
    assert_eq!(entries[1]["kind"], "damaged");
    assert_eq!(entries[2]["content"], "after");
}

#[test]
fn many_callers_can_page_over_a_large_record_at_once() {
    let Some(mut machine) = Machine::with_memory(256) else {
        return;
    };
    // By default glibc keeps freed buffers of this size for each thread, which the limit would count.
    machine.set_variable("MALLOC_MMAP_THRESHOLD_", "1048576");
    let transcript = machine.transcript(&["x".repeat(9 << 20)]);
    let service = machine.serve(&["--no-search"]);
    service.owner().list("");
    thread::scope(|scope| {
        for _ in 0..12 {
            scope.spawn(|| {
                assert!(
                    service.owner().page(&transcript.id, "")["lines"][0]["cut"].as_u64()
                        > Some(9 << 20)
                )
            });
        }
    });
}

#[test]
fn a_million_tiny_records_fit_in_little_memory() {
    let Some(machine) = Machine::with_memory(200) else {
        return;
    };
    let lines = machine.transcript(&["a"]);
    let one_line = machine.transcript(&["b"]);
    lines.append("1234\n".repeat(1_000_000));
    one_line.append("{}".repeat(600_000) + "\n");
    let service = machine.serve(&["--no-search"]);
    assert_eq!(service.owner().summary(&lines.id)["damaged"], 1_000_000);
    assert_eq!(
        service.owner().summary(&one_line.id)["unknown"],
        json!({"untyped": 600_000})
    );
}

#[test]
fn nesting_of_any_depth_is_served_as_text() {
    let Some(machine) = Machine::with_memory(200) else {
        return;
    };
    let mut transcript = machine.transcript(&["go"]);
    let call =
        json!({"content": [{"type": "tool_use", "id": "t", "name": "Deep", "input": "DEEP"}]});
    let record = transcript.record("assistant", call).to_string();
    transcript.append(
        record.replace(
            "\"DEEP\"",
            &("[".repeat(1_000_000) + &"]".repeat(1_000_000)),
        ) + "\n",
    );
    let service = machine.serve(&[]);
    let get = |route: &str| {
        service
            .owner()
            .get(&format!("/api/v1/transcripts/{}/{route}", transcript.id))
    };
    assert!(
        get("lines/1").ok()["tool"]["input"]
            .pointer(&"/0".repeat(100))
            .unwrap()
            .is_string()
    );
    assert_eq!(get("records").ok()["totalLines"], 2);
    assert_eq!(get("lines").ok()["total"], 2);
    for format in ["markdown", "html", "jsonl", "atif"] {
        assert_eq!(get(&format!("export?format={format}")).status, 200);
    }
}

#[test]
fn an_endless_request_body_is_refused_without_being_buffered() {
    let Some(machine) = Machine::with_memory(200) else {
        return;
    };
    let token = machine.run_ok("workspace add shop --push");
    let service = machine.serve(&[]);
    let chunk = format!("100000\r\n{}\r\n", " ".repeat(1 << 20));
    let owner = service.owner().token;
    for (path, token) in [
        ("/api/v1/sessions/close", &owner),
        ("/mcp", &owner),
        ("/internal/v1/push/shop", &token),
    ] {
        let mut connection = TcpStream::connect(service.address()).unwrap();
        let head = format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
        );
        connection.write_all(head.as_bytes()).unwrap();
        assert!(
            (0..400).any(|_| connection.write_all(chunk.as_bytes()).is_err()),
            "{path}"
        );
    }
    let refusals = service.owner().get("/api/v1/events?type=api.request").ok();
    assert_eq!(each(&refusals, "/status"), [413, 413, 413]);

    let bomb = zstd::encode_all(std::io::repeat(b' ').take(1 << 30), 1).unwrap();
    let push = service
        .with_token(&token)
        .request(Method::POST, "/internal/v1/push/shop");
    Reply::to(push.header("Content-Type", "application/json").body(bomb)).refused(413);
    service
        .owner()
        .get(&format!("/api/v1/search?q={}", "a".repeat(1025)))
        .refused(400);
}

#[test]
#[cfg(target_os = "linux")]
fn a_workspace_holds_two_thousand_streams_and_no_more() {
    let Some(machine) = Machine::with_memory(200) else {
        return;
    };
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit {
            current: limit.maximum,
            ..limit
        },
    )
    .unwrap();
    let transcript = machine.transcript(&["one"]);
    let token = machine.add_local_workspace();
    let service = machine.serve(&[]);
    let _open: Vec<_> = (0..2000)
        .map(|_| Download::begin(&service.with_token(&token), &format!("{FEED}/stream")))
        .collect();
    service
        .with_token(&token)
        .get(&format!("{SHOP}/changes"))
        .refused(503);
    let refusal = service
        .with_token(&token)
        .get(&format!("{FEED}?since=1&wait=5"));
    assert!(refusal.refused(503).contains("2000"));
    assert!(refusal.header("retry-after").is_some());
    service
        .owner()
        .stream(&format!("/api/v1/transcripts/{}/stream", transcript.id));
}

#[test]
fn an_entry_with_millions_of_json_values_or_markdown_spans_is_handled_as_text() {
    let Some(machine) = Machine::with_memory(256) else {
        return;
    };
    let mut transcript = machine.transcript(&["go"]);
    transcript.write_reply(&("*a* ".repeat(1_200_000) + "<b>the end"));
    let call =
        json!({"content": [{"type": "tool_use", "id": "t", "name": "Plot", "input": "MANY"}]});
    let input = format!("{{\"points\":[{}\"needle\"]}}", "0,".repeat(2_500_000));
    let record = transcript.record("assistant", call).to_string();
    transcript.append(record.replace("\"MANY\"", &input) + "\n");
    let service = machine.serve(&[]);
    let get = |route: &str| {
        service
            .owner()
            .get(&format!("/api/v1/transcripts/{}/{route}", transcript.id))
    };
    let shortened = &get("lines").ok()["lines"][2]["tool"]["input"];
    assert!(input.starts_with(shortened.as_str().unwrap()));
    assert!(get("lines/2").text().contains(&input));
    for format in ["markdown", "html", "atif"] {
        let document = get(&format!("export?format={format}"));
        assert!(
            ["the end", "0,0,", "needle"]
                .iter()
                .all(|text| document.text().contains(text)),
            "{format}"
        );
    }
    assert!(
        get("export?format=html")
            .text()
            .contains("&lt;b&gt;the end")
    );
    wait_until(|| service.owner().get("/api/v1/search?q=needle").ok()["hits"][0]["n"] == 2);
}
