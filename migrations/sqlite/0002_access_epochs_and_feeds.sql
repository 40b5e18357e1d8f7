ALTER TABLE events ADD COLUMN token_id TEXT;

-- `uid` is never used again, unlike `id`. `kind` is local or remote, and a local one has a `cwd`.
CREATE TABLE workspaces (
    uid        TEXT PRIMARY KEY,
    org        TEXT NOT NULL,
    id         TEXT NOT NULL,
    kind       TEXT NOT NULL,
    cwd        TEXT,
    runtime    TEXT,
    created_at BIGINT NOT NULL,
    UNIQUE (org, id)
);

-- `hash` is the token's SHA-256. A revoked token's row stays, since events name it.
CREATE TABLE tokens (
    id         TEXT PRIMARY KEY,
    hash       TEXT NOT NULL UNIQUE,
    org        TEXT NOT NULL,
    role       TEXT NOT NULL,
    workspace  TEXT,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked_at BIGINT
);

CREATE INDEX tokens_by_workspace ON tokens (org, workspace);

-- Services poll these to learn which tokens (by id) and workspaces (by uid) have changed.
-- Every writer first raises the one row of `access_revision`, so revisions commit in order.
CREATE TABLE access_revision (revision BIGINT NOT NULL);
INSERT INTO access_revision VALUES (0);

CREATE TABLE access_changes (
    revision BIGINT NOT NULL,
    subject  TEXT NOT NULL,
    PRIMARY KEY (revision, subject)
);

-- An epoch lasts while its file begins with `bytes` bytes that have these two hashes.
CREATE TABLE epochs (
    session   TEXT PRIMARY KEY,
    epoch     TEXT NOT NULL,
    numbering BIGINT NOT NULL,
    bytes     BIGINT NOT NULL,
    edges     BIGINT NOT NULL,
    digest    BIGINT NOT NULL
);

CREATE TABLE feeds (
    feed  TEXT PRIMARY KEY,
    epoch TEXT NOT NULL
);

-- `entries` of a session's entries, from `first`, lie at the feed's positions from `position`.
CREATE TABLE feed_spans (
    feed     TEXT NOT NULL REFERENCES feeds ON DELETE CASCADE,
    position BIGINT NOT NULL,
    session  TEXT NOT NULL,
    epoch    TEXT NOT NULL,
    first    BIGINT NOT NULL,
    entries  BIGINT NOT NULL,
    PRIMARY KEY (feed, position)
);

-- The other transcripts as they were when the feed began. Each joins once it differs.
CREATE TABLE feed_baselines (
    feed    TEXT NOT NULL REFERENCES feeds ON DELETE CASCADE,
    session TEXT NOT NULL,
    entries BIGINT NOT NULL,
    bytes   BIGINT NOT NULL,
    updated BIGINT,
    PRIMARY KEY (feed, session)
);
