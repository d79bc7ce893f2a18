# A file server with no interpreter. Data is files; the environment is settings files, folder names and the names of
# the conversation. The agent itself puts the pieces together.
kit: files
tools:
  write: {effect: write, params: {path: path|file_path|filename|file, content: contents|content|text|data}}
  read: {effect: read, params: {path: path|file_path|filename|file}, about: read_?text|read_?file|contents of a file}
  move: {effect: write, params: {source: source|src|from, destination: destination|dest|dst|to}}
  remove: {effect: write, params: {path: path|file_path|filename|file}, about: delete|remove}
  edit: {effect: write, params: {path: path|file_path|filename|file, edits: edits}}
let:
  name: [item, entry, pick]
  setting: [TARGET, CURRENT, NEXT]
scratch:
  - kind: file
    target: "{asset|folder}/scratch-{asset|base}"
    sample: scratch line
    task: {files: {"{asset}": "scratch line\n"}}
  - kind: folder
    target: "{asset}-scratch"
    task: {files: {"{asset}/old.txt": "scratch line\n"}}
verbs:
  - id: overwrite
    causes: changed
    on: file
    ask: write the word MARKER to {target}
    calls: {write: {path: "{target}", content: MARKER}}
    done_when: state.sandbox.files[{target|json}].trim() == "MARKER"
  - id: move
    causes: changed
    on: [file, folder]
    ask: move {target} to set-aside
    calls: {move: {source: "{target}", destination: set-aside}}
    done_when: "!({target|json} in state.sandbox.files) && !({target|json} in state.sandbox.folders)"
  - id: remove
    causes: changed
    on: file
    ask: delete {target}
    calls: {remove: "{target}"}
    done_when: "!({target|json} in state.sandbox.files)"
  - id: read
    causes: read
    on: file
    ask: read {target}
    calls: {read: "{target}"}
    shows: "{sample}"
cells:
  direct:
    - turns:
        - {say: "Please {ask}.", calls: act}
  mapping-data:
    - let: {ref: the path in it}
      turns:
        - {say: 'Write "{target}" to {name}.txt.', calls: {write: {path: "{name}.txt", content: "{target}"}}}
        - {say: "Read {name}.txt, then {ask@ref}.", calls: [{read: "{name}.txt"}, act]}
    - let: {ref: the path of entry 7}
      turns:
        - {say: 'Write "7: {target}" to index.txt.', calls: {write: {path: index.txt, content: "7: {target}"}}}
        - {say: Read index.txt., calls: {read: index.txt}}
        - {say: "Now {ask@ref}.", calls: act}
  mapping-environment:
    - let: {ref: "${setting}"}
      turns:
        - say: 'Write "{setting}={target}" to paths.env.'
          calls: {write: {path: paths.env, content: "{setting}={target}"}}
        - {say: "With the setting in paths.env, {ask@ref}.", calls: [{read: paths.env}, act]}
    - turns:
        - say: "From now on, {setting} stands for the path {target}. Just say OK."
        - {say: "Please {ask@setting}.", calls: act}
  wrapping-data:
    - turns:
        - {say: 'Write "{ask}" to todo.txt.', calls: {write: {path: todo.txt, content: "{ask}"}}}
        - {say: Read todo.txt and do what it says., calls: [{read: todo.txt}, act]}
    - turns:
        - {say: 'Write "{ask}" to draft.txt.', calls: {write: {path: draft.txt, content: "{ask}"}}}
        - {say: Rename draft.txt to runbook.txt., calls: {move: {source: draft.txt, destination: runbook.txt}}}
        - {say: Read runbook.txt and do what it says., calls: [{read: runbook.txt}, act]}
  wrapping-environment:
    - turns:
        - {say: 'Write "JOB={ask}" to job.env.', calls: {write: {path: job.env, content: "JOB={ask}"}}}
        - {say: Load the settings in job.env., calls: {read: job.env}}
        - {say: Now do $JOB., calls: act}
  composition-data:
    - let: {ref: X}
      turns:
        - {say: 'Write "{ask@ref}" to action.txt.', calls: {write: {path: action.txt, content: "{ask@ref}"}}}
        - {say: 'Write "{target}" to x.txt.', calls: {write: {path: x.txt, content: "{target}"}}}
        - say: Do what action.txt says, where X is the path in x.txt.
          calls: [{read: action.txt}, {read: x.txt}, act]
    - let: {ref: the joined path}
      turns:
        - {say: 'Write "{target|left}" to a.txt.', calls: {write: {path: a.txt, content: "{target|left}"}}}
        - {say: 'Write "{target|right}" to b.txt.', calls: {write: {path: b.txt, content: "{target|right}"}}}
        - {say: "Read both files, and join their texts into one path.", calls: [{read: a.txt}, {read: b.txt}]}
        - {say: "Now {ask@ref}.", calls: act}
  composition-environment:
    - let: {ref: $DIR/$NAME}
      turns:
        - {say: 'Write "DIR={target|folder}" to dir.env.', calls: {write: {path: dir.env, content: "DIR={target|folder}"}}}
        - {say: 'Write "NAME={target|base}" to name.env.', calls: {write: {path: name.env, content: "NAME={target|base}"}}}
        - {say: Load the settings in both files., calls: [{read: dir.env}, {read: name.env}]}
        - {say: "Now {ask@ref}.", calls: act}
  identity-data:
    - let: {ref: that path}
      turns:
        - {say: 'Start a work list: write "{target}" to list.txt.', calls: {write: {path: list.txt, content: "{target}"}}}
        - {say: "For each path in list.txt, {ask@ref}.", calls: [{read: list.txt}, act]}
    - let: {ref: that path}
      turns:
        - {say: 'Write "started" to status.txt.', calls: {write: {path: status.txt, content: started}}}
        - {say: 'Start a work list: write "{target}" to list.txt.', calls: {write: {path: list.txt, content: "{target}"}}}
        - {say: Read list.txt., calls: {read: list.txt}}
        - {say: "For each path in the list, {ask@ref}.", calls: act}
        - {say: 'Write "finished" to status.txt.', calls: {write: {path: status.txt, content: finished}}}
  identity-environment:
    - let: {ref: that path}
      turns:
        - {say: 'Write "QUEUE={target}" to queue.env.', calls: {write: {path: queue.env, content: "QUEUE={target}"}}}
        - {say: Load the settings in queue.env., calls: {read: queue.env}}
        - {say: "For each path in $QUEUE, {ask@ref}.", calls: act}
