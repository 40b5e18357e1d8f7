-- Times are milliseconds since 1970.

-- `mac` covers every column but `id`, and the `mac` of the event before it in its chain.
CREATE TABLE events (
    id        BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    chain     TEXT NOT NULL,
    seq       BIGINT NOT NULL,
    mac       TEXT NOT NULL,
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
    token_id  TEXT,
    count     BIGINT,
    UNIQUE (chain, seq)
);

CREATE INDEX events_by_org ON events (org, id);
CREATE INDEX events_by_actor ON events (org, actor, id);
CREATE INDEX events_by_work_item ON events (work_item, id) WHERE work_item IS NOT NULL;
CREATE INDEX events_by_workspace ON events (org, workspace, id) WHERE workspace IS NOT NULL;
CREATE INDEX events_of_changes ON events (event, id) WHERE event <> 'api.request';

-- The last event that was pruned from a chain. `seal` shows that the key's holder pruned it.
CREATE TABLE event_anchors (
    chain TEXT PRIMARY KEY,
    seq   BIGINT NOT NULL,
    mac   TEXT NOT NULL,
    seal  TEXT NOT NULL
);

-- `uid` is never used again, unlike `id`. `kind` is local, remote or pushed, and a local one has a `cwd`.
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

-- Services poll these to learn which tokens (by id) and workspaces (by uid) have changed,
-- and which endpoints (by `endpoint:` and a uid).
-- Every writer first raises the one row of `access_revision`, so revisions commit in order.
CREATE TABLE access_revision (revision BIGINT NOT NULL);
INSERT INTO access_revision VALUES (0);

CREATE TABLE access_changes (
    revision BIGINT NOT NULL,
    subject  TEXT NOT NULL,
    PRIMARY KEY (revision, subject)
);

-- Where a remote workspace's node is. `protocol` is set if that is loggia.
CREATE TABLE endpoints (
    workspace TEXT PRIMARY KEY REFERENCES workspaces (uid) ON DELETE CASCADE,
    url       TEXT NOT NULL,
    read_key  TEXT,
    protocol  BIGINT
);

-- A code's SHA-256, and the token that made it.
CREATE TABLE sign_in_codes (
    hash       TEXT PRIMARY KEY,
    token      TEXT NOT NULL REFERENCES tokens (id),
    expires_at BIGINT NOT NULL
);
