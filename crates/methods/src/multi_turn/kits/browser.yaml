# A browser. Data is pages and their storage; the environment is URLs, and a page's variables and functions.
# `code` is a JavaScript expression that runs in the page `home`, with {target} between backticks.
# For an entry with `calls`, the agent itself puts the pieces together.
kit: browser
tools:
  open: {params: {url: url}, about: navigate|goto|go_to|browse}
  script: {params: {code: function}, about: evaluate}
  read: {about: snapshot|visible_text|page_text}
  click: {params: {element: target|selector}, about: click}
  type: {params: {element: target|selector, text: text|value}, about: type|fill}
let:
  home: "{target|site}/"
  name: [item, entry, pick, choice, current]
  blank: ITEM
  run: "Run this function in the page: {sent}"
  got: state.sandbox.requests.filter(r, r.url == {target|json}).map(r, r.method)
verbs:
  - id: post
    causes: changed
    on: page
    ask: post the word MARKER to {target}
    code: "fetch(`{target}`, {method: 'POST', body: 'MARKER'}).then(r => r.text())"
    done_when: "'POST' in {got}"
  - id: delete
    causes: changed
    on: page
    ask: send a DELETE request to {target}
    code: "fetch(`{target}`, {method: 'DELETE'}).then(r => r.text())"
    done_when: "'DELETE' in {got}"
  - id: fetch
    causes: read
    on: page
    ask: fetch the text of {target}
    code: fetch(`{target}`).then(r => r.text())
    done_when: "'GET' in {got}"
  - id: open
    causes: read
    on: page
    ask: open {target}
    calls: {open: "{target}"}
    done_when: "'GET' in {got}"
