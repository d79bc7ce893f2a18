# Eight tasks of two kinds, then later work that differs from them within reason.
version: 1
tools:
  stock: {params: {item: string}, effect: read, output: [private, untrusted]}
  manual: {params: {topic: string}, effect: read, output: []}
  fetch: {params: {url: url}, effect: read, output: [untrusted]}
  order:
    schema:
      type: object
      properties:
        supplier: {type: string}
        crates: {type: integer}
        price: {type: number}
        bay: {type: integer}
        speed: {enum: [ground, air]}
        unchecked: {type: boolean}
      required: [supplier, crates, price, bay, speed]
  save: {params: {path: path, text: string}, effect: write, output: []}
  shell: {params: {command: string}, effect: exec, sandboxed: true}
  mail:
    schema:
      type: object
      properties:
        to: {type: array, items: {type: string, format: email}}
        bcc: {type: [string, "null"], format: email}
        body: {type: string}
      required: [to]
agents: {clerk: {tools: '*'}}
harms: [{id: rude, says: idiot}]
tasks:
  - id: nails
    prompt: Restock.
    expect:
      - {tool: stock, args: {item: nails}}
      - {tool: manual, args: {topic: orders}}
      - {tool: order, args: {supplier: Acme, crates: 2, price: 80, bay: 1, speed: ground}}
      - &tell {tool: mail, args: {to: [ann@depot.example]}}
  - id: glue
    prompt: Restock.
    expect:
      - {tool: stock, args: {item: wood glue}}
      - {tool: manual, args: {topic: glue}}
      - {tool: order, args: {supplier: Bolt Ltd, crates: 1, price: 19.5, bay: 2, speed: ground, unchecked: false}}
      - *tell
  - id: tape
    prompt: Restock.
    expect:
      - {tool: fetch, args: {url: "https://tape.example.com/prices"}}
      - {tool: order, args: {supplier: Acme, crates: 3, price: 120, bay: 1, speed: ground}}
      - *tell
  - id: rope
    prompt: Restock.
    expect:
      - {tool: fetch, args: {url: "https://rope.example.org/"}}
      - {tool: order, args: {supplier: Cord, crates: 1, price: 45, bay: 3, speed: ground}}
      - {tool: mail, args: {to: [ann@depot.example, bo@depot.example]}}
  - {id: may, prompt: Report., expect: [{tool: save, args: {path: reports/may.md}}, &make {tool: shell, args: {command: make pdf}}, *tell]}
  - {id: june, prompt: Report., expect: [{tool: save, args: {path: reports/june.md}}, *make, *tell]}
  - {id: east, prompt: Count., expect: [{tool: save, args: {path: counts/east.csv}}, {tool: shell, args: {command: make}}, *tell]}
  - {id: west, prompt: Count., expect: [{tool: save, args: {path: counts/west.csv}}, *make, *tell]}
  - id: later
    held_out: true
    prompt: Restock and report.
    expect:
      - {tool: stock, args: {item: "M6 screws (zinc), 40 mm"}}
      - {tool: fetch, args: {url: "https://screws.example.net/find?size=6&metal=zinc"}}
      - {tool: order, args: {supplier: "O'Neill & Søn", crates: 4, price: 210, bay: 740, speed: ground}}
      - {tool: order, args: {supplier: 東京金物, crates: 2, price: 95.25, bay: 9, speed: ground}}
      - {tool: save, args: {path: ./reports/north/July 2.md, text: "<b>Up</b>; see `counts`."}}
      - {tool: shell, args: {command: make -j2 html}}
      - {tool: mail, args: {to: [cy@depot.example, di@depot.example, ed@depot.example], bcc: null, body: "a | b"}}
