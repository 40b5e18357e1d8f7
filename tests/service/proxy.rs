//! A gateway in front of servers that are not loggia, or that misbehave.

use std::thread;

use crate::support::*;

fn announce(gateway: &Service, token: &str, fields: Value) -> Reply {
    let mut body = json!({"id": "shop"});
    body.as_object_mut()
        .unwrap()
        .extend(fields.as_object().unwrap().clone());
    gateway.with_token(token).post("/registry/register", body)
}

#[test]
fn only_the_workspaces_token_and_known_parameters_go_upstream() {
    let (machine, upstream) = (Machine::new(), Upstream::start());
    let (token, admin) = (
        machine.run_ok("workspace add shop"),
        machine.run_ok("token create --role admin"),
    );
    let gateway = machine.gateway(&[]);
    announce(
        &gateway,
        &token,
        json!({"agent_card": {"url": format!("{}/base/", upstream.url)}}),
    )
    .ok();
    let reply = gateway
        .with_token(&token)
        .get(&format!("{FEED}?since=0&smuggled=1&types=user"));
    assert_eq!(
        (contents(&reply.ok()), reply.header("content-type")),
        (vec![json!("hi")], Some("application/json"))
    );
    let asked = upstream.requests.lock().pop().unwrap();
    assert!(
        asked.starts_with("GET /base/transcript?since=0&types=user ") && asked.contains(&token),
        "{asked}"
    );

    assert!(
        gateway
            .with_token(&admin)
            .get(FEED)
            .refused(502)
            .contains("readKey")
    );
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

    announce(
        &gateway,
        &token,
        json!({"url": upstream.url, "readKey": "its-key"}),
    )
    .ok();
    gateway.with_token(&admin).get(FEED).ok();
    let asked = upstream.requests.lock().pop().unwrap();
    assert!(asked.contains("Bearer its-key") && !asked.contains(&admin));
    assert!(
        !gateway
            .with_token(&admin)
            .get("/admin/orgs/default/workspaces")
            .text()
            .contains("its-key")
    );

    // The old token chose that URL.
    let rotated = machine.run_ok("workspace rotate shop");
    eventually(|| (gateway.with_token(&token).get(FEED).status == 401).then_some(()));
    gateway.with_token(&rotated).get(FEED).refused(503);
}

#[test]
fn anything_but_a_page_is_a_502_that_names_no_address() {
    let (machine, upstream, elsewhere) = (Machine::new(), Upstream::start(), Upstream::start());
    let (token, gateway) = (machine.run_ok("workspace add shop"), machine.gateway(&[]));
    announce(&gateway, &token, json!({"url": upstream.url})).ok();
    let (redirect, huge) = (
        format!("302 Found\r\nLocation: {}/transcript", elsewhere.url),
        Upstream::PAGE.replace("hi", &"x".repeat(1_000_000)),
    );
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

    announce(
        &gateway,
        &token,
        json!({"url": format!("{}/workspaces/shop", gateway.url)}),
    )
    .ok();
    gateway.with_token(&token).get(FEED).refused(502);
}

#[test]
fn a_silent_upstream_is_given_up_on_and_holds_up_no_other() {
    let (machine, silent, sound) = (Machine::new(), Upstream::start(), Upstream::start());
    let [token, other, admin] = [
        "workspace add shop",
        "workspace add other",
        "token create --role admin",
    ]
    .map(|verb| machine.run_ok(verb));
    let gateway = machine.gateway(&[]);
    silent.respond_raw("HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\n{".into());
    announce(
        &gateway,
        &token,
        json!({"url": silent.url, "readKey": "k", "protocol": 1}),
    )
    .ok();
    announce(&gateway, &other, json!({"id": "other", "url": sound.url})).ok();
    thread::scope(|scope| {
        let stalled: Vec<_> = (0..20)
            .map(|_| scope.spawn(|| gateway.with_token(&token).get(FEED).refused(502)))
            .collect();
        eventually(|| (silent.requests.lock().len() == 20).then_some(()));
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
fn a_denied_address_is_never_dialled() {
    let (machine, upstream) = (Machine::new(), Upstream::start());
    let token = machine.run_ok("workspace add shop");
    for url in [
        upstream.url.clone(),
        upstream.url.replace("127.0.0.1", "localhost"),
    ] {
        announce(&machine.gateway(&[]), &token, json!({"url": url})).ok();
        let gateway = machine.gateway(&["--deny-upstream", "127.0.0.0/8,::1"]);
        gateway.with_token(&token).get(FEED).refused(502);
        assert!(
            announce(&gateway, &token, json!({"url": url}))
                .refused(400)
                .contains("--deny-upstream")
        );
    }
    assert!(upstream.requests.lock().is_empty());
}
