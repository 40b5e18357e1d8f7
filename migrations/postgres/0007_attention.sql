-- `decision` is covered by `mac` when it is not NULL.
ALTER TABLE events ADD COLUMN decision TEXT;

-- The latest episode of each subject, which is a session and a kind of alert, and its delivery
-- through each channel. A replica sends the alert only after it has moved `claimed_until` forward.
CREATE TABLE alerts (
    subject       TEXT NOT NULL,
    channel       TEXT NOT NULL,
    id            TEXT NOT NULL,
    since         BIGINT NOT NULL,
    ended_at      BIGINT,
    due_at        BIGINT NOT NULL,
    attempts      BIGINT NOT NULL,
    claimed_until BIGINT NOT NULL,
    sent_at       BIGINT,
    PRIMARY KEY (subject, channel)
);
