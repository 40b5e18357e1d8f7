//! Following one transcript as Server-Sent Events.

use super::Reader;
use crate::support::*;

pub fn streams_start_where_asked_and_resume(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["one", "two"]);
    let deployment = reader.start(&machine);
    let client = deployment.client();
    let path = deployment.transcript_path(&transcript.id, "stream");
    let epoch = deployment.page(&transcript.id, "")["epoch"].take();

    let mut from_the_end = client.stream(&path);
    let mut from_one = client.stream(&format!("{path}?since=1"));
    let mut replies_only = client.stream(&format!("{path}?since=0&types=agent"));
    transcript.write_reply("three");
    deployment.sync(&transcript);
    assert_eq!(from_the_end.next_contents(1), ["three"]);
    assert_eq!(replies_only.next_contents(1), ["three"]);
    assert_eq!(from_one.next_contents(1), ["two"]);
    assert_eq!(from_one.last_id, format!("{}:2", epoch.as_str().unwrap()));

    // The header takes the place of `since`.
    let mut resumed = client.resume(&format!("{path}?since=0"), &from_one.last_id);
    transcript.write_prompts(&["four"]);
    deployment.sync(&transcript);
    assert_eq!(resumed.next_contents(2), ["three", "four"]);

    Reply::to(client.resume_request(&path, "no position")).refused(400);
}

pub fn streams_reset_when_the_file_is_rewritten(reader: Reader) {
    let machine = Machine::new();
    let mut transcript = machine.transcript(&["old"]);
    let deployment = reader.start(&machine);
    let path = deployment.transcript_path(&transcript.id, "stream?since=0");
    let mut open = deployment.client().stream(&path);
    assert_eq!(open.next_contents(1), ["old"]);

    transcript.replace(&["new", "newer"]);
    deployment.sync(&transcript);
    let epoch = deployment.page(&transcript.id, "")["epoch"].take();
    let resumed = deployment.client().resume(&path, &open.last_id);
    for mut stream in [open, resumed] {
        assert_eq!(stream.expect("reset"), json!({"epoch": epoch}));
        assert_eq!(stream.next_contents(2), ["new", "newer"]);
        assert_eq!(stream.last_id, format!("{}:2", epoch.as_str().unwrap()));
    }
}
