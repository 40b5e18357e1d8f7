//! Reads the rows from which a workspace's index is made.
//!
//! After a restart every row is read. Handing a row over from SQLite's thread takes longer than
//! reading it, so each of these queries joins its rows into one text.

use super::{
    StoredState, TranscriptMetadata,
    json::{from_json, to_json},
    transcript::ArchivedTranscript,
};
use crate::{
    store::db::{Db, Statement, sql},
    support::{error::Result, time::Time},
};

/// The most ids to pass to [`read`]. A row can take a megabyte.
pub(super) const MAX_IDS: usize = 200;

pub(super) struct IndexRow {
    pub transcript: ArchivedTranscript,
    pub revision: u64,
    pub is_listed_under_parent: bool,
}

/// The items of a JSON array, each of which is one row's [`Columns`].
pub(super) struct JoinedRows(String);

/// These are `session`, `revision`, `parent`, `heard`, `stored` and `card`.
type Columns = (
    String,
    u64,
    String,
    i64,
    StoredState,
    Option<TranscriptMetadata>,
);

/// Returns about `limit` of the transcripts that were written after the revision `after`, and the
/// revision up to which those are all. `latest` is the workspace's revision.
pub(super) async fn changed_ids(
    db: &Db,
    workspace: &str,
    after: u64,
    latest: u64,
    limit: usize,
) -> Result<(Vec<String>, u64)> {
    // One write changes several rows, so the result ends with a whole revision.
    let select = sql!(
        "SELECT coalesce(string_agg(session, ' '), '') AS ids, coalesce(max(revision), $4) AS last
         FROM archive_transcripts
         WHERE workspace = $1 AND revision > $2 AND revision <= coalesce((
             SELECT revision FROM archive_transcripts WHERE workspace = $1 AND revision > $2
             ORDER BY revision LIMIT 1 OFFSET $3
         ), $4)",
        workspace,
        after,
        limit as u64,
        latest
    );
    let row = db.rows(select).await?.remove(0);
    let ids: String = row.get("ids")?;
    let ids = ids.split_whitespace().map(Into::into).collect();
    Ok((ids, row.unsigned("last")?))
}

pub(super) async fn read(db: &Db, workspace: &str, ids: &[String]) -> Result<JoinedRows> {
    // A session's id has no character that JSON escapes.
    let text = format!(
        r#"SELECT coalesce(string_agg(
               '["' || session || '",' || revision || ',"' || parent || '",' || heard || ','
               || stored || ',' || coalesce(card, 'null') || ']', ','
           ), '') AS joined FROM archive_transcripts WHERE workspace = $1 AND {}"#,
        db.in_json_array("session", "$2")
    );
    let select = Statement::assembled(text)
        .bind(workspace)
        .bind(to_json(&ids));
    Ok(JoinedRows(db.rows(select).await?.remove(0).get("joined")?))
}

impl JoinedRows {
    /// Returns each transcript's id with its row, which is `None` if it has been removed.
    pub fn parse(self) -> Result<impl Iterator<Item = (String, Option<IndexRow>)>> {
        let rows: Vec<Columns> = from_json(&format!("[{}]", self.0))?;
        let name_columns = |(id, revision, parent, heard, state, metadata): Columns| {
            let transcript =
                metadata.and_then(|metadata| ArchivedTranscript::new(metadata, state, Time(heard)));
            let row = transcript.map(|transcript| IndexRow {
                transcript,
                revision,
                is_listed_under_parent: !parent.is_empty(),
            });
            (id, row)
        };
        Ok(rows.into_iter().map(name_columns))
    }
}
