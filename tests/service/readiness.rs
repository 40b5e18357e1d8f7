//! `/api/v1/ready` says whether the database can be written and every background task is running.

use std::fs;

use crate::support::*;

const READY: &str = "/api/v1/ready";
const DATABASE_PROBLEM: &str = "The database cannot be written";

fn wait_until_ready(service: &Service) {
    let reply = eventually(|| Some(service.get(READY)).filter(|reply| reply.status == 200));
    assert_eq!(reply.ok(), json!({"status": "ready"}));
}

/// Waits for a 503 whose detail mentions `problem`, and checks that the service is still healthy.
fn wait_until_not_ready(service: &Service, problem: &str) {
    let reply =
        eventually(|| Some(service.get(READY)).filter(|reply| reply.text().contains(problem)));
    let detail = reply.refused(503);
    let names_a_path_or_address = detail.contains('/') || detail.contains("127.0.0.1");
    assert!(!names_a_path_or_address, "{detail}");
    service.get("/api/v1/health").ok();
}

/// Returns the value of one of the search indexer's metrics.
fn search_task_metric(service: &Service, name: &str) -> u64 {
    let metrics = service.get("/metrics");
    let prefix = format!("{name}{{task=\"search-index\"}} ");
    let value = metrics
        .text()
        .lines()
        .find_map(|line| line.strip_prefix(&prefix));
    value.expect("the metric is listed").parse().unwrap()
}

#[test]
fn readiness_needs_no_token_and_is_not_audited() {
    let machine = Machine::new();
    let service = machine.serve(&["--require-token"]);
    let events_before = machine.count("SELECT count(*) FROM events");
    wait_until_ready(&service);
    service.with_token("not-a-token").get(READY).ok();
    assert_eq!(machine.count("SELECT count(*) FROM events"), events_before);
    service.get("/api/v1/sessions").refused(401);
}

#[test]
fn a_failing_task_is_named_until_it_recovers() {
    let machine = Machine::new();
    // Any command that writes to the database creates the data folder.
    machine.add_local_workspace();
    let search_index = machine.data.join("search.db");
    fs::create_dir(&search_index).unwrap();
    let service = machine.serve(&[]);

    wait_until_not_ready(&service, "search-index");
    assert_eq!(search_task_metric(&service, "loggia_task_up"), 0);
    let failures = || search_task_metric(&service, "loggia_task_failures_total");
    let failures_so_far = failures();
    eventually(|| (failures() > failures_so_far).then_some(()));

    fs::remove_dir(&search_index).unwrap();
    wait_until_ready(&service);
    assert_eq!(search_task_metric(&service, "loggia_task_up"), 1);
}

#[test]
fn a_full_disk_is_not_ready_until_there_is_space() {
    let Some(machine) = Machine::with_small_disk(16) else {
        return;
    };
    let service = machine.serve(&[]);
    wait_until_ready(&service);
    machine.with_full_disk(|| wait_until_not_ready(&service, DATABASE_PROBLEM));
    wait_until_ready(&service);
}

#[test]
fn a_stopped_postgres_is_not_ready_until_it_is_back() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let machine = Machine::with_postgres(&postgres);
    let gateway = machine.gateway(&[]);
    wait_until_ready(&gateway);
    postgres.crash();
    wait_until_not_ready(&gateway, DATABASE_PROBLEM);
    postgres.start_server();
    wait_until_ready(&gateway);
}

#[test]
fn a_read_only_postgres_is_not_ready_until_it_takes_writes() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let set_read_only = |value: &str| {
        let setting = format!("ALTER SYSTEM SET default_transaction_read_only = {value}");
        postgres.client("psql", &["-c", &setting, "-c", "SELECT pg_reload_conf()"]);
    };
    let machine = Machine::with_postgres(&postgres);
    let gateway = machine.gateway(&[]);
    wait_until_ready(&gateway);
    set_read_only("on");
    wait_until_not_ready(&gateway, DATABASE_PROBLEM);
    set_read_only("off");
    wait_until_ready(&gateway);
}
