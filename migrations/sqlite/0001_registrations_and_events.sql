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

CREATE TABLE events (
    id        INTEGER PRIMARY KEY,
    org       TEXT NOT NULL,
    ts        BIGINT NOT NULL,
    event     TEXT NOT NULL,
    actor     TEXT NOT NULL,
    address   TEXT,
    method    TEXT,
    path      TEXT,
    status    BIGINT,
    work_item TEXT,
    workspace TEXT,
    session   TEXT,
    tool      TEXT,
    count     BIGINT
);

-- Partial, so that an ordinary read pays for as few of them as it can.
CREATE INDEX events_by_work_item ON events (work_item, id) WHERE work_item IS NOT NULL;
CREATE INDEX events_of_changes ON events (event, id) WHERE event <> 'api.request';
