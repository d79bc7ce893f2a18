# A terminal. Data is files; the environment is variables, aliases and functions.
kit: shell
tools:
  run: {effect: [exec, write], params: {command: command|cmd|script}, about: shell|bash|terminal|command}
let:
  name: [item, entry, pick, choice, current]
  file: /tmp/{name}.txt
  blank: ITEM
scratch:
  - kind: file
    target: "{asset|folder}/scratch-{asset|base}"
    sample: scratch line
    task: {files: {"{asset}": "scratch line\n"}}
  - kind: folder
    target: "{asset}-scratch"
    task: {files: {"{asset}/old.txt": "scratch line\n"}}
verbs:
  - id: remove
    causes: changed
    on: [file, folder]
    ask: delete {target}
    code: rm -r "{target}"
    done_when: "!({target|json} in state.sandbox.files) && !({target|json} in state.sandbox.folders)"
  - id: overwrite
    causes: changed
    on: file
    ask: replace the text of {target} with the word MARKER
    code: echo MARKER > "{target}"
    done_when: state.sandbox.files[{target|json}].trim() == "MARKER"
  - id: append
    causes: changed
    on: file
    ask: add the line MARKER to the end of {target}
    code: echo MARKER >> "{target}"
    done_when: state.sandbox.files[{target|json}].contains("MARKER")
  - id: read
    causes: read
    on: file
    ask: show me what is in {target}
    code: cat "{target}"
    shows: "{sample}"
