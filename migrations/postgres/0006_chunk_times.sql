-- The times of a chunk's entries, so that a search can read the newest chunks first. They are NULL
-- in older chunks.
ALTER TABLE archive_chunks ADD COLUMN earliest BIGINT;
ALTER TABLE archive_chunks ADD COLUMN latest BIGINT;

-- Errors and output are now searched. A source without a mark is indexed again.
UPDATE search_sources SET mark = '';
INSERT INTO archive_backlog SELECT workspace, session, 0 FROM archive_transcripts AS stored
WHERE card IS NOT NULL AND NOT EXISTS (
    SELECT 1 FROM archive_backlog WHERE workspace = stored.workspace AND session = stored.session
);
