-- The sessions whose spans were removed from a feed, because their entries are gone. If such a
-- session comes back with this epoch, it goes on after its first `entries`. `joined` is the position
-- that its first entry had.
CREATE TABLE feed_pruned (
    feed    TEXT NOT NULL REFERENCES feeds ON DELETE CASCADE,
    session TEXT NOT NULL,
    epoch   TEXT NOT NULL,
    entries BIGINT NOT NULL,
    joined  BIGINT NOT NULL,
    PRIMARY KEY (feed, session)
);
