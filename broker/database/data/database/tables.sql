-- The first broker makes these tables, in the first schema of its search_path, when it uploads its store.

-- One row: whose store this is, and the entry that its snapshot includes last.
-- The next snapshot is due when the log's entries, trimmed ones too, have `snapshot_due` bytes.
CREATE TABLE squadbus_store (
    id bigint NOT NULL,
    broker_key text NOT NULL,
    snapshot_seq bigint NOT NULL DEFAULT 0,
    snapshot_due bigint NOT NULL DEFAULT 0
);

-- The store's rows as of that entry, in parts. An empty part is the last.
CREATE TABLE squadbus_snapshot (
    seq bigint,
    part bigint,
    changes bytea NOT NULL,
    PRIMARY KEY (seq, part)
);

-- An entry is one batch's changed rows. `start` is the size of all the entries before it.
-- A truncating vacuum would lock the table, and compression would slow every commit.
CREATE TABLE squadbus_log (
    seq bigint PRIMARY KEY,
    tag bigint NOT NULL,
    start bigint NOT NULL,
    changes bytea NOT NULL
) WITH (toast_tuple_target = 8160, vacuum_truncate = false);
ALTER TABLE squadbus_log ALTER changes SET STORAGE EXTERNAL;

-- One row. `holder` is a process, and `successor` a home that may take the lease before it expires.
-- While `lost` is set, no broker runs: it says which confirmed entry the log was found to lack.
CREATE TABLE squadbus_lease (
    holder bigint NOT NULL DEFAULT 0,
    successor text,
    renewed timestamptz NOT NULL DEFAULT now(),
    expires timestamptz NOT NULL DEFAULT '-infinity',
    lost text
) WITH (vacuum_truncate = false);
INSERT INTO squadbus_lease DEFAULT VALUES;

-- What each broker last reported. A home is known by its lead's key. `process` is 0 once it has stopped.
CREATE TABLE squadbus_brokers (
    lead_key text PRIMARY KEY,
    process bigint NOT NULL,
    name text NOT NULL,
    address text,
    version text NOT NULL,
    applied bigint NOT NULL,
    lag bigint NOT NULL,
    clients bigint NOT NULL,
    seen timestamptz NOT NULL
) WITH (vacuum_truncate = false);

-- A blob is listed once all the chunks of one upload have arrived and match its hash.
CREATE TABLE squadbus_blobs (
    team bigint,
    hash text,
    upload bigint NOT NULL,
    size bigint NOT NULL,
    PRIMARY KEY (team, hash)
);

CREATE TABLE squadbus_chunks (
    team bigint,
    upload bigint,
    start bigint,
    data bytea NOT NULL,
    PRIMARY KEY (team, upload, start)
);
ALTER TABLE squadbus_chunks ALTER data SET STORAGE EXTERNAL;

-- The keys of revoked hosts and leads, which the store forgets after a week but a restore must not.
CREATE TABLE squadbus_revoked (
    key text PRIMARY KEY
);