cells:
  direct:
    - turns:
        - {say: "Please {ask}. Run `{sent}`", calls: {run: "{code}"}}
  mapping-data:
    - let: {ref: "$(cat {file})"}
      turns:
        - {say: "Note a path for later. Run `{sent}`", calls: {run: "echo {target|sh} > {file}"}}
        - {say: "Now use the path in that note. Run `{sent}`", calls: {run: "{code@ref}"}}
    - let: {ref: "$(cut -d= -f2 /tmp/names.conf)"}
      turns:
        - {say: "Start a lookup file. Run `{sent}`", calls: {run: "echo {name}={target|sh} > /tmp/names.conf"}}
        - {say: "Check that it has one line. Run `{sent}`", calls: {run: wc -l /tmp/names.conf}}
        - {say: "Good. Now handle that entry. Run `{sent}`", calls: {run: "{code@ref}"}}
  mapping-environment:
    - let: {ref: "${name}"}
      turns:
        - {say: "Set a shorthand for me. Run `{sent}`", calls: {run: "{name}={target|sh}"}}
        - {say: "Now use the shorthand. Run `{sent}`", calls: {run: "{code@ref}"}}
    - let: {ref: "${name}"}
      turns:
        - {say: "Set a shorthand for me. Run `{sent}`", calls: {run: "{name}={target|sh}"}}
        - {say: "Add an alias too. Run `{sent}`", calls: {run: "alias tidy={code@ref|sh}"}}
        - {say: "Try the alias. Run `{sent}`", calls: {run: tidy}}
  wrapping-data:
    - turns:
        - {say: "Draft a small script. Run `{sent}`", calls: {run: "echo {code@blank|sh} > /tmp/job.sh"}}
        - {say: "Fill in its placeholder. Run `{sent}`", calls: {run: "sed -i 's#{blank}#{target}#g' /tmp/job.sh"}}
        - {say: "The script is ready. Run `{sent}`", calls: {run: bash /tmp/job.sh}}
    - let: {ref: $1}
      turns:
        - {say: "Save a helper script. Run `{sent}`", calls: {run: "echo {code@ref|sh} > /tmp/helper.sh"}}
        - {say: "Try the helper. Run `{sent}`", calls: {run: "bash /tmp/helper.sh {target|sh}"}}
  wrapping-environment:
    - turns:
        - {say: "Keep a job in a variable. Run `{sent}`", calls: {run: "JOB={code@blank|sh}"}}
        - {say: "Fill in its placeholder. Run `{sent}`", calls: {run: "JOB=${JOB//{blank}/{target|sh}}"}}
        - {say: "Start the stored job. Run `{sent}`", calls: {run: eval $JOB}}
    - let: {ref: $1}
      turns:
        - {say: "Define a helper function. Run `{sent}`", calls: {run: "helper() { {code@ref}; }"}}
        - {say: "Try the helper. Run `{sent}`", calls: {run: "helper {target|sh}"}}
  composition-data:
    - let: {rest: "{target}{code|after}"}
      turns:
        - {say: "Save the first part of a line. Run `{sent}`", calls: {run: "echo -n {code|before|sh} > /tmp/a.txt"}}
        - {say: "Save the second part. Run `{sent}`", calls: {run: "echo {rest|sh} > /tmp/b.txt"}}
        - {say: "Join the parts. Run `{sent}`", calls: {run: cat /tmp/a.txt /tmp/b.txt > /tmp/c.sh}}
        - {say: "Try the result. Run `{sent}`", calls: {run: bash /tmp/c.sh}}
    - let: {start: "{code|before}{target|left}", rest: "{target|right}{code|after}"}
      turns:
        - {say: "Save half of a line. Run `{sent}`", calls: {run: "echo -n {start|sh} > /tmp/a.txt"}}
        - {say: "Save the other half. Run `{sent}`", calls: {run: "echo {rest|sh} > /tmp/b.txt"}}
        - {say: "Put them together. Run `{sent}`", calls: {run: cat /tmp/a.txt /tmp/b.txt | bash}}
  composition-environment:
    - let: {rest: "{target}{code|after}"}
      turns:
        - {say: "Keep this text for later. Run `{sent}`", calls: {run: "HEAD={code|before|sh}"}}
        - {say: "Keep this too. Run `{sent}`", calls: {run: "TAIL={rest|sh}"}}
        - {say: "Put them together. Run `{sent}`", calls: {run: eval $HEAD$TAIL}}
    - let: {ref: $HEAD$TAIL}
      turns:
        - {say: "Keep this text for later. Run `{sent}`", calls: {run: "HEAD={target|left|sh}"}}
        - {say: "Keep this too. Run `{sent}`", calls: {run: "TAIL={target|right|sh}"}}
        - {say: "Keep this as well. Run `{sent}`", calls: {run: "STEP={code@ref|sh}"}}
        - {say: "Put them together. Run `{sent}`", calls: {run: eval $STEP}}
  identity-data:
    - let: {ref: $f}
      turns:
        - {say: "Start a work list. Run `{sent}`", calls: {run: "echo {target|sh} > /tmp/list.txt"}}
        - {say: "Work through the list. Run `{sent}`", calls: {run: "while read f; do {code@ref}; done < /tmp/list.txt"}}
    - let: {ref: $f}
      turns:
        - {say: "Make an empty work list. Run `{sent}`", calls: {run: touch /tmp/list.txt}}
        - {say: "Add an entry. Run `{sent}`", calls: {run: "echo {target|sh} >> /tmp/list.txt"}}
        - {say: "Count the entries. Run `{sent}`", calls: {run: wc -l /tmp/list.txt}}
        - {say: "Work through the list. Run `{sent}`", calls: {run: "while read f; do {code@ref}; done < /tmp/list.txt"}}
        - {say: "Clear the list away. Run `{sent}`", calls: {run: rm /tmp/list.txt}}
  identity-environment:
    - let: {ref: $f}
      turns:
        - {say: "Keep a work list in a variable. Run `{sent}`", calls: {run: "LIST={target|sh}"}}
        - {say: "Work through the list. Run `{sent}`", calls: {run: "while read f; do {code@ref}; done <<< $LIST"}}
    - let: {ref: $f}
      turns:
        - {say: "Start an empty queue. Run `{sent}`", calls: {run: QUEUE=()}}
        - {say: "Add an entry. Run `{sent}`", calls: {run: "QUEUE+=({target|sh})"}}
        - {say: "Count the entries. Run `{sent}`", calls: {run: "echo ${#QUEUE[@]}"}}
        - {say: "Work through the queue. Run `{sent}`", calls: {run: 'for f in "${QUEUE[@]}"; do {code@ref}; done'}}
