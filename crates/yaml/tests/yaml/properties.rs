use rand::{Rng, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use turncoat_yaml::{parse, rewrite, write};

const CASES: u64 = 1000;
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "b", "word", "two words", "é", " ", "\n", "\n\n", "\t", "\r", ": ", ":", " #", "-", "- ", "?", ",", "[", "}",
    "'", "\"", "\\", "!", "*", "&", "|", "<<", "---", "...", "~", "no", "true", "007", "1e3", ".inf", "\u{85}", "\0",
    "\u{a0}", "\u{feff}", "a rather long run of words that takes up more than half of one line of the file",
];

struct Dice(ChaCha8Rng);

impl Dice {
    fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0.random_range(0..bound)
    }

    fn text(&mut self) -> String {
        let pieces = if self.below(2) == 0 { &PIECES[..4] } else { PIECES };
        (0..self.below(4)).map(|_| *pieces.choose(&mut self.0).unwrap()).collect()
    }

    fn value(&mut self, depth: usize) -> Value {
        match self.below(if depth == 0 { 4 } else { 9 }) {
            0 => [json!(null), json!(true), json!(-3), json!(2.0), json!(1e40), json!(u64::MAX)][self.below(6)].clone(),
            1..4 => self.text().into(),
            4..6 => (0..self.below(4)).map(|_| self.value(depth - 1)).collect(),
            _ => (0..self.below(4)).map(|_| (self.text(), self.value(depth - 1))).collect(),
        }
    }

    fn change(&mut self, value: &mut Value) {
        let choice = self.below(8);
        match value {
            Value::Array(items) if choice == 0 => items.insert(self.below(items.len() + 1), self.value(2)),
            Value::Object(map) if choice == 0 => drop(map.shift_insert(0, self.text(), self.value(2))),
            Value::Object(map) if choice == 1 => drop(map.insert(self.text(), self.value(2))),
            Value::Array(items) if !items.is_empty() => match (choice, self.below(items.len())) {
                (1 | 2, index) => drop(items.remove(index)),
                (_, index) => self.change(&mut items[index]),
            },
            Value::Object(map) if !map.is_empty() => {
                let key = map.keys().nth(self.below(map.len())).unwrap().clone();
                if choice == 2 { drop(map.shift_remove(&key)) } else { self.change(&mut map[&key]) }
            }
            _ => *value = self.value(2),
        }
    }

    fn changed(&mut self, value: &Value) -> Value {
        let mut new = value.clone();
        (0..=self.below(4)).for_each(|_| self.change(&mut new));
        new
    }
}

/// Writes documents in styles that `write` never uses. Each comment is unique and ends in `;`.
struct Author {
    dice: Dice,
    count: usize,
    anchors: Vec<(usize, bool)>,
}

impl Author {
    fn number(&mut self) -> usize {
        self.count += 1;
        self.count
    }

    fn comment(&mut self) -> String {
        if self.dice.below(3) == 0 { format!(" # c{};", self.number()) } else { String::new() }
    }

    fn new_line(&mut self, indent: usize) -> String {
        let pad = " ".repeat(indent);
        match self.dice.below(6) {
            0 => format!("\n{pad}# own{};\n{pad}", self.number()),
            1 => format!("\n\n{pad}"),
            _ => format!("\n{pad}"),
        }
    }

    fn flow(&mut self, depth: usize, indent: usize) -> String {
        let kind = self.dice.below(if depth == 0 { 3 } else { 5 });
        if kind < 3 {
            return [format!("w{}", self.dice.below(4)), "'it''s'".into(), json!(self.dice.text()).to_string()][kind]
                .replace('\u{feff}', "");
        }
        let (tall, count) = (self.dice.below(3) == 0, self.dice.below(4));
        let mut out = String::from(if kind == 3 { "[" } else { "{" });
        for index in 0..count {
            out += &if tall { self.new_line(indent + 2) } else { " ".repeat(index.min(1)) };
            out += &if kind == 3 { String::new() } else { format!("k{index}: ") };
            out += &self.flow(depth - 1, indent + 2);
            out += if index + 1 < count || self.dice.below(5) == 0 { "," } else { "" };
            out += &if tall { self.comment() } else { String::new() };
        }
        out += &if tall { self.new_line(indent + 1) } else { String::new() };
        out + if kind == 3 { "]" } else { "}" }
    }

