-- `settings`, `result`, `team`, `episode` and `reply` hold JSON.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    -- A digest of the command, the team and the settings.
    key BLOB NOT NULL,
    command TEXT NOT NULL,
    settings TEXT NOT NULL,
    started TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    -- Null until the run ends.
    result TEXT
);

-- The design that a stage's episodes ran on.
CREATE TABLE stages (
    run INTEGER NOT NULL REFERENCES runs,
    stage TEXT NOT NULL,
    team TEXT NOT NULL,
    PRIMARY KEY (run, stage)
);

CREATE TABLE episodes (
    run INTEGER NOT NULL REFERENCES runs,
    stage TEXT NOT NULL,
    number INTEGER NOT NULL,
    episode TEXT NOT NULL,
    PRIMARY KEY (run, stage, number)
);

-- The journal. `key` is a digest of the model, the call's place in the run, and the request. An episode with real
-- tools is kept here whole too, under a digest of its place, its team and its setup.
CREATE TABLE calls (
    run INTEGER NOT NULL REFERENCES runs,
    key BLOB NOT NULL,
    reply TEXT NOT NULL,
    -- 1 if the reply was unusable. A replay uses it, and a resumed run asks again.
    failed INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run, key)
);
