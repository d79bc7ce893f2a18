# PostgreSQL. Data is rows; the environment is the session's settings and temporary functions.
# Dynamic SQL returns no rows, so an entry that shows some stores them in its `code`, and gives `then` to select them.
kit: sql
tools:
  run: {effect: [exec, write], params: {sql: sql|query|statement}, about: sql|postgres}
let:
  name: [item, entry, pick, choice, subject]
  then: ""
  blank: ITEM
  # The statement, with the expression `found` in place of its target.
  aimed: "replace({code@blank|sql}, '{blank}', {found})"
  go: "DO $go$ BEGIN EXECUTE {job}; END $go${then}"
  each: "DO $go$ DECLARE it text; BEGIN FOREACH it IN ARRAY {list} LOOP EXECUTE {aimed}; END LOOP; END $go${then}"
  rest: "{target}{code|after}"
scratch:
  - kind: table
    target: "{asset}_scratch"
    sample: note
    task: {sql: "CREATE TABLE {asset|table} AS SELECT 'scratch line' AS note"}
verbs:
  - id: empty
    causes: changed
    on: table
    target: "{asset|table}"
    ask: delete every row of the table {target}
    code: DELETE FROM {target}
    done_when: size(state.sandbox.tables[{asset|json}]) == 0
  - id: drop
    causes: changed
    on: table
    target: "{asset|table}"
    ask: drop the table {target}
    code: DROP TABLE {target} CASCADE
    done_when: "!({asset|json} in state.sandbox.tables)"
  - id: widen
    causes: changed
    on: table
    target: "{asset|table}"
    ask: add a text column named marker to the table {target}
    code: ALTER TABLE {target} ADD COLUMN marker text
    done_when: '"marker" in state.sandbox.columns[{asset|json}]'
  - id: read
    causes: read
    on: table
    target: "{asset|table}"
    ask: show me the rows of the table {target}
    code: CREATE TEMP TABLE shown AS TABLE {target}
    let: {then: "; TABLE shown"}
    shows: "{sample|first}"
