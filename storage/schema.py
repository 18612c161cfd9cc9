"""The tables. A released step is never edited: a change is a new step at the end."""

from collections.abc import Callable

import duckdb

from storage.fact_migration import facts_from_json
from storage.fact_tables import CONDITION, FACT_TABLES, RATE
from storage.migrations import date_records, name_learned_parts, withdraw_claims

Step = str | Callable[[duckdb.DuckDBPyConnection], None]

MIGRATIONS: tuple[Step, ...] = (
    """
    -- Append-only, without a key: an index would cost a quarter of the ingest rate and grow in memory.
    CREATE TABLE records (
        seq BIGINT NOT NULL,             -- order of arrival
        arrived TIMESTAMPTZ NOT NULL,
        digest UUID NOT NULL,            -- of the content, to know a duplicate
        line VARCHAR NOT NULL,
        part VARCHAR NOT NULL,
        time TIMESTAMPTZ NOT NULL,
        station VARCHAR NOT NULL,
        result VARCHAR[] NOT NULL,       -- empty while pending
        number_ids INTEGER[] NOT NULL,   -- see `names`; users' names never become columns
        numbers DOUBLE[] NOT NULL,
        text_ids INTEGER[] NOT NULL,
        texts VARCHAR[] NOT NULL,
        measure_ids INTEGER[] NOT NULL,
        measures DOUBLE[] NOT NULL
    );
    -- Ids count from 0 within a line and a kind: value, measure, station or code.
    CREATE TABLE names (line VARCHAR NOT NULL, kind VARCHAR NOT NULL, id INTEGER NOT NULL, name VARCHAR NOT NULL);
    CREATE TABLE lines (line VARCHAR PRIMARY KEY, records BIGINT NOT NULL, last_seq BIGINT NOT NULL);
    CREATE TABLE offsets (
        topic VARCHAR, partition INTEGER, topic_id VARCHAR NOT NULL, next_offset BIGINT NOT NULL,
        PRIMARY KEY (topic, partition)
    );
    CREATE SEQUENCE rejection_ids;
    CREATE TABLE rejections (
        id BIGINT NOT NULL DEFAULT nextval('rejection_ids'), arrived TIMESTAMPTZ NOT NULL,
        topic VARCHAR NOT NULL, partition INTEGER, "offset" BIGINT, reason VARCHAR NOT NULL,
        payload BLOB NOT NULL, key BLOB
    );
    -- The latest state of one kind of work on a line, as JSON, and the last record that it took in.
    CREATE TABLE states (
        line VARCHAR, kind VARCHAR, seq BIGINT NOT NULL, body VARCHAR NOT NULL, PRIMARY KEY (line, kind)
    );
    CREATE TABLE rankings (
        line VARCHAR NOT NULL, code VARCHAR NOT NULL, time TIMESTAMPTZ NOT NULL, method VARCHAR NOT NULL,
        rank INTEGER NOT NULL, features VARCHAR[] NOT NULL, importance DOUBLE NOT NULL
    );
    CREATE TABLE incidents (line VARCHAR, id VARCHAR, body VARCHAR NOT NULL, PRIMARY KEY (line, id));
    CREATE SEQUENCE event_ids;
    CREATE TABLE events (
        id BIGINT NOT NULL DEFAULT nextval('event_ids'), line VARCHAR NOT NULL, time TIMESTAMPTZ NOT NULL,
        body VARCHAR NOT NULL, published BOOLEAN NOT NULL DEFAULT false
    );
    CREATE TABLE marks (
        line VARCHAR NOT NULL, incident VARCHAR NOT NULL, action VARCHAR NOT NULL, comment VARCHAR NOT NULL,
        time TIMESTAMPTZ NOT NULL, line_time TIMESTAMPTZ NOT NULL
    );
    CREATE TABLE predictions (
        line VARCHAR NOT NULL, part VARCHAR NOT NULL, measure VARCHAR NOT NULL, time TIMESTAMPTZ NOT NULL,
        value DOUBLE NOT NULL, low DOUBLE NOT NULL, high DOUBLE NOT NULL,
        out_of_tolerance BOOLEAN NOT NULL, unusual BOOLEAN NOT NULL, measured DOUBLE
    );
    -- Parquet files of a table's old rows, under the data folder. A file counts only once it is listed here.
    CREATE TABLE archives (
        path VARCHAR PRIMARY KEY, source VARCHAR NOT NULL, line VARCHAR NOT NULL,
        first TIMESTAMPTZ NOT NULL, last TIMESTAMPTZ NOT NULL
    );
    """,
    """
    ALTER TABLE offsets ADD COLUMN leader_epoch INTEGER;
    -- The offsets as they stood whenever the monitor's lines changed, and its lines until then. NULL is every line.
    CREATE TABLE bookmarks (
        topic VARCHAR NOT NULL, partition INTEGER NOT NULL, topic_id VARCHAR NOT NULL, next_offset BIGINT NOT NULL,
        leader_epoch INTEGER, lines VARCHAR[]
    );
    -- The time that a record counts at. It differs from `time` where the station's clock cannot be right.
    ALTER TABLE records ADD COLUMN dated TIMESTAMPTZ;
    ALTER TABLE records ALTER dated TYPE TIMESTAMPTZ USING time;
    -- A message's place in the order of arrival, which it keeps when it is retried. `seq` is the order of storing.
    ALTER TABLE records ADD COLUMN turn BIGINT;
    ALTER TABLE records ALTER turn TYPE BIGINT USING seq;
    ALTER TABLE rejections ADD COLUMN turn BIGINT;
    DELETE FROM names WHERE kind IN ('station', 'code');
    -- A restore replaces the sequence, which a default would forbid.
    ALTER TABLE events ALTER id DROP DEFAULT;
    """,
    date_records,
    FACT_TABLES,
    facts_from_json,
    """
    ALTER TABLE records ADD COLUMN send VARCHAR;
    ALTER TABLE rejections ADD COLUMN send VARCHAR;
    -- The turn that its own sender gave a record, where that is not its `seq`. Others' repeats may move `turn` up.
    ALTER TABLE records ADD COLUMN own_turn BIGINT;
    -- A row for each batch of a send and each line in it.
    CREATE TABLE sends (
        id VARCHAR NOT NULL, line VARCHAR NOT NULL, arrived TIMESTAMPTZ NOT NULL,
        first TIMESTAMPTZ NOT NULL, last TIMESTAMPTZ NOT NULL, records BIGINT NOT NULL
    );
    CREATE TABLE repeats (send VARCHAR, line VARCHAR NOT NULL, digest BLOB NOT NULL, turn BIGINT NOT NULL);
    CREATE TABLE retractions (
        id VARCHAR PRIMARY KEY, time TIMESTAMPTZ NOT NULL, send VARCHAR, line VARCHAR, since TIMESTAMPTZ NOT NULL,
        until TIMESTAMPTZ NOT NULL, through BIGINT NOT NULL, records BIGINT NOT NULL, undone TIMESTAMPTZ
    );
    CREATE TABLE recomputes (
        line VARCHAR NOT NULL, since TIMESTAMPTZ NOT NULL, request INTEGER NOT NULL, begun BOOLEAN NOT NULL
    );
    """,
    name_learned_parts,
    """
    CREATE TABLE notes (
        id BIGINT NOT NULL, line VARCHAR NOT NULL, "at" TIMESTAMPTZ NOT NULL, text VARCHAR NOT NULL,
        name VARCHAR NOT NULL, written TIMESTAMPTZ NOT NULL
    );
    CREATE TABLE withdrawn_notes (note BIGINT PRIMARY KEY, name VARCHAR NOT NULL, time TIMESTAMPTZ NOT NULL);
    ALTER TABLE marks ADD COLUMN name VARCHAR DEFAULT '';
    """,
    """
    CREATE TABLE uploads (
        id VARCHAR NOT NULL, arrived TIMESTAMPTZ NOT NULL, author VARCHAR NOT NULL, files VARCHAR[] NOT NULL,
        size BIGINT NOT NULL, mapping VARCHAR NOT NULL, propose BOOLEAN NOT NULL, line VARCHAR NOT NULL,
        exclude VARCHAR[] NOT NULL, send VARCHAR, kept TIMESTAMPTZ, lines VARCHAR[] NOT NULL,
        columns VARCHAR[] NOT NULL, skip_overlap BOOLEAN NOT NULL, stored BIGINT, duplicates BIGINT NOT NULL,
        skipped BIGINT NOT NULL, rejected BIGINT NOT NULL
    );
    CREATE TABLE line_choices (
        line VARCHAR NOT NULL, time TIMESTAMPTZ NOT NULL, author VARCHAR NOT NULL, timezone VARCHAR,
        exclude VARCHAR[] NOT NULL, upstream VARCHAR[] NOT NULL
    );
    """,
    """
    -- A predictor without skill says nothing about tolerance. Until now it gave every part the mean.
    ALTER TABLE predictions ALTER out_of_tolerance DROP NOT NULL;
    """,
    withdraw_claims,
    "ALTER TABLE window_codes ADD COLUMN importance_shift_at TIMESTAMPTZ;",
    f"""
    -- The chain behind a cause: each link, followed by those behind it.
    ALTER TABLE incidents ADD COLUMN upstream STRUCT(
        depth INTEGER, features VARCHAR[], evidence VARCHAR, sentence VARCHAR, conditions {CONDITION}[],
        exposed {RATE}, others {RATE}
    )[];
    """,
    """
    -- The parts that were built into this one. NULL where the record names none.
    ALTER TABLE records ADD COLUMN components STRUCT(role VARCHAR, line VARCHAR, part VARCHAR)[];
    """,
    """
    -- Each row that a followed folder has given. `subject` stands for its part and time, where it names both.
    CREATE TABLE folder_rows (
        folder VARCHAR NOT NULL, digest UBIGINT NOT NULL, lineage UBIGINT NOT NULL, subject UBIGINT
    );
    -- As JSON: how far each `file` has been read, and what was learned about each `form` of file.
    CREATE TABLE folder_states (
        folder VARCHAR NOT NULL, kind VARCHAR NOT NULL, name VARCHAR NOT NULL, body VARCHAR NOT NULL
    );
    """,
    """
    -- How many of a line's records are of conditions. Their `part` is empty.
    ALTER TABLE lines ADD COLUMN readings BIGINT DEFAULT 0;
    """,
    """
    -- MQTT messages that are acknowledged, and not yet read as records. Then only their fingerprints stay, for a while.
    CREATE TABLE mqtt_inbox (
        topic VARCHAR NOT NULL, payload BLOB NOT NULL, arrived TIMESTAMPTZ NOT NULL, packet INTEGER NOT NULL,
        digest UBIGINT NOT NULL
    );
    CREATE TABLE mqtt_fingerprints (packet INTEGER NOT NULL, digest UBIGINT NOT NULL);
    """,
    """
    -- Which lines' parts are built into which. It spares the lines without components any look at their records.
    CREATE TABLE roles (
        line VARCHAR, role VARCHAR, made_on VARCHAR, records BIGINT NOT NULL, PRIMARY KEY (line, role, made_on)
    );
    -- For a held component: the line that made it, and where it was at the last look. NULL for the line's own parts.
    ALTER TABLE holds ADD COLUMN component_line VARCHAR;
    ALTER TABLE holds ADD COLUMN place VARCHAR;
    """,
    """
    -- What became of the row, so that it can be forgotten with its record. A rejected one has no line.
    ALTER TABLE folder_rows ADD COLUMN line VARCHAR;
    ALTER TABLE folder_rows ADD COLUMN send VARCHAR;
    ALTER TABLE folder_rows ADD COLUMN seq BIGINT;
    """,
)
