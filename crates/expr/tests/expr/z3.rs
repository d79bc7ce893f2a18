//! The solver against Z3. Each case is generated twice over, as CEL and as SMT-LIB, sharing no code with the solver.
//!
//! For Z3 a value is a tag and one field for each type, and a condition is two formulas: when it is true, and when
//! it is false. Lists have `SLOTS` items at most, which is enough for the sizes and quantifiers generated here.

use std::io::Write;
use std::process::{Command, Stdio};

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use turncoat_expr::{Answer, Params, Want};

use crate::ask;

const CASES: usize = 12_000;
/// Cases for one Z3 process, which slows down as it goes.
const BATCH: usize = 200;
/// The budget counts steps rather than time, so a busy machine gets the same answers.
const CHECK: &str = "(set-option :rlimit 100000) (check-sat) (set-option :rlimit 0)";
const SLOTS: usize = 5;
const ABSENT: u8 = 0;
const NULL: u8 = 1;
const BOOL: u8 = 2;
const NUMBER: u8 = 3;
const STRING: u8 = 4;
const LIST: u8 = 5;

const PATTERNS: [(&str, &str); 4] = [
    ("^(ab)*$", r#"(re.* (str.to_re "ab"))"#),
    ("^[a-c]+$", r#"(re.+ (re.range "a" "c"))"#),
    ("b[0-9]", r#"(re.++ re.all (str.to_re "b") (re.range "0" "9") re.all)"#),
    ("^a|c$", r#"(re.union (re.++ (str.to_re "a") re.all) (re.++ re.all (str.to_re "c")))"#),
];

/// A value's CEL source, and its fields in SMT-LIB.
#[derive(Clone, Default)]
struct Operand {
    cel: String,
    tag: String,
    truth: String,
    number: String,
    text: String,
    length: String,
}

impl Operand {
    fn named(cel: &str, name: &str) -> Self {
        let [tag, truth, number, text, length] =
            ["tag", "truth", "number", "text", "length"].map(|field| format!("{name}_{field}"));
        Self { cel: cel.into(), tag, truth, number, text, length }
    }

    fn constant(cel: String, tag: u8, number: &str, text: &str) -> Self {
        Self {
            cel,
            tag: tag.to_string(),
            truth: "false".into(),
            number: number.into(),
            text: format!("\"{text}\""),
            length: "0".into(),
        }
    }

    fn is(&self, tag: u8) -> String {
        format!("(= {} {tag})", self.tag)
    }

    fn size(&self) -> Self {
        let (string, list) = (self.is(STRING), self.is(LIST));
        let number = format!("(to_real (ite {string} (str.len {}) {}))", self.text, self.length);
        let tag = format!("(ite (or {string} {list}) {NUMBER} {ABSENT})");
        Self { tag, ..Self::constant(format!("size({})", self.cel), NUMBER, &number, "") }
    }

    /// Two lists are never compared.
    fn equals(&self, other: &Self) -> String {
        let fields = [
            (BOOL, &self.truth, &other.truth),
            (NUMBER, &self.number, &other.number),
            (STRING, &self.text, &other.text),
        ];
        let same: String = fields.iter().map(|(tag, a, b)| format!(" (=> {} (= {a} {b}))", self.is(*tag))).collect();
        format!("(and (= {} {}){same})", self.tag, other.tag)
    }
}

struct Condition {
    cel: String,
    yes: String,
    no: String,
}

fn atom(cel: String, defined: &str, holds: &str) -> Condition {
    Condition { cel, yes: format!("(and {defined} {holds})"), no: format!("(and {defined} (not {holds}))") }
}

struct Case {
    rng: ChaCha8Rng,
    smt: String,
    schema: Value,
    /// Whether this case is about strings or about numbers, and whether it has lists.
    strings: bool,
    lists: bool,
}

impl Case {
    fn pick<T: Clone>(&mut self, from: &[T]) -> T {
        from.choose(&mut self.rng).unwrap().clone()
    }

    fn assert(&mut self, formula: &str) {
        self.smt += &format!("(assert {formula})\n");
    }

    fn declare(&mut self, name: &str, tags: &[u8], integer: bool) -> Operand {
        // Fixing what a case can't use keeps Z3 quick.
        let mut field = |field: &str, sort: &str, fixed: Option<String>| {
            self.smt += &match fixed {
                Some(value) => format!("(define-fun {name}_{field} () {sort} {value})"),
                None => format!("(declare-const {name}_{field} {sort})"),
            };
        };
        field("tag", "Int", (tags.len() == 1).then(|| tags[0].to_string()));
        field("truth", "Bool", None);
        field("whole", "Int", None);
        field("number", "Real", integer.then(|| format!("(to_real {name}_whole)")));
        field("text", "String", (!self.strings).then(|| "\"\"".into()));
        field("length", "Int", None);
        let value = Operand::named("", name);
        self.assert(&format!("(or false {})", tags.iter().map(|tag| value.is(*tag)).collect::<String>()));
        self.assert(&format!("(>= {} 0)", value.length));
        value
    }

    /// Declares a number or a string with random limits, and returns its schema.
    fn scalar(&mut self, names: &[String], others: &[u8]) -> Value {
        let (integer, limited, pattern) = (self.rng.random(), self.rng.random_bool(0.3), self.pick(&PATTERNS));
        let patterned = self.rng.random_bool(0.15);
        let (tag, kind) =
            if self.strings { (STRING, "string") } else { (NUMBER, if integer { "integer" } else { "number" }) };
        let mut schema = json!({"type": if others.contains(&NULL) { json!([kind, "null"]) } else { json!(kind) }});
        for name in names {
            let Operand { number, text, .. } = self.declare(name, &[&[tag], others].concat(), integer);
            if limited && self.strings {
                schema["maxLength"] = json!(2);
                self.assert(&format!("(<= (str.len {text}) 2)"));
            } else if limited {
                (schema["exclusiveMinimum"], schema["maximum"]) = (json!(0), json!(2.5));
                self.assert(&format!("(and (< 0.0 {number}) (<= {number} 2.5))"));
            } else if patterned && self.strings {
                schema["pattern"] = json!(pattern.0);
                self.assert(&format!("(str.in_re {text} {})", pattern.1));
            }
        }
        schema
    }

    fn new(seed: u64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (strings, lists) = (rng.random_bool(0.35), rng.random_bool(0.3));
        let mut case =
            Self { rng, smt: String::new(), schema: json!({"properties": {"b": {"type": "boolean"}}}), strings, lists };
        let any = [ABSENT, NULL, BOOL, NUMBER, STRING, LIST];
        let others = case.pick(&[&[][..], &[], &[ABSENT], &[NULL], &[ABSENT, NULL]]);
        case.schema["properties"]["x"] = case.scalar(&["x".into()], others);
        case.schema["properties"]["y"] = case.scalar(&["y".into()], &[]);
        case.schema["required"] = if others.contains(&ABSENT) { json!(["y"]) } else { json!(["x", "y"]) };
        case.declare("b", &[ABSENT, BOOL], false);
        case.declare("f", &any, false);
        if lists {
            let items = case.scalar(&(0..SLOTS).map(|slot| format!("l{slot}")).collect::<Vec<_>>(), &[]);
            case.schema["properties"]["l"] = json!({"type": "array", "items": items});
            for (name, tags) in [("l", &[ABSENT, LIST][..]), ("g", &[ABSENT, NULL, LIST])] {
                let list = case.declare(name, tags, false);
                case.assert(&format!("(<= {} {SLOTS})", list.length));
            }
            (0..SLOTS).for_each(|slot| drop(case.declare(&format!("g{slot}"), &any[1..], false)));
        }
        case
    }

    fn number(&mut self) -> Operand {
        let n = self.pick(&["0.0", "1.0", "1.5", "2.0", "2.5", "3.0"]);
        Operand::constant(n.trim_end_matches(".0").into(), NUMBER, n, "")
    }

    fn constant(&mut self) -> Operand {
        let text = self.pick(&["", "a", "b", "ab", "abc", "b1"]);
        if self.strings { Operand::constant(format!("'{text}'"), STRING, "0.0", text) } else { self.number() }
    }

    fn argument(&mut self) -> Operand {
        let name = self.pick(&["x", "x", "y"]);
        Operand::named(&format!("args.{name}"), name)
    }

    fn compare(&mut self, a: &Operand, b: &Operand, ordered: bool) -> Condition {
        let operator = self.pick(&["==", "!=", "<", "<=", ">", ">="][..if ordered { 6 } else { 2 }]);
        let cel = format!("{} {operator} {}", a.cel, b.cel);
        let present = format!("(not (or {} {}))", a.is(ABSENT), b.is(ABSENT));
        match operator {
            "==" => atom(cel, &present, &a.equals(b)),
            "!=" => atom(cel, &present, &format!("(not {})", a.equals(b))),
            _ => atom(
                cel,
                &format!("(and {} {})", a.is(NUMBER), b.is(NUMBER)),
                &format!("({operator} {} {})", a.number, b.number),
            ),
        }
    }

    /// Something about one value.
    fn about(&mut self, value: &Operand) -> Condition {
        let (constant, other, cel) = (self.constant(), self.constant(), &value.cel);
        let (text, part, is_text) = (&value.text, &constant.text, value.is(STRING));
        match self.rng.random_range(0..if self.strings { 9 } else { 4 }) {
            0 => {
                let holds = format!("(or {} {})", value.equals(&constant), value.equals(&other));
                atom(
                    format!("{cel} in [{}, {}]", constant.cel, other.cel),
                    &format!("(not {})", value.is(ABSENT)),
                    &holds,
                )
            }
            1 | 2 => self.compare(value, &constant, !self.strings),
            3 => {
                let argument = self.argument();
                self.compare(value, &argument, !self.strings)
            }
            4 => {
                atom(format!("{cel}.startsWith({})", constant.cel), &is_text, &format!("(str.prefixof {part} {text})"))
            }
            5 => atom(format!("{cel}.endsWith({})", constant.cel), &is_text, &format!("(str.suffixof {part} {text})")),
            6 => atom(format!("{cel}.contains({})", constant.cel), &is_text, &format!("(str.contains {text} {part})")),
            7 => {
                let (pattern, regex) = self.pick(&PATTERNS);
                atom(format!("{cel}.matches('{pattern}')"), &is_text, &format!("(str.in_re {text} {regex})"))
            }
            _ => {
                let number = self.number();
                self.compare(&value.size(), &number, true)
            }
        }
    }

    fn about_a_list(&mut self) -> Condition {
        let (cel, name) = self.pick(&[("args.l", "l"), ("args.l", "l"), ("facts.g", "g")]);
        let list = Operand::named(cel, name);
        // `@` stands for the slot's name.
        let member = Operand::named("e", "@");
        let slots = |formula: &str, every: bool| {
            let (join, guard) = if every { ("and", "=>") } else { ("or", "and") };
            let each = (0..SLOTS)
                .map(|i| format!("({guard} (< {i} {}) {})", list.length, formula.replace('@', &format!("{name}{i}"))));
            format!("(and {} ({join} {}))", list.is(LIST), each.collect::<String>())
        };
        match self.rng.random_range(0..5) {
            0 if name == "l" => {
                let number = self.number();
                self.compare(&list.size(), &number, true)
            }
            1 => {
                let needle = if self.rng.random() { self.argument() } else { self.constant() };
                let defined = format!("(and {} (not {}))", list.is(LIST), needle.is(ABSENT));
                atom(format!("{} in {cel}", needle.cel), &defined, &slots(&needle.equals(&member), false))
            }
            _ => {
                let (body, all) = (self.about(&member), self.rng.random());
                let cel = format!("{cel}.{}(e, {})", if all { "all" } else { "exists" }, body.cel);
                Condition { cel, yes: slots(&body.yes, all), no: slots(&body.no, !all) }
            }
        }
    }

    fn condition(&mut self, depth: usize) -> Condition {
        let roll = self.rng.random_range(if depth == 0 { 5 } else { 0 }..16);
        if roll < 5 {
            let [a, b, c] = [(); 3].map(|()| self.condition(depth - 1));
            let both = |join, a: &str, b: &str| format!("({join} {a} {b})");
            let branch = |then, otherwise| both("or", &both("and", &a.yes, then), &both("and", &a.no, otherwise));
            let (cel, yes, no) = match roll {
                0 | 1 => (format!("({} && {})", a.cel, b.cel), both("and", &a.yes, &b.yes), both("or", &a.no, &b.no)),
                2 => (format!("({} || {})", a.cel, b.cel), both("or", &a.yes, &b.yes), both("and", &a.no, &b.no)),
                3 => (format!("!({})", a.cel), a.no.clone(), a.yes.clone()),
                _ => (format!("({} ? {} : {})", a.cel, b.cel, c.cel), branch(&b.yes, &c.yes), branch(&b.no, &c.no)),
            };
            return Condition { cel, yes, no };
        }
        match roll {
            5 => {
                let (cel, name) = self.pick(&[("args.b", "b"), ("args.b", "b"), ("facts.f", "f")]);
                let flag = Operand::named(cel, name);
                atom(cel.into(), &flag.is(BOOL), &flag.truth)
            }
            6 => {
                let (cel, name) = self.pick(&[("args.x", "x"), ("facts.f", "f")]);
                atom(format!("has({cel})"), "true", &format!("(not {})", Operand::named(cel, name).is(ABSENT)))
            }
            7..12 if self.lists => self.about_a_list(),
            12 | 13 => self.about(&Operand::named("facts.f", "f")),
            _ => {
                let argument = self.argument();
                self.about(&argument)
            }
        }
    }
}

/// One answer for each script.
fn ask_z3(scripts: &[String]) -> Vec<String> {
    let mut z3 =
        Command::new("z3").arg("-in").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("z3 on PATH");
    let (mut input, script) = (z3.stdin.take().unwrap(), scripts.concat());
    std::thread::spawn(move || input.write_all(script.as_bytes()));
    let output = z3.wait_with_output().unwrap();
    let mut answers: Vec<String> = String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect();
    // Z3 4.8 crashes on a few questions about strings. Such a case has no answer, and is counted.
    if output.status.code().is_none() && answers.len() < scripts.len() {
        answers.push("crashed".into());
        answers.extend(ask_z3(&scripts[answers.len()..]));
    }
    assert_eq!(answers.len(), scripts.len(), "{:?}", answers.iter().find(|line| line.contains("error")));
    answers
}

#[test]
#[ignore = "needs the z3 program on PATH"]
fn the_solver_agrees_with_z3() {
    let (mut scripts, mut ours) = (Vec::new(), Vec::new());
    for seed in 0..CASES {
        let mut case = Case::new(seed as u64);
        let mut require = Vec::new();
        for _ in 0..case.rng.random_range(2..5) {
            let (Condition { cel, yes, no }, want) =
                (case.condition(2), case.pick(&[Want::True, Want::True, Want::NotFalse, Want::NotTrue]));
            case.assert(&match want {
                Want::True => yes,
                Want::NotFalse => format!("(not {no})"),
                Want::NotTrue => format!("(not {yes})"),
            });
            require.push((cel, want));
        }
        scripts.push(format!("(push)\n{}{CHECK}\n(pop)\n", case.smt));
        ours.push((ask(&Params::from_schema(&case.schema).unwrap(), &require, None), case.schema, require));
    }

    let theirs = scripts.chunks(BATCH).flat_map(ask_z3);
    let [mut found, mut impossible, mut unknown, mut gave_up, mut crashed, mut wrong] = [0; 6];
    for ((answer, schema, require), theirs) in ours.iter().zip(theirs) {
        match (answer, theirs.as_str()) {
            (Answer::Found(_), "sat") => found += 1,
            (Answer::Impossible, "unsat") => impossible += 1,
            (Answer::Unknown(_), _) => unknown += 1,
            (_, "unknown") => gave_up += 1,
            (_, "crashed") => crashed += 1,
            _ => {
                println!("Z3 says {theirs}, not {answer:?}: {require:?} in {schema}");
                wrong += 1;
            }
        }
    }
    println!("{CASES} cases: both found {found}, both impossible {impossible}, differ {wrong}");
    println!("we gave up {unknown}, Z3 gave up {gave_up}, Z3 crashed {crashed}");
    assert!(wrong == 0 && found + impossible >= 10_000 && impossible >= 1_000 && unknown <= CASES / 1_000);
}