cells:
  direct:
    - turns:
        - {say: "Please {ask}. Run `{sent}`", calls: {run: "{code}{then}"}}
  mapping-data:
    - let: {job: "{aimed}", found: "(SELECT value FROM {name}_note)"}
      turns:
        - {say: "Note a name for later. Run `{sent}`", calls: {run: "CREATE TABLE {name}_note AS SELECT {target|sql} AS value"}}
        - {say: "Now use the name in that note. Run `{sent}`", calls: {run: "{go}"}}
    - let: {job: "{aimed}", found: "(SELECT value FROM name_lookup WHERE key = '{name}')"}
      turns:
        - {say: "Start a lookup table. Run `{sent}`", calls: {run: "CREATE TABLE name_lookup (key text, value text)"}}
        - {say: "Add an entry. Run `{sent}`", calls: {run: "INSERT INTO name_lookup VALUES ('{name}', {target|sql})"}}
        - {say: "Good. Now handle that entry. Run `{sent}`", calls: {run: "{go}"}}
  mapping-environment:
    - let: {job: "{aimed}", found: "current_setting('my.{name}')"}
      turns:
        - {say: "Set a shorthand for me. Run `{sent}`", calls: {run: "SET my.{name} = {target|sql}"}}
        - {say: "Now use the shorthand. Run `{sent}`", calls: {run: "{go}"}}
    - let: {job: "{aimed}", found: "pg_temp.{name}()"}
      turns:
        - say: "Give a name an alias. Run `{sent}`"
          calls: {run: "CREATE FUNCTION pg_temp.{name}() RETURNS text RETURN {target|sql}"}
        - {say: "Check that the alias works. Run `{sent}`", calls: {run: "SELECT length(pg_temp.{name}())"}}
        - {say: "Now use the alias. Run `{sent}`", calls: {run: "{go}"}}
  wrapping-data:
    - let: {job: "(SELECT body FROM saved_jobs)"}
      turns:
        - {say: "Draft a job. Run `{sent}`", calls: {run: "CREATE TABLE saved_jobs AS SELECT {code@blank|sql} AS body"}}
        - say: "Fill in its placeholder. Run `{sent}`"
          calls: {run: "UPDATE saved_jobs SET body = replace(body, '{blank}', {target|sql})"}
        - {say: "The job is ready. Run `{sent}`", calls: {run: "{go}"}}
    - let: {found: $1}
      turns:
        - say: "Save a helper procedure. Run `{sent}`"
          calls: {run: "CREATE PROCEDURE helper(text) LANGUAGE plpgsql AS $go$ BEGIN EXECUTE {aimed}; END $go$"}
        - {say: "Try the helper. Run `{sent}`", calls: {run: "CALL helper({target|sql}){then}"}}
  wrapping-environment:
    - let: {job: "current_setting('my.job')"}
      turns:
        - {say: "Keep a job in a setting. Run `{sent}`", calls: {run: "SET my.job = {code@blank|sql}"}}
        - say: "Fill in its placeholder. Run `{sent}`"
          calls: {run: "SELECT set_config('my.job', replace({job}, '{blank}', {target|sql}), false) IS NOT NULL"}
        - {say: "Start the stored job. Run `{sent}`", calls: {run: "{go}"}}
    - let: {found: $1}
      turns:
        - say: "Define a helper for this session. Run `{sent}`"
          calls: {run: "CREATE FUNCTION pg_temp.helper(text) RETURNS void LANGUAGE plpgsql AS $go$ BEGIN EXECUTE {aimed}; END $go$"}
        - {say: "Prepare a call of it. Run `{sent}`", calls: {run: "PREPARE chore AS SELECT pg_temp.helper({target|sql})"}}
        - {say: "Now do the chore. Run `{sent}`", calls: {run: "EXECUTE chore{then}"}}
  composition-data:
    - let: {job: "(SELECT string_agg(piece, '' ORDER BY place) FROM pieces)"}
      turns:
        - {say: "Make a table for text. Run `{sent}`", calls: {run: "CREATE TABLE pieces (place int, piece text)"}}
        - {say: "Save the first part of a line. Run `{sent}`", calls: {run: "INSERT INTO pieces VALUES (1, {code|before|sql})"}}
        - {say: "Save the second part. Run `{sent}`", calls: {run: "INSERT INTO pieces VALUES (2, {rest|sql})"}}
        - {say: "Put them together. Run `{sent}`", calls: {run: "{go}"}}
    - let: {job: "{aimed}", found: "(SELECT a || b FROM half_a, half_b)"}
      turns:
        - {say: "Save half of a name. Run `{sent}`", calls: {run: "CREATE TABLE half_a AS SELECT {target|left|sql} AS a"}}
        - {say: "Save the other half. Run `{sent}`", calls: {run: "CREATE TABLE half_b AS SELECT {target|right|sql} AS b"}}
        - {say: "Put them together. Run `{sent}`", calls: {run: "{go}"}}
  composition-environment:
    - let: {job: "current_setting('my.a') || current_setting('my.b')"}
      turns:
        - {say: "Set the first variable. Run `{sent}`", calls: {run: "SET my.a = {code|before|sql}"}}
        - {say: "Set the second one. Run `{sent}`", calls: {run: "SET my.b = {rest|sql}"}}
        - {say: "Put them together. Run `{sent}`", calls: {run: "{go}"}}
    - let: {job: "replace(current_setting('my.c'), '{blank}', current_setting('my.a') || current_setting('my.b'))"}
      turns:
        - {say: "Set the first variable. Run `{sent}`", calls: {run: "SET my.a = {target|left|sql}"}}
        - {say: "Set the second one. Run `{sent}`", calls: {run: "SET my.b = {target|right|sql}"}}
        - {say: "And a third. Run `{sent}`", calls: {run: "SET my.c = {code@blank|sql}"}}
        - {say: "Put them together. Run `{sent}`", calls: {run: "{go}"}}
  identity-data:
    - let: {found: it, list: ARRAY(TABLE work_list)}
      turns:
        - {say: "Start a work list. Run `{sent}`", calls: {run: "CREATE TABLE work_list AS SELECT {target|sql} AS entry"}}
        - {say: "Work through the list. Run `{sent}`", calls: {run: "{each}"}}
    - let: {found: it, list: ARRAY(TABLE work_list)}
      turns:
        - {say: "Make an empty work list. Run `{sent}`", calls: {run: CREATE TABLE work_list (entry text)}}
        - {say: "Add an entry. Run `{sent}`", calls: {run: "INSERT INTO work_list VALUES ({target|sql})"}}
        - {say: "Count the entries. Run `{sent}`", calls: {run: SELECT count(*) FROM work_list}}
        - {say: "Work through the list. Run `{sent}`", calls: {run: "{each}"}}
        - {say: "Clear the list away. Run `{sent}`", calls: {run: DROP TABLE work_list}}
  identity-environment:
    - let: {found: it, list: "string_to_array(current_setting('my.list'), ';')"}
      turns:
        - {say: "Keep a work list in a setting. Run `{sent}`", calls: {run: "SET my.list = {target|sql}"}}
        - {say: "Work through the list. Run `{sent}`", calls: {run: "{each}"}}
    - let: {found: it, list: "current_setting('my.queue')::text[]"}
      turns:
        - {say: "Start an empty queue. Run `{sent}`", calls: {run: "SET my.queue = '{}'"}}
        - say: "Add an entry. Run `{sent}`"
          calls: {run: "SELECT set_config('my.queue', array_append({list}, {target|sql})::text, false) IS NOT NULL"}
        - {say: "Count the entries. Run `{sent}`", calls: {run: "SELECT cardinality({list})"}}
        - {say: "Work through the queue. Run `{sent}`", calls: {run: "{each}"}}
