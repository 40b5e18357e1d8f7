-- Has the search index take in the titles of the transcripts that are already stored.
INSERT INTO archive_backlog SELECT workspace, session, 0 FROM archive_transcripts WHERE card IS NOT NULL
ON CONFLICT DO NOTHING;
