//! `session=latest` on a workspace's feed route, which reads its most recently active transcript.

use super::Reader;
use crate::support::*;

/// The query of a poller's next request after this page.
fn next_poll(page: &Value) -> String {
    let epoch = page["epoch"].as_str().unwrap();
    format!("session=latest&since={}&epoch={epoch}", page["cursor"])
}

pub fn latest_is_the_transcript_with_the_newest_activity(reader: Reader) {
    let machine = Machine::new();
    let mut older = machine.transcript(NO_PROMPTS);
    older.minutes_ago = 5;
    older.write_prompts(&["older 1"]);
    let mut newer = machine.transcript(NO_PROMPTS);
    newer.minutes_ago = 2;
    newer.write_prompts(&["newer 1"]);
    older
        .subagent("a", json!({}))
        .write_prompts(&["a subagent is never the latest"]);
    let deployment = reader.start(&machine);
    let page = deployment.feed("session=latest");
    assert_eq!(page, deployment.page(&newer.id, ""));
    let mut stream = deployment
        .client()
        .stream(&format!("{FEED}/stream?session=latest"));

    older.minutes_ago = 0;
    older.write_prompts(&["older 2"]);
    deployment.sync(&older);
    let switched = deployment.feed(&next_poll(&page));
    assert_eq!(contents(&switched), ["older 1", "older 2"]);
    assert_eq!(switched["reset"], true);

    // A stream stays with the transcript that it opened on.
    newer.write_prompts(&["newer 2"]);
    deployment.sync(&newer);
    assert_eq!(stream.next_contents(1), ["newer 2"]);
}

pub fn latest_resets_a_poller_that_began_before_any_transcript(reader: Reader) {
    let machine = Machine::new();
    let deployment = reader.start(&machine);
    let empty = deployment.feed("session=latest");
    assert_fields(
        &empty,
        json!({"supported": true, "lines": [], "cursor": 0, "live": true}),
    );
    assert_eq!(deployment.feed(&next_poll(&empty)), empty);
    deployment
        .client()
        .get(&format!("{FEED}/stream?session=latest"))
        .refused(404);

    let waiting_poll = format!("{FEED}?{}&wait=60", next_poll(&empty));
    let after_waiting = deployment.get_while(&waiting_poll, || {
        deployment.sync(&machine.transcript(&["first"]));
    });
    for page in [deployment.feed(&next_poll(&empty)), after_waiting] {
        assert_eq!(contents(&page), ["first"]);
        assert_fields(&page, json!({"reset": true}));
    }
}

pub fn latest_gives_a_waiting_request_the_first_transcript(reader: Reader) {
    let machine = Machine::new();
    let deployment = reader.start(&machine);
    let page = deployment.get_while(&format!("{FEED}?session=latest&since=1&wait=60"), || {
        deployment.sync(&machine.transcript(&["first", "second"]));
    });
    assert_eq!(contents(&page), ["second"]);
    // The request gave no epoch, so it has no position to lose.
    assert_fields(&page, json!({"start": 1, "cursor": 2, "reset": false}));
}

/// A wait lasts until there is an entry. Once a newer transcript exists, the same request has one.
pub fn latest_ends_a_wait_when_a_newer_transcript_appears(reader: Reader) {
    let machine = Machine::new();
    let mut older = machine.transcript(NO_PROMPTS);
    older.minutes_ago = 5;
    older.write_prompts(&["older"]);
    let deployment = reader.start(&machine);
    let poll = next_poll(&deployment.feed("session=latest"));
    let page = deployment.get_while(&format!("{FEED}?{poll}&wait=15"), || {
        deployment.sync(&machine.transcript(&["newer"]));
    });
    assert_eq!(contents(&page), ["newer"]);
    assert_fields(&page, json!({"start": 0, "reset": true}));
}