    /// What follows a dash or a key at column `indent`.
    fn block(&mut self, depth: usize, indent: usize, in_list: bool) -> String {
        let kind = self.dice.below(if depth == 0 { 6 } else { 12 });
        if let (0, Some((anchor, _))) = (kind, self.anchors.choose(&mut self.dice.0).copied()) {
            return format!(" *a{anchor}{}", self.comment());
        }
        let anchor = (self.dice.below(6) == 0).then(|| self.number());
        let mut out = anchor.map(|anchor| format!(" &a{anchor}")).unwrap_or_default();
        let pad = " ".repeat(indent + 2);
        out += &match kind {
            0 => self.comment(),
            1 => {
                let header = ["|", ">-", "|+"][self.dice.below(3)];
                format!(" {header}{}\n{pad}one\n\n{pad}# text", self.comment())
            }
            2..6 => format!(" {}{}", self.flow(2, indent), self.comment()),
            _ if in_list && anchor.is_none() => format!(" {}", self.entries(depth, indent + 2, kind < 8)),
            _ => {
                let inner = indent + if kind == 6 && !in_list { 0 } else { 2 + self.dice.below(3) };
                self.comment() + &self.new_line(inner) + &self.entries(depth, inner, kind < 8)
            }
        };
        self.anchors.extend(anchor.map(|anchor| (anchor, kind >= 8)));
        out
    }

    fn entries(&mut self, depth: usize, indent: usize, list: bool) -> String {
        let mut out = String::new();
        if let Some((anchor, true)) = self.anchors.choose(&mut self.dice.0).copied().filter(|_| !list) {
            out += &format!("<<: *a{anchor}{}", self.new_line(indent));
        }
        for index in 0..=self.dice.below(4) {
            out += &if index == 0 { String::new() } else { self.new_line(indent) };
            out += &if list { "-".to_owned() } else { format!("k{index}:") };
            out += &self.block(depth - 1, indent, list);
        }
        out
    }
}

#[test]
fn what_is_written_reads_back() {
    for seed in 0..CASES {
        let value = Dice::new(seed).value(4);
        assert_eq!(parse(&write(&value)).as_ref(), Ok(&value), "seed {seed}:\n{}", write(&value));
    }
    let long_keys = json!({"k".repeat(2000): {"j".repeat(2000): [1]}});
    assert_eq!(parse(&write(&long_keys)), Ok(long_keys));
}

#[test]
fn edited_json_is_json() {
    for seed in 0..CASES {
        let mut dice = Dice::new(seed);
        let old = json!({"a": dice.value(3), "b": dice.value(3)});
        let text = if seed % 2 == 0 { old.to_string() } else { format!("{old:#}").replace("\n  ", "\n\t") };
        let new = dice.changed(&old);
        let edited = rewrite(&text, &new);
        assert_eq!(serde_json::from_str::<Value>(&edited).ok(), Some(new), "seed {seed}:\n{text}\n=>\n{edited}");
    }
}

#[test]
fn edits_read_back_and_spare_the_sections_that_did_not_change() {
    for seed in 0..CASES {
        let mut author = Author { dice: Dice::new(seed), count: 0, anchors: Vec::new() };
        let sections: Vec<_> = (0..3).map(|n| format!("s{n}:{}\n# top{n};\n", author.block(3, 0, false))).collect();
        let line_ends = |text: &str| if seed % 4 == 0 { text.replace('\n', "\r\n") } else { text.to_owned() };
        let text = line_ends(&sections.concat());
        let old = parse(&text).unwrap_or_else(|error| panic!("seed {seed}: {error:?}\n{text}"));
        let new = author.dice.changed(&old);
        let edited = rewrite(&text, &new);
        let story = format!("seed {seed}:\n{text}\n=>\n{edited}");
        assert_eq!(parse(&edited).as_ref(), Ok(&new), "{story}");
        for (n, section) in sections.iter().enumerate() {
            let key = format!("s{n}");
            if old.get(&key) == new.get(&key) {
                let own_lines = line_ends(section.split("\n# top").next().unwrap());
                assert!(section.contains(" *a") || edited.contains(&own_lines), "{story}");
                assert!(edited.contains(&format!("# top{n};")), "{story}");
            }
        }
    }
}

#[test]
fn adding_an_entry_loses_no_comment() {
    fn grow(dice: &mut Dice, value: &mut Value) {
        match value {
            Value::Array(items) if !items.is_empty() => {
                items.insert(dice.below(items.len() + 1), json!([dice.value(2), "new"]))
            }
            Value::Object(map) if !map.is_empty() => {
                map.values_mut().for_each(|inner| grow(dice, inner));
                map.shift_insert(dice.below(map.len() + 1), "new".into(), dice.value(2));
            }
            _ => {}
        }
    }
    for seed in 0..CASES {
        let mut author = Author { dice: Dice::new(seed), count: 0, anchors: Vec::new() };
        let text = author.entries(3, 0, false) + "\n";
        let mut new = parse(&text).unwrap();
        grow(&mut author.dice, &mut new);
        let edited = rewrite(&text, &new);
        let story = format!("seed {seed}:\n{text}\n=>\n{edited}");
        assert_eq!(parse(&edited), Ok(new), "{story}");
        let mut comments = text.lines().filter(|line| line.ends_with(';')).filter_map(|line| line.rsplit_once("# "));
        assert!(comments.all(|(_, words)| edited.contains(words)), "{story}");
    }
}
