"""The schema step that makes the tables of facts: what a person saw, said or acted on. Rows are only ever added.

A row's `entry` says which write added it, and its `time` where the line's clock stood. An incident or an exposure gets
a new row whenever it changes, and the one with the highest entry counts.
"""

RATE = "STRUCT(failed BIGINT, parts BIGINT)"
CONDITION = """STRUCT(
    feature VARCHAR, levels VARCHAR[], below DOUBLE, above DOUBLE, recorded BOOLEAN, minus VARCHAR, times DOUBLE,
    "by" VARCHAR, usual STRUCT(level VARCHAR, median DOUBLE)[]
)"""
STAMP = "line VARCHAR NOT NULL, entry BIGINT NOT NULL, time TIMESTAMPTZ NOT NULL"

FACT_TABLES = f"""
    ALTER TABLE incidents RENAME TO json_incidents;
    ALTER TABLE events RENAME TO json_events;
    ALTER TABLE marks RENAME TO json_marks;
    CREATE SEQUENCE entries;
    CREATE TABLE windows (
        {STAMP}, start TIMESTAMPTZ, finished TIMESTAMPTZ, seconds DOUBLE NOT NULL, records BIGINT NOT NULL,
        retests DOUBLE NOT NULL, first_pass {RATE}, last_mark BIGINT NOT NULL,
        role VARCHAR NOT NULL            -- shown, step (through a backlog) or older (history that came late)
    );
    CREATE TABLE window_codes (
        {STAMP}, code VARCHAR NOT NULL,
        measure VARCHAR,                 -- where the code is a measure's being out of tolerance
        station VARCHAR, status VARCHAR NOT NULL, failed BIGINT NOT NULL, passed BIGINT NOT NULL,
        recent {RATE}, usual {RATE}, jumped BOOLEAN NOT NULL, defining VARCHAR[] NOT NULL,
        told_defining VARCHAR[], rank_shift_at TIMESTAMPTZ
    );
    CREATE TABLE incidents (
        {STAMP}, id VARCHAR NOT NULL, code VARCHAR NOT NULL, measure VARCHAR, feature VARCHAR NOT NULL,
        opened TIMESTAMPTZ NOT NULL, closed TIMESTAMPTZ, alerted TIMESTAMPTZ NOT NULL, answered_mark BIGINT NOT NULL,
        shifting BOOLEAN NOT NULL, dismissed VARCHAR,
        features VARCHAR[] NOT NULL, evidence VARCHAR NOT NULL, sentence VARCHAR NOT NULL,
        conditions {CONDITION}[] NOT NULL, exposed {RATE} NOT NULL, others {RATE} NOT NULL,
        scrap_share DOUBLE NOT NULL, since TIMESTAMPTZ, until TIMESTAMPTZ, own_station BOOLEAN NOT NULL,
        spells INTEGER NOT NULL,
        -- The charts, once it is closed. Until then every window draws them anew.
        profile STRUCT(label VARCHAR, rate {RATE}, exposed BOOLEAN)[] NOT NULL,
        timeline STRUCT(start TIMESTAMPTZ, exposed {RATE}, others {RATE})[] NOT NULL
    );
    CREATE TABLE exposures (
        {STAMP}, incident VARCHAR NOT NULL, number INTEGER NOT NULL, station VARCHAR,
        conditions {CONDITION}[] NOT NULL, alerted_as {CONDITION}[] NOT NULL, held_values {CONDITION}[] NOT NULL,
        found TIMESTAMPTZ NOT NULL, since TIMESTAMPTZ, until TIMESTAMPTZ, hold_from TIMESTAMPTZ NOT NULL,
        hold_until TIMESTAMPTZ, ended TIMESTAMPTZ, absence VARCHAR,
        effect STRUCT(exposed {RATE}, others {RATE}, share DOUBLE, usual DOUBLE) NOT NULL,
        exposed {RATE} NOT NULL, others {RATE} NOT NULL, sentence VARCHAR NOT NULL,
        fixes STRUCT(
            mark BIGINT, fixed_at TIMESTAMPTZ, state VARCHAR, before {RATE}, after {RATE}, parts_needed BIGINT,
            sentence VARCHAR
        )[] NOT NULL
    );
    -- Serials come round again, so a part is its serial and the time when it was first seen.
    CREATE TABLE holds (
        {STAMP}, incident VARCHAR NOT NULL, exposure INTEGER NOT NULL, part VARCHAR NOT NULL,
        first_seen TIMESTAMPTZ NOT NULL, passed TIMESTAMPTZ NOT NULL, reason VARCHAR NOT NULL
    );
    CREATE TABLE marks (
        id BIGINT NOT NULL, line VARCHAR NOT NULL, incident VARCHAR NOT NULL, action VARCHAR NOT NULL,
        comment VARCHAR NOT NULL, time TIMESTAMPTZ NOT NULL, line_time TIMESTAMPTZ NOT NULL,
        exposures INTEGER[] NOT NULL, "at" TIMESTAMPTZ, below DOUBLE, above DOUBLE, whole_feature BOOLEAN NOT NULL,
        undoes BIGINT, released BIGINT NOT NULL
    );
    CREATE TABLE releases (mark BIGINT NOT NULL, part VARCHAR NOT NULL, first_seen TIMESTAMPTZ NOT NULL);
    -- An event that a recomputation finds again gets a second row with the same id.
    CREATE TABLE events (
        id BIGINT NOT NULL, line VARCHAR NOT NULL,
        entry BIGINT,                    -- NULL unless a window raised it
        time TIMESTAMPTZ NOT NULL, event VARCHAR NOT NULL, code VARCHAR NOT NULL, features VARCHAR[] NOT NULL,
        evidence VARCHAR, sentence VARCHAR NOT NULL, incident VARCHAR, published BOOLEAN NOT NULL
    );
    -- Each sets aside the line's rows with a lower entry, from its time on.
    CREATE TABLE rewinds ({STAMP}, made TIMESTAMPTZ NOT NULL);
    CREATE TABLE set_aside_rankings AS FROM rankings LIMIT 0;
"""
