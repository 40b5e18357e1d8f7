//! The checks on every request: who needs no token, which origins are allowed, and the shape of
//! errors.

use reqwest::Method;

use crate::support::*;

const BOARD: &str = "https://board.example";

#[test]
fn only_a_local_caller_needs_no_token() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    for path in [
        "/api/v1/sessions",
        "/api/v1/openapi.json",
        "/metrics",
        "/mcp",
    ] {
        for (header, value) in [
            ("Host", "elsewhere.example"),
            ("Forwarded", "for=_hidden"),
            ("X-Forwarded-Anything", "1"),
            ("Authorization", "Bearer unknown"),
        ] {
            let reply = service.get_with(path, header, value);
            reply.refused(401);
            assert_eq!(reply.header("www-authenticate"), Some("Bearer"));
            service.get_with("/api/v1/health", header, value).ok();
        }
    }
    service
        .get_with("/api/v1/sessions", "Host", "localhost:1")
        .ok();
    for path in [
        "/workspaces/a/transcript",
        "/registry/register",
        "/admin",
        "/internal/v1",
        "/transcript",
    ] {
        service.get(path).refused(401);
    }
}

#[test]
fn flags_make_every_caller_need_a_token() {
    for flag in ["--require-token", "--expose"] {
        let machine = Machine::new();
        let service = machine.serve(&[flag]);
        service.get("/api/v1/sessions").refused(401);
        service.get("/api/v1/health").ok();
    }
}

#[test]
fn only_a_listed_origin_gets_cors() {
    let machine = Machine::new();
    let service = machine.serve(&["--allow-origin", BOARD]);
    let preflight = |origin: &str| {
        let request = service
            .request(Method::OPTIONS, "/api/v1/sessions/close")
            .header("Origin", origin);
        Reply::to(
            request
                .header("Access-Control-Request-Method", "POST")
                .header("Access-Control-Request-Headers", "content-type"),
        )
    };
    let allowed = preflight(BOARD);
    assert_eq!(allowed.status, 204);
    assert_eq!(allowed.header("access-control-allow-origin"), Some(BOARD));
    assert_eq!(
        allowed.header("access-control-allow-headers"),
        Some("content-type")
    );
    assert_eq!(
        service
            .get_with("/api/v1/nothing", "Origin", BOARD)
            .header("access-control-allow-origin"),
        Some(BOARD)
    );
    let own = service.get_with("/api/v1/sessions", "Origin", &service.url);
    assert_eq!(own.status, 200);
    assert_eq!(own.header("access-control-allow-origin"), None);
    for origin in [
        "null",
        "http://board.example",
        "https://board.example:1",
        "https://board.example.net",
        "http://127.0.0.1:1",
    ] {
        for reply in [
            preflight(origin),
            service.get_with("/mcp", "Origin", origin),
        ] {
            assert!(reply.refused(403).contains("--allow-origin"));
            assert_eq!(reply.header("access-control-allow-origin"), None);
        }
    }
}

#[test]
fn every_error_has_the_same_form() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    service.get("/nothing").refused(404);
    for path in ["/api/v1/sessions/close", "/mcp"] {
        let post = |kind: &str, body: String| {
            let request = service
                .request(Method::POST, path)
                .header("Accept", "application/json, text/event-stream");
            Reply::to(request.header("Content-Type", kind).body(body))
        };
        service.get(path).refused(405);
        post("text/plain", "{}".into()).refused(415);
        let unreadable = post("application/json; charset=utf-8", "{".into());
        match path {
            // MCP clients expect the protocol's own errors in its own form.
            "/mcp" => assert!(unreadable.status == 400 && unreadable.text().contains("jsonrpc")),
            _ => assert!(unreadable.refused(400).contains("not a JSON object")),
        }
        post("application/json", " ".repeat((1 << 20) + 1)).refused(413);
    }
}
