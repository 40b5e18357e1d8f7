//! `deploy/nginx.conf`, run by real nginx with TLS in front of two replicas.

use std::{fs, process::Command};

use crate::support::*;

/// Starts nginx with the shipped file, in which only the ports and the certificate's folder differ.
fn start_nginx(machine: &Machine, replicas: &[Service; 2], port: u16) -> Option<Process> {
    let program = find_program("nginx")?;
    let home = machine.home.display();
    let site = include_str!("../../deploy/nginx.conf")
        .replace("127.0.0.1:5651", replicas[0].address())
        .replace("127.0.0.1:5652", replicas[1].address())
        .replace("listen 443", &format!("listen 127.0.0.1:{port}"))
        .replace("/etc/loggia", &home.to_string());
    let temporary_folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {home}/{kind};"))
        .join("\n");
    let configuration = format!(
        "daemon off; master_process off; pid {home}/nginx.pid; error_log stderr; events {{}}
         http {{ access_log off; {temporary_folders}\n{site} }}"
    );
    let file = machine.home.join("nginx.conf");
    fs::write(&file, configuration).unwrap();
    let nginx = Process::start(
        Command::new(program)
            .env_clear()
            .args(["-e", "stderr", "-c"])
            .arg(file),
    );
    wait_until_listening(port);
    Some(nginx)
}

#[test]
fn a_follower_and_a_pushing_node_lose_nothing_when_a_replica_is_killed() {
    let Some(postgres) = Postgres::start() else {
        return;
    };
    let machine = Machine::with_postgres(&postgres);
    let token = machine.run_ok("workspace add shop --push");
    let replicas = [(); 2].map(|()| machine.gateway(&[]));
    let certified = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
    let certificate = machine.home.join("cert.pem");
    fs::write(&certificate, certified.cert.pem()).unwrap();
    fs::write(
        machine.home.join("key.pem"),
        certified.signing_key.serialize_pem(),
    )
    .unwrap();
    let port = free_port();
    let Some(_nginx) = start_nginx(&machine, &replicas, port) else {
        return;
    };
    let url = format!("https://localhost:{port}");
    let browser = reqwest::blocking::Client::builder()
        .no_proxy()
        .tls_certs_only([reqwest::Certificate::from_der(certified.cert.der()).unwrap()])
        .build()
        .unwrap();
    let get = |path: &str| browser.get(format!("{url}{path}")).bearer_auth(&token);
    Reply::to(get(FEED).header("Origin", &url)).ok();
    Reply::to(get(FEED).header("Origin", "https://elsewhere.example")).refused(403);

    let node_machine = Machine::new();
    let mut transcript = node_machine.transcript(&numbered(0..5));
    let flags = [
        "--join",
        &url,
        "--ca-cert",
        certificate.to_str().unwrap(),
        "--workspace",
        "shop",
        "--all",
        "--push",
    ];
    let _node = node_machine.serve_with_token(&flags, &token);
    let path = format!("{FEED}/stream?since=0");
    let mut stream = Events::open(get(&path));
    assert_eq!(stream.next_contents(5), numbered(0..5));

    let (serving, _other): (Vec<_>, Vec<_>) = replicas
        .into_iter()
        .partition(|replica| replica.with_token(&token).open_streams() == 1);
    assert_eq!(serving.len(), 1);
    drop(serving);
    assert_eq!(stream.event(), None);
    transcript.write_prompts(&numbered(5..10));
    let mut stream = Events::open(get(&path).header("Last-Event-ID", &stream.last_id));
    assert_eq!(stream.next_contents(5), numbered(5..10));
}
