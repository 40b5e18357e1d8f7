-- `actor_name` and `sessions`, a JSON array of ids, are covered by `mac` when they are not NULL.
ALTER TABLE events ADD COLUMN actor_name TEXT;
ALTER TABLE events ADD COLUMN sessions TEXT;

-- A row for each id in an event's `sessions`, through which the event is found.
CREATE TABLE event_sessions (
    event_id BIGINT NOT NULL REFERENCES events (id) ON DELETE CASCADE,
    org      TEXT NOT NULL,
    session  TEXT NOT NULL,
    PRIMARY KEY (event_id, session)
) WITHOUT ROWID;
CREATE INDEX event_sessions_by_session ON event_sessions (org, session, event_id);

-- SQLite ends every index with `id`.
CREATE INDEX events_by_org ON events (org);
CREATE INDEX events_by_actor ON events (org, actor);
CREATE INDEX events_by_session ON events (org, session) WHERE session IS NOT NULL;
CREATE INDEX events_of_changes_by_org ON events (org) WHERE event <> 'api.request';
CREATE INDEX events_by_hour ON events ((ts / 3600000), id);

-- `from_sign_in` is 1 for a token that a browser got by signing in.
ALTER TABLE tokens ADD COLUMN name TEXT;
ALTER TABLE tokens ADD COLUMN from_sign_in BIGINT NOT NULL DEFAULT 0;

-- The SHA-256 of a code that single sign-on handed over, and the token that it can be traded for.
CREATE TABLE sign_on_codes (
    hash       TEXT PRIMARY KEY,
    org        TEXT NOT NULL,
    role       TEXT NOT NULL,
    name       TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- The URL of another node that was serving the workspace when this one registered, and that time.
ALTER TABLE endpoints ADD COLUMN conflict_url TEXT;
ALTER TABLE endpoints ADD COLUMN conflict_at BIGINT;

-- A transcript needs only its newest row in the backlog.
DELETE FROM archive_backlog WHERE EXISTS (
    SELECT 1 FROM archive_backlog AS later
    WHERE later.workspace = archive_backlog.workspace AND later.session = archive_backlog.session
    AND later.revision > archive_backlog.revision
);
