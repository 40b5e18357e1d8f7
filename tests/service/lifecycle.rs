//! Starting and stopping, and the service's health, metrics, manual pages and API description.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
};

use crate::support::*;

#[test]
fn a_node_starts_with_no_set_up_and_stops_on_sigterm() {
    let machine = Machine::new();
    let service = Service::start(machine.command(&[]).env_remove("LOGGIA_DATA_DIR"));
    assert_eq!(
        service.get("/api/v1/health").ok(),
        json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")})
    );
    let _idle = TcpStream::connect(service.address()).unwrap();
    assert_eq!(service.terminate().code(), Some(0));
    assert!(!machine.home.join(".claude").exists());
}

#[test]
#[cfg(unix)]
fn the_data_folder_is_private() {
    use std::os::unix::fs::PermissionsExt;

    let machine = Machine::new();
    let _service = machine.serve(&[]);
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(machine.data.clone()), 0o700);
    assert!(
        fs::read_dir(&machine.data)
            .unwrap()
            .all(|file| mode(file.unwrap().path()) & 0o077 == 0)
    );
    assert_eq!(mode(machine.data.join("owner.token")), 0o600);
}

#[test]
fn each_failure_to_start_is_one_line() {
    let machine = Machine::new();
    let other = Machine::new();
    let service = machine.serve(&[]);
    fs::write(other.home.join("file"), "").unwrap();
    assert!(one_line_failure(machine.run(&["serve"])).contains("already serving"));
    for (flags, cause) in [
        (["--listen", service.address()], "cannot listen on"),
        (
            ["--data-dir", "file/data"],
            "cannot write to the data folder",
        ),
        (["--listen", "0.0.0.0:0"], "--expose"),
        (["--listen", "5644"], "--listen"),
        (["--allow-origin", "*"], "--allow-origin"),
        (["--root", "cursor=/x"], "--root"),
    ] {
        assert!(
            one_line_failure(other.run(&flags)).contains(cause),
            "{flags:?}"
        );
    }
    service.get("/api/v1/sessions").ok();
}

#[test]
fn completions_and_manual_pages_know_every_command() {
    let machine = Machine::new();
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            machine
                .run_ok(&format!("completions {shell}"))
                .contains("keep-days"),
            "{shell}"
        );
    }
    assert!(machine.run_ok("man").contains(".TH loggia 1"));
    let secret = "postgres://user:secret@host/name";
    stdout(
        machine
            .command(&["man", "man1"])
            .env("LOGGIA_DATABASE", secret)
            .checked_output(),
    );
    let page = fs::read_to_string(machine.home.join("man1/loggia-workspace-add.1")).unwrap();
    assert!(page.contains("LOGGIA_PUSH"));
    assert!(!page.contains("secret"));
}

#[test]
fn a_connection_that_never_finishes_its_headers_is_closed() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    let mut connection = TcpStream::connect(service.address()).unwrap();
    connection.set_read_timeout(Some(TIMEOUT)).unwrap();
    connection
        .write_all(b"GET /api/v1/health HTTP/1.1\r\nHost: local")
        .unwrap();
    assert!(connection.read_to_end(&mut Vec::new()).is_ok());
}

#[test]
fn the_api_description_matches_its_snapshot() {
    let description = Machine::new().serve(&[]).get("/api/v1/openapi.json").ok();
    insta::assert_snapshot!("openapi", format!("{description:#}"));
}

#[test]
fn metrics_count_requests_and_name_no_session() {
    let machine = Machine::new();
    let service = machine.serve(&[]);
    service.register("secret-id").ok();
    service.tail("").refused(404);
    let metrics = service.get("/metrics");
    assert!(
        metrics
            .text()
            .contains("loggia_requests_total{status=\"404\"} 1\n"),
        "{}",
        metrics.text()
    );
    assert!(
        metrics
            .header("content-type")
            .unwrap()
            .starts_with("application/openmetrics-text")
    );
    assert!(metrics.text().ends_with("# EOF\n"));
    assert!(!metrics.text().contains("secret-id"));
    assert!(!metrics.text().contains("shop"));
}

#[test]
fn help_groups_the_commands_and_gives_each_an_example() {
    let machine = Machine::new();
    let help = machine.run_ok("--help");
    assert!(help.contains("\nRun a node:\n  start "), "{help}");
    assert!(
        machine
            .run_ok("tail --help")
            .ends_with("Example:\n  loggia tail -f")
    );
}
