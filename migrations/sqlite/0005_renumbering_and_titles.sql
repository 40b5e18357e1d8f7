-- How many entries the transcript had when an upgrade gave it this epoch. A feed does not repeat them.
ALTER TABLE epochs ADD COLUMN renumbered BIGINT NOT NULL DEFAULT 0;

-- Has the search index take in the titles of the transcripts that are already stored.
INSERT INTO archive_backlog SELECT workspace, session, 0 FROM archive_transcripts WHERE card IS NOT NULL
ON CONFLICT DO NOTHING;
