//! A gateway whose remote workspaces are servers that are not loggia, or that misbehave.

use std::thread;

use crate::support::*;

/// Registers the workspace `shop`, with `fields` added to the body.
fn register_url(gateway: &Service, token: &str, fields: Value) -> Reply {
    let mut body = json!({"id": "shop"});
    body.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    gateway.with_token(token).post("/registry/register", body)
}

#[test]
fn only_the_workspaces_token_and_known_parameters_go_upstream() {
    let machine = Machine::new();
    let upstream = Upstream::start();
    let token = machine.run_ok("workspace add shop");
    let admin = machine.run_ok("token create --role admin");
    let gateway = machine.gateway(&[]);
    register_url(
        &gateway,
        &token,
        json!({"agent_card": {"url": format!("{}/base/", upstream.url)}}),
    )
    .ok();
    let reply = gateway
        .with_token(&token)
        .get(&format!("{FEED}?since=0&smuggled=1&types=user"));
    assert_eq!(contents(&reply.ok()), ["hi"]);
    assert_eq!(reply.header("content-type"), Some("application/json"));
    let request = upstream.requests.lock().pop().unwrap();
    assert!(
        request.starts_with("GET /base/transcript?since=0&types=user "),
        "{request}"
    );
    assert!(request.contains(&token), "{request}");

    let error = gateway.with_token(&admin).get(FEED).refused(502);
    assert!(error.contains("readKey"), "{error}");
    for route in [
        "transcript/stream",
        "transcripts",
        "transcripts/a/lines",
        "changes",
        "memories",
    ] {
        gateway
            .with_token(&token)
            .get(&format!("/workspaces/shop/{route}"))
            .refused(501);
    }
    assert_eq!(
        gateway.with_token(&admin).get("/api/v1/transcripts").ok()["unreachable"],
        json!([])
    );
    assert!(upstream.requests.lock().is_empty());

    register_url(
        &gateway,
        &token,
        json!({"url": upstream.url, "readKey": "its-key"}),
    )
    .ok();
    gateway.with_token(&admin).get(FEED).ok();
    let request = upstream.requests.lock().pop().unwrap();
    assert!(request.contains("Bearer its-key"));
    assert!(!request.contains(&admin));
    assert!(
        !gateway
            .with_token(&admin)
            .get("/admin/orgs/default/workspaces")
            .text()
            .contains("its-key")
    );

    // Rotating the token also forgets the URL, which the old token registered.
    let rotated = machine.run_ok("workspace rotate shop");
    wait_until(|| gateway.with_token(&token).get(FEED).status == 401);
    gateway.with_token(&rotated).get(FEED).refused(503);
}

#[test]
fn anything_but_a_page_is_a_502_that_names_no_address() {
    let machine = Machine::new();
    let upstream = Upstream::start();
    let elsewhere = Upstream::start();
    let token = machine.run_ok("workspace add shop");
    let gateway = machine.gateway(&[]);
    register_url(&gateway, &token, json!({"url": upstream.url})).ok();
    let redirect = format!("302 Found\r\nLocation: {}/transcript", elsewhere.url);
    let huge = Upstream::PAGE.replace("hi", &"x".repeat(1_000_000));
    for (status, body) in [
        (&*redirect, ""),
        ("200 OK", "<html>"),
        ("200 OK", r#"{"private": 1}"#),
        ("200 OK", &huge),
        ("401 No", "{}"),
        ("404 No", ""),
        ("503 No", ""),
    ] {
        upstream.respond_with(status, body);
        assert!(
            !gateway
                .with_token(&token)
                .get(FEED)
                .refused(502)
                .contains("127.0.0.1"),
            "{status}"
        );
    }
    assert!(elsewhere.requests.lock().is_empty());

    register_url(
        &gateway,
        &token,
        json!({"url": format!("{}/workspaces/shop", gateway.url)}),
    )
    .ok();
    gateway.with_token(&token).get(FEED).refused(502);
}

#[test]
fn a_silent_upstream_times_out_and_delays_no_other_workspace() {
    let machine = Machine::new();
    let silent = Upstream::start();
    let healthy = Upstream::start();
    let [token, other, admin] = [
        "workspace add shop",
        "workspace add other",
        "token create --role admin",
    ]
    .map(|command| machine.run_ok(command));
    let gateway = machine.gateway(&[]);
    silent.respond_raw("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{".into());
    register_url(
        &gateway,
        &token,
        json!({"url": silent.url, "readKey": "k", "protocol": 1}),
    )
    .ok();
    register_url(&gateway, &other, json!({"id": "other", "url": healthy.url})).ok();
    thread::scope(|scope| {
        let stalled: Vec<_> = (0..20)
            .map(|_| scope.spawn(|| gateway.with_token(&token).get(FEED).refused(502)))
            .collect();
        wait_until(|| silent.requests.lock().len() == 20);
        gateway
            .with_token(&other)
            .get("/workspaces/other/transcript")
            .ok();
        assert!(stalled.iter().all(|request| !request.is_finished()));
        assert_eq!(
            gateway.with_token(&admin).get("/api/v1/transcripts").ok()["unreachable"],
            json!(["shop"])
        );
    });
}

#[test]
fn a_denied_address_is_never_connected_to() {
    let machine = Machine::new();
    let upstream = Upstream::start();
    let token = machine.run_ok("workspace add shop");
    for url in [
        upstream.url.clone(),
        upstream.url.replace("127.0.0.1", "localhost"),
    ] {
        register_url(&machine.gateway(&[]), &token, json!({"url": url})).ok();
        // That gateway may have asked whether the earlier URL is still served.
        upstream.requests.lock().clear();
        let gateway = machine.gateway(&["--deny-upstream", "127.0.0.0/8,::1"]);
        gateway.with_token(&token).get(FEED).refused(502);
        let error = register_url(&gateway, &token, json!({"url": url})).refused(400);
        assert!(error.contains("--deny-upstream"), "{error}");
        assert!(upstream.requests.lock().is_empty());
    }
}
