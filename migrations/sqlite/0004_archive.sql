-- Entries that were pushed, or that a node keeps. `workspace` is a workspace's uid, or `kept`.
-- Every table leads with it, so that it can be partitioned or sharded by that.

-- Each write first raises `revision`, which puts a workspace's writes in order. `total` is its feed's.
CREATE TABLE archive_workspaces (
    workspace TEXT PRIMARY KEY,
    total     BIGINT NOT NULL,
    bytes     BIGINT NOT NULL,
    revision  BIGINT NOT NULL
);

-- `stored` is JSON: its editions, the current one last, and whether it was removed.
-- `card` is JSON too: its summary and activity. It is NULL once it is removed.
-- `heard` is when its node last spoke of it, and `grown` when it last gained an entry.
CREATE TABLE archive_transcripts (
    workspace TEXT NOT NULL,
    session   TEXT NOT NULL,
    revision  BIGINT NOT NULL,
    parent    TEXT NOT NULL,
    updated   BIGINT NOT NULL,
    heard     BIGINT NOT NULL,
    grown     BIGINT NOT NULL,
    bytes     BIGINT NOT NULL,
    stored    TEXT NOT NULL,
    card      TEXT,
    PRIMARY KEY (workspace, session)
);
CREATE INDEX archive_by_activity ON archive_transcripts (workspace, parent, updated DESC, session) WHERE card IS NOT NULL;
CREATE INDEX archive_by_revision ON archive_transcripts (workspace, revision);

-- A run of one edition's entries, and where it lies in the feed unless it is a subagent's.
-- `body` is Zstandard of a line for each entry: a digit for its type, then its JSON.
CREATE TABLE archive_chunks (
    workspace  TEXT NOT NULL,
    session    TEXT NOT NULL,
    edition    BIGINT NOT NULL,
    first      BIGINT NOT NULL,
    entries    BIGINT NOT NULL,
    position   BIGINT,
    body       BLOB NOT NULL,
    PRIMARY KEY (workspace, session, edition, first)
);
CREATE UNIQUE INDEX archive_feed ON archive_chunks (workspace, position) WHERE position IS NOT NULL;

-- `responses` is JSON. One that grew is written again.
CREATE TABLE archive_usage (
    workspace TEXT NOT NULL,
    session   TEXT NOT NULL,
    revision  BIGINT NOT NULL,
    responses TEXT NOT NULL,
    PRIMARY KEY (workspace, session, revision)
);

-- Writes that the search index has not taken in.
CREATE TABLE archive_backlog (
    workspace TEXT NOT NULL,
    session   TEXT NOT NULL,
    revision  BIGINT NOT NULL,
    PRIMARY KEY (workspace, session, revision)
);
