-- Times are milliseconds since 1970.

CREATE TABLE registrations (
    ref        TEXT PRIMARY KEY,
    harness    TEXT NOT NULL,
    session    TEXT NOT NULL,
    cwd        TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    closed_at  BIGINT
);

-- harness, session and cwd are all set where the pull request has a session of its own.
CREATE TABLE pull_requests (
    work_item TEXT NOT NULL REFERENCES registrations (ref),
    ref       TEXT NOT NULL,
    harness   TEXT,
    session   TEXT,
    cwd       TEXT,
    linked_at BIGINT NOT NULL,
    PRIMARY KEY (work_item, ref)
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
