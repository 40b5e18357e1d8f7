//! A node reaches its gateway through the proxy that the usual variables name.
//!
//! A gateway answers a request that has a full URL as its target, so a plain TCP relay will do as
//! the proxy.

use std::sync::atomic::Ordering;

use crate::support::*;

/// Returns a host name whose first label is too long for DNS, so no resolver is ever asked for it.
fn unresolvable_host() -> String {
    format!("{}.invalid", "g".repeat(64))
}

#[test]
fn push_and_join_use_the_proxy_unless_the_gateway_is_excluded_or_local() {
    let gateway_machine = Machine::new();
    let token = gateway_machine.run_ok("workspace add shop --push");
    let remote_token = gateway_machine.run_ok("workspace add remote");
    let gateway = gateway_machine.gateway(&[]);
    let proxy = LossyProxy::to(gateway.address(), usize::MAX);
    let url = format!("http://{}", unresolvable_host());
    let mut machine = Machine::new();
    machine.set_variable("HTTP_PROXY", &proxy.url);

    let mut transcript = machine.transcript(&["direct"]);
    stdout(machine.push(&gateway.url, &token));
    let flags = [
        "push",
        "--join",
        &url,
        "--workspace",
        "shop",
        "--all",
        "--timeout",
        "1s",
    ];
    let mut excluded = machine.command(&flags);
    excluded
        .env("LOGGIA_TOKEN", &token)
        .env("NO_PROXY", unresolvable_host());
    assert!(!excluded.checked_output().status.success());
    assert_eq!(proxy.responses.load(Ordering::Relaxed), 0);

    transcript.write_prompts(&["through the proxy"]);
    stdout(machine.push(&url, &token));
    assert_eq!(
        contents(&gateway.with_token(&token).get(FEED).ok()),
        ["direct", "through the proxy"]
    );

    let _node = machine.serve_with_token(
        &["--join", &url, "--workspace", "remote", "--all"],
        &remote_token,
    );
    wait_until(|| {
        gateway
            .with_token(&remote_token)
            .get("/workspaces/remote/transcript")
            .status
            == 200
    });
}
