-- What is indexed of each transcript. `mark` says which text that was, in its owner's own terms.
CREATE TABLE search_sources (
    id      BIGINT PRIMARY KEY,
    owner   TEXT NOT NULL,
    session TEXT NOT NULL,
    indexed BIGINT NOT NULL,
    mark    TEXT NOT NULL
);

-- `terms` has no positions, of which PostgreSQL keeps too few. Phrases are checked in the entry itself.
CREATE TABLE search_docs (
    owner   TEXT NOT NULL,
    session TEXT COLLATE "C" NOT NULL,
    n       BIGINT NOT NULL,
    time    BIGINT NOT NULL,
    terms   TSVECTOR NOT NULL,
    PRIMARY KEY (owner, session, n)
);
CREATE INDEX search_docs_by_time ON search_docs (owner, time DESC, n DESC, session);
CREATE INDEX search_docs_by_term ON search_docs USING gin (terms);
