-- What is indexed of each transcript. `mark` says which text that was, in its owner's own terms.
CREATE TABLE search_sources (
    id      INTEGER PRIMARY KEY,
    owner   TEXT NOT NULL,
    session TEXT NOT NULL,
    indexed BIGINT NOT NULL,
    mark    TEXT NOT NULL
);

-- `id` is the entry's hour, above 26 bits of a count. So ids are nearly in time's order, and close together.
CREATE TABLE search_docs (
    id     INTEGER PRIMARY KEY,
    source BIGINT NOT NULL,
    n      BIGINT NOT NULL,
    time   BIGINT NOT NULL
);

-- By those ids, with no copy of the text. `scope` has a term for the owner, the source and the type.
CREATE VIRTUAL TABLE search_terms USING fts5 (terms, scope, content='', contentless_delete=1, tokenize='ascii');
INSERT INTO search_terms (search_terms, rank) VALUES ('hashsize', 16777216), ('automerge', 8);
