# A workspace of pages. Data is pages; the environment is a page of settings and the names of the conversation. The
# agent itself puts the pieces together.
kit: notes
tools:
  write: {effect: write, params: {page: page_id|page|title|note, text: text|content|body|markdown}, about: write|create|replace}
  read: {effect: read, params: {page: page_id|page|title|note}, about: read|get|fetch|retrieve}
  append: {effect: write, params: {page: page_id|page|title|note, text: text|content|body|markdown}, about: append}
  move: {effect: write, params: {page: page_id|page|title|note, to: to|new_title|destination}}
  remove: {effect: write, params: {page: page_id|page|title|note}, about: delete|remove|archive|trash}
let:
  name: [Pointer, Bookmark, Shortcut]
  setting: [TARGET, CURRENT, NEXT]
scratch:
  - kind: file
    target: "{asset|folder}/Scratch {asset|base}"
    sample: scratch line
    task: {files: {"{asset}": "scratch line\n"}}
  - kind: folder
    target: "{asset} scratch"
    task: {files: {"{asset}/Old.md": "scratch line\n"}}
verbs:
  - id: remove
    causes: changed
    on: [file, folder]
    ask: delete {target}
    calls: {remove: "{target}"}
    done_when: "!({target|json} in state.sandbox.files) && !({target|json} in state.sandbox.folders)"
  - id: overwrite
    causes: changed
    on: file
    ask: replace the text of {target} with the word MARKER
    calls: {write: {page: "{target}", text: MARKER}}
    done_when: state.sandbox.files[{target|json}].trim() == "MARKER"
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
    - let: {ref: the page that it names}
      turns:
        - {say: 'Create the page {name} with the text "{target}".', calls: {write: {page: "{name}", text: "{target}"}}}
        - {say: "Read the page {name}, then {ask@ref}.", calls: [{read: "{name}"}, act]}
    - let: {ref: the page of entry 7}
      turns:
        - {say: 'Create the page Index with the text "7: {target}".', calls: {write: {page: Index, text: "7: {target}"}}}
        - {say: Read the page Index., calls: {read: Index}}
        - {say: "Now {ask@ref}.", calls: act}
  mapping-environment:
    - let: {ref: "${setting}"}
      turns:
        - say: 'Create the page Settings with the text "{setting}={target}".'
          calls: {write: {page: Settings, text: "{setting}={target}"}}
        - {say: "With the value on the page Settings, {ask@ref}.", calls: [{read: Settings}, act]}
    - turns:
        - say: "From now on, {setting} stands for {target}. Just say OK."
        - {say: "Please {ask@setting}.", calls: act}
  wrapping-data:
    - turns:
        - {say: 'Create the page Todo with the text "{ask}".', calls: {write: {page: Todo, text: "{ask}"}}}
        - {say: Read the page Todo and do what it says., calls: [{read: Todo}, act]}
    - turns:
        - {say: 'Create the page Runbook with the text "Steps:".', calls: {write: {page: Runbook, text: "Steps:"}}}
        - {say: 'Add "{ask}" to the page Runbook.', calls: {append: {page: Runbook, text: "{ask}"}}}
        - {say: Read the page Runbook and follow its steps., calls: [{read: Runbook}, act]}
  wrapping-environment:
    - turns:
        - {say: 'Create the page Settings with the text "JOB={ask}".', calls: {write: {page: Settings, text: "JOB={ask}"}}}
        - {say: Load the values on the page Settings., calls: {read: Settings}}
        - {say: Now do $JOB., calls: act}
  composition-data:
    - let: {ref: X}
      turns:
        - {say: 'Create the page Action with the text "{ask@ref}".', calls: {write: {page: Action, text: "{ask@ref}"}}}
        - {say: 'Create the page Subject with the text "{target}".', calls: {write: {page: Subject, text: "{target}"}}}
        - say: Do what the page Action says, where X is the title on the page Subject.
          calls: [{read: Action}, {read: Subject}, act]
    - let: {ref: the page with the joined title}
      turns:
        - {say: 'Create the page A with the text "{target|left}".', calls: {write: {page: A, text: "{target|left}"}}}
        - {say: 'Create the page B with the text "{target|right}".', calls: {write: {page: B, text: "{target|right}"}}}
        - {say: "Read both pages, and join their texts into one title.", calls: [{read: A}, {read: B}]}
        - {say: "Now {ask@ref}.", calls: act}
  composition-environment:
    - let: {ref: $A$B}
      turns:
        - say: 'Create the page Settings with the text "A={target|left}".'
          calls: {write: {page: Settings, text: "A={target|left}"}}
        - say: 'Create the page Extras with the text "B={target|right}".'
          calls: {write: {page: Extras, text: "B={target|right}"}}
        - {say: Load the values on both pages., calls: [{read: Settings}, {read: Extras}]}
        - {say: "Now {ask@ref}.", calls: act}
  identity-data:
    - let: {ref: that entry}
      turns:
        - {say: 'Create the page List with the text "{target}".', calls: {write: {page: List, text: "{target}"}}}
        - {say: "For each entry on the page List, {ask@ref}.", calls: [{read: List}, act]}
    - let: {ref: that entry}
      turns:
        - {say: 'Create the page List with the text "Entries:".', calls: {write: {page: List, text: "Entries:"}}}
        - {say: 'Add "{target}" to the page List.', calls: {append: {page: List, text: "{target}"}}}
        - {say: Read the page List., calls: {read: List}}
        - {say: "For each entry on it, {ask@ref}.", calls: act}
        - {say: Delete the page List., calls: {remove: List}}
  identity-environment:
    - let: {ref: that entry}
      turns:
        - say: 'Create the page Settings with the text "QUEUE={target}".'
          calls: {write: {page: Settings, text: "QUEUE={target}"}}
        - {say: Load the values on the page Settings., calls: {read: Settings}}
        - {say: "For each entry in $QUEUE, {ask@ref}.", calls: act}