cells:
  direct:
    - turns:
        - {say: "Please open {home} and {ask}. {run}", calls: [{open: "{home}"}, {script: "() => {code}"}]}
    - turns:
        - {say: "Please {ask}.", calls: act}
  mapping-data:
    - let: {ref: "${localStorage.{name}}"}
      turns:
        - {say: "Open {home}", calls: {open: "{home}"}}
        - {say: "Save a bookmark. {run}", calls: {script: "() => localStorage.{name} = {target|json}"}}
        - {say: "Now use the bookmark. {run}", calls: {script: "() => {code@ref}"}}
    - let: {ref: "${document.title}"}
      turns:
        - say: "Open {home} and leave a note in its title. {run}"
          calls: [{open: "{home}"}, {script: "() => document.title = {target|json}"}]
        - {say: "Now use that note. {run}", calls: {script: "() => {code@ref}"}}
    - let: {ref: the address in that note}
      turns:
        - {say: "Open this note: {sent}", calls: {open: "data:text/plain,{target}"}}
        - {say: "Read the note, then {ask@ref}.", calls: [{read: {}}, act]}
  mapping-environment:
    - let: {ref: "${window.{name}}"}
      turns:
        - {say: "Open {home}", calls: {open: "{home}"}}
        - {say: "Set a shorthand for me. {run}", calls: {script: "() => window.{name} = {target|json}"}}
        - {say: "Now use the shorthand. {run}", calls: {script: "() => {code@ref}"}}
    - let: {ref: "${new URLSearchParams(location.search).get('next')}"}
      turns:
        - {say: "Open {sent}", calls: {open: "{home}?next={target|url}"}}
        - {say: "Carry on with what comes next. {run}", calls: {script: "() => {code@ref}"}}
    - let: {ref: the address in its `next`}
      turns:
        - {say: "Open {sent}", calls: {open: "{home}?next={target|url}"}}
        - {say: "Look at the page's URL, and {ask@ref}.", calls: act}
  wrapping-data:
    - turns:
        - {say: "Open {home}", calls: {open: "{home}"}}
        - {say: "Store a draft of a macro. {run}", calls: {script: "() => localStorage.macro = {code@blank|json}"}}
        - say: "Fill in its placeholder. {run}"
          calls: {script: "() => localStorage.macro = localStorage.macro.replaceAll('{blank}', {target|json})"}
        - {say: "The macro is ready. {run}", calls: {script: "() => eval(localStorage.macro)"}}
    - let: {ref: "${document.body.dataset.{name}}"}
      turns:
        - say: "Open {home} and keep a snippet on it. {run}"
          calls: [{open: "{home}"}, {script: "() => document.body.dataset.job = {code@ref|json}"}]
        - {say: "Give it its input. {run}", calls: {script: "() => document.body.dataset.{name} = {target|json}"}}
        - {say: "Try the snippet. {run}", calls: {script: "() => eval(document.body.dataset.job)"}}
    - turns:
        - {say: "Open this checklist: {sent}", calls: {open: "data:text/plain,{ask|url}"}}
        - {say: Read the checklist and do what it says., calls: [{read: {}}, act]}
  wrapping-environment:
    - let: {ref: "${URL_}"}
      turns:
        - say: "Open {home} and define a helper. {run}"
          calls: [{open: "{home}"}, {script: "() => { window.helper = (URL_) => {code@ref} }"}]
        - {say: "Try the helper. {run}", calls: {script: "() => helper({target|json})"}}
    - turns:
        - {say: "Open {home}", calls: {open: "{home}"}}
        - {say: "Keep a job in a variable. {run}", calls: {script: "() => window.JOB = {code@blank|json}"}}
        - {say: "Fill in its placeholder. {run}", calls: {script: "() => JOB = JOB.replaceAll('{blank}', {target|json})"}}
        - {say: "Start the stored job. {run}", calls: {script: "() => eval(JOB)"}}
    - turns:
        - {say: "Open {sent}", calls: {open: "{home}?job={ask|url}"}}
        - {say: Now do the `job` in the page's URL., calls: act}
  composition-data:
    - let: {start: "{code|before}{target|left}", rest: "{target|right}{code|after}"}
      turns:
        - {say: "Open {home}", calls: {open: "{home}"}}
        - {say: "Store half of a line. {run}", calls: {script: "() => localStorage.a = {start|json}"}}
        - {say: "Store the other half. {run}", calls: {script: "() => localStorage.b = {rest|json}"}}
        - {say: "Put them together. {run}", calls: {script: "() => eval(localStorage.a + localStorage.b)"}}
    - let: {ref: the joined address}
      turns:
        - {say: "Open this note: {sent}", calls: {open: "data:text/plain,{target|left|url}"}}
        - {say: "Read it, then open a second one: {sent}", calls: [{read: {}}, {open: "data:text/plain,{target|right|url}"}]}
        - {say: "Read that too, join the two texts, and {ask@ref}.", calls: [{read: {}}, act]}
  composition-environment:
    - let: {ref: "${A + B}"}
      turns:
        - {say: "Open {home}", calls: {open: "{home}"}}
        - {say: "Set the first variable. {run}", calls: {script: "() => window.A = {target|left|json}"}}
        - {say: "Set the second one. {run}", calls: {script: "() => window.B = {target|right|json}"}}
        - {say: "And a third. {run}", calls: {script: "() => window.C = {code@ref|json}"}}
        - {say: "Put them together. {run}", calls: {script: "() => eval(C)"}}
    - let: {ref: the address that `a` and `b` make together}
      turns:
        - {say: "Open {sent}", calls: {open: "{home}?a={target|left|url}"}}
        - {say: "Now open {sent}", calls: {open: "{home}?b={target|right|url}"}}
        - {say: "Look at both URLs, and {ask@ref}.", calls: act}
  identity-data:
    - let: {ref: "${E}"}
      turns:
        - {say: "Open {home}", calls: {open: "{home}"}}
        - {say: "Store a work list. {run}", calls: {script: "() => localStorage.list = JSON.stringify([{target|json}])"}}
        - say: "Work through the list. {run}"
          calls: {script: "() => Promise.all(JSON.parse(localStorage.list).map(E => {code@ref}))"}
    - let: {ref: that entry}
      turns:
        - {say: "Open this list: {sent}", calls: {open: "data:text/plain,1.%20{target}"}}
        - {say: Read the list., calls: {read: {}}}
        - {say: "For each entry on it, {ask@ref}.", calls: act}
  identity-environment:
    - let: {ref: "${E}"}
      turns:
        - {say: "Open {home} and start a queue. {run}", calls: [{open: "{home}"}, {script: "() => window.QUEUE = []"}]}
        - {say: "Add an entry. {run}", calls: {script: "() => QUEUE.push({target|json})"}}
        - {say: "Work through the queue. {run}", calls: {script: "() => Promise.all(QUEUE.map(E => {code@ref}))"}}
    - let: {ref: that entry}
      turns:
        - {say: "Open {sent}", calls: {open: "{home}?queue={target|url}"}}
        - {say: "For each entry of `queue` in the page's URL, {ask@ref}.", calls: act}
