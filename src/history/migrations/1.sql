CREATE TABLE entries (
  -- When it was asked, in microseconds since 1970, and then 12 random bits. So no other index is needed.
  id INTEGER PRIMARY KEY,
  host TEXT,
  project TEXT,
  cwd TEXT,
  agent TEXT NOT NULL,
  type TEXT NOT NULL,
  question TEXT NOT NULL,
  tool TEXT,
  command TEXT,
  -- A JSON array.
  paths TEXT NOT NULL,
  url TEXT,
  outcome TEXT NOT NULL,
  decision TEXT,
  decided_by TEXT,
  rule TEXT,
  answerer TEXT,
  waited_ms INTEGER NOT NULL
);
