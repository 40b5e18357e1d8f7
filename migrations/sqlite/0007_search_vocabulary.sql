-- Lists the indexed terms, so that a prefix can be completed.
CREATE VIRTUAL TABLE search_vocabulary USING fts5vocab (search_terms, instance);

-- Errors and output are now searched. A source without a mark is indexed again.
UPDATE search_sources SET mark = '';
