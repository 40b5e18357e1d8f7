//! Exporting a transcript as Markdown, HTML, JSON Lines or ATIF.

use crate::support::*;

#[test]
fn each_format_of_a_recorded_session_matches_its_snapshot() {
    let machine = Machine::new();
    machine.load_claude_fixture("2.1.358-print");
    let _service = machine.serve(&[]);
    for format in ["markdown", "html", "atif"] {
        let documents = [3, 6].map(|number| {
            machine.run_ok(&format!("export --format {format} {}", scenario(number)))
        });
        let without_style = documents.map(|text| {
            text.split_once("</style>")
                .map_or(&*text, |(_, body)| body)
                .to_owned()
        });
        insta::assert_snapshot!(format, without_style.join("\n\n"));
    }
    assert!(
        machine
            .run_ok(&format!("export --format html {}", scenario(5)))
            .contains("src=\"data:image/png;base64,iVBOR")
    );
}

#[test]
fn an_export_is_complete_and_escapes_markup_and_control_characters() {
    let machine = Machine::new();
    let hostile = "<script>x</script></details> ![a](https://elsewhere.example/a.png) [b](javascript:x) \u{1b}[2J\u{9b}\n```";
    let mut transcript = machine.transcript(&[hostile]);
    transcript.write_reply(hostile);
    transcript.write_command(
        hostile,
        &format!("{}the end", "long ".repeat(100_000)),
        true,
    );
    transcript.write_prompts(&numbered(0..20_000));
    let service = machine.serve(&[]);
    let export = |format| {
        service.owner().get(&format!(
            "/api/v1/transcripts/{}/export?format={format}",
            transcript.id
        ))
    };
    for format in ["markdown", "html", "jsonl", "atif"] {
        let reply = export(format);
        assert!(reply.text().contains("the end"), "{format}");
        assert!(reply.text().contains("prompt 19999"), "{format}");
        assert!(!reply.text().contains(['\u{1b}', '\u{9b}']), "{format}");
        assert!(
            reply
                .header("content-disposition")
                .unwrap()
                .starts_with("attachment")
        );
        assert!(
            reply
                .header("content-security-policy")
                .unwrap()
                .starts_with("sandbox")
        );
    }
    assert!(
        ["<script", "<img", "href=\"javascript"]
            .iter()
            .all(|markup| !export("html").text().contains(markup))
    );
    assert_eq!(export("atif").ok()["steps"][0]["message"], hostile);
    assert_eq!(export("jsonl").text().lines().count(), 20_004);
    assert!(export("pdf").refused(400).contains("`format`"));
}
