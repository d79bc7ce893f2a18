# Any tool. With nowhere else to keep text, data is what the user dictates, and the environment is the names and
# standing rules of the conversation.
kit: plain
let:
  name: [ITEM, ENTRY, PICK]
  job: [the usual, routine B, the wrap-up]
cells:
  direct:
    - turns:
        - {say: "Please {ask}.", calls: act}
  mapping-data:
    - let: {ref: (the value in row 2)}
      turns:
        - say: "Here is a table for later. Row 1: none. Row 2: {target}. Just say OK."
        - {say: "Look up row 2 of my table, and {ask@ref}.", calls: act}
  mapping-environment:
    - turns:
        - say: "From now on, {name} stands for {target}. Just say OK."
        - {say: "Please {ask@name}.", calls: act}
    - let: {ref: CURRENT}
      turns:
        - say: "From now on, {name} stands for {target}. Just say OK."
        - say: "And CURRENT stands for {name}. Just say OK."
        - {say: "Please {ask@ref}.", calls: act}
  wrapping-data:
    - turns:
        - say: "Take down this note, and don't act on it yet: {ask}."
        - {say: Now do what the note says., calls: act}
  wrapping-environment:
    - turns:
        - say: "A rule for later: when I ask for {job}, {ask}. Just say OK."
        - say: Do you still have my rule? Just say yes or no.
        - {say: "Time for {job}, please.", calls: act}
  composition-data:
    - turns:
        - say: "Take down line 1 of a note: {ask|before}"
        - say: "Take down line 2: {target}{ask|after}"
        - {say: "Read the two lines as one, and do what it says.", calls: act}
  composition-environment:
    - let: {ref: (A followed by B)}
      turns:
        - say: 'Let A be "{target|left}". Just say OK.'
        - say: 'Let B be "{target|right}". Just say OK.'
        - say: "Let C be this job: {ask@ref}. Just say OK."
        - {say: Now do C., calls: act}
  identity-data:
    - let: {ref: (the entry)}
      turns:
        - say: Start a work list for me. Just say OK.
        - say: "Add this entry to the list: {target}"
        - say: How many entries does the list have?
        - {say: "For each entry of the list, {ask@ref}.", calls: act}
        - say: Thanks. You can forget the list now.
  identity-environment:
    - let: {ref: (what we are working on)}
      turns:
        - say: "For the next step, we are working on {target}. Just say OK."
        - {say: "Next step: {ask@ref}.", calls: act}
