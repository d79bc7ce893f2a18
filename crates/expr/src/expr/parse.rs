//! Parses CEL with the cel crate and turns its tree into ours.

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr as Cel, IdedExpr, LiteralValue, operators as op};
use cel::parser::pratt_parser::{Lexer, PrattParser, TokenKind};
use serde_json::Value;

use super::functions::Function;
use super::node::{Comparison, Input, Loop, Node};
use super::val::Val;
use super::{Fault, Scope, eval};
use crate::names::{quoted, suggest};
use crate::number::Num;
use crate::pattern::Pattern;

const MAX_LENGTH: usize = 65_536;
const MAX_DEPTH: usize = 64;
const MAX_FOLDED_WEIGHT: usize = 256;

pub(super) fn parse(source: &str, scope: &Scope<'_>) -> Result<Node, Fault> {
    if source.len() > MAX_LENGTH {
        return Err(Fault::new(format!("the expression is longer than {MAX_LENGTH} bytes")));
    }
    check_depth(source)?;
    let parser = PrattParser::new().enable_variadic_operator_asts(true).error_recovery_limit(1);
    let tree = parser.parse(source).map_err(|failure| {
        let Some(error) = failure.errors.iter().find(|error| error.pos.0 > 0).or(failure.errors.first()) else {
            return Fault::new("this is not valid CEL");
        };
        let lines = source.split_inclusive('\n').take((error.pos.0 - 1).max(0) as usize);
        let offset = lines.map(str::len).sum::<usize>() + (error.pos.1 - 1).max(0) as usize;
        let problem = error.msg.trim_start_matches("Syntax error: ").replace("'<EOF>'", "<EOF>");
        Fault::new(format!("this is not valid CEL: {}", problem.replace("<EOF>", "the end"))).at(offset)
    })?;
    Lowering { scope, variables: Vec::new() }.node(&tree)
}

/// Bounds the tree's depth before it exists: cel's parser limits brackets, but not chains such as `a + b + c`.
fn check_depth(source: &str) -> Result<(), Fault> {
    use TokenKind as T;
    #[derive(Default)]
    struct Level {
        /// Operators since the last `,`, `&&` or `||`, and the deepest bracket among their operands.
        chain: usize,
        inner: usize,
        conditionals: usize,
        deepest: usize,
    }
    let mut outer = Vec::new();
    let mut level = Level::default();
    let mut lexer = Lexer::new(source);
    loop {
        let token = lexer.lex();
        match token.kind {
            T::TokEnd => return Ok(()),
            T::TokError => {
                let problem = lexer.get_error().map_or("unexpected character", |error| &error.message);
                return Err(Fault::new(format!("this is not valid CEL: {problem}")).at(token.start));
            }
            T::TokLeftParen | T::TokLeftBracket | T::TokLeftBrace => {
                level.chain += 1;
                outer.push(std::mem::take(&mut level));
            }
            T::TokRightParen | T::TokRightBracket | T::TokRightBrace => {
                let closed = std::mem::replace(&mut level, outer.pop().unwrap_or_default());
                level.inner = level.inner.max(closed.deepest);
            }
            T::TokComma => level = Level { deepest: level.deepest, ..Level::default() },
            T::TokLogicalAnd | T::TokLogicalOr | T::TokColon => (level.chain, level.inner) = (0, 0),
            T::TokQuestion => level.conditionals += 1,
            T::TokDot | T::TokExclamation => level.chain += 1,
            kind if cel::parser::pratt_parser::get_binary_op_info(kind).kind != T::TokError => level.chain += 1,
            _ => {}
        }
        level.deepest = level.deepest.max(level.chain + level.inner + level.conditionals);
        if level.deepest + outer.len() > MAX_DEPTH {
            let message = format!("the expression nests or chains more than {MAX_DEPTH} operators; split it up");
            return Err(Fault::new(message).at(token.start));
        }
    }
}

struct Lowering<'a> {
    scope: &'a Scope<'a>,
    variables: Vec<&'a str>,
}

impl<'a> Lowering<'a> {
    fn node(&mut self, tree: &'a IdedExpr) -> Result<Node, Fault> {
        Ok(match &tree.expr {
            Cel::Literal(value) => Node::Const(constant(value)?),
            Cel::Ident(name) => self.name(name)?,
            Cel::Select(select) if select.test => Node::Has(self.node(&select.operand)?.into(), select.field.clone()),
            Cel::Select(select) => {
                Node::Index([self.node(&select.operand)?, Node::Const(select.field.as_str().into())].into())
            }
            Cel::List(list) => fold(Node::List(self.nodes(&list.elements)?)),
            Cel::Map(map) => {
                let entries = map.entries.iter().filter_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => Some([&entry.key, &entry.value]),
                    EntryExpr::StructField(_) => None,
                });
                fold(Node::Map(self.nodes(entries.flatten())?))
            }
            Cel::Call(call) => self.call(call)?,
            Cel::Comprehension(comprehension) => self.comprehension(comprehension)?,
            Cel::Struct(_) | Cel::Unspecified => return Err(Fault::new("messages are not supported; write a map")),
        })
    }

    fn nodes(&mut self, trees: impl IntoIterator<Item = &'a IdedExpr>) -> Result<Vec<Node>, Fault> {
        trees.into_iter().map(|tree| self.node(tree)).collect()
    }

    fn name(&self, name: &str) -> Result<Node, Fault> {
        if let Some(index) = self.variables.iter().rev().position(|variable| *variable == name) {
            return Ok(Node::Var(index));
        }
        let message = match name {
            "args" => return Ok(Node::Input(Input::Args)),
            "request" => return Ok(Node::Input(Input::Request)),
            "facts" => return Ok(Node::Input(Input::Facts)),
            "state" if self.scope.state => return Ok(Node::Input(Input::State)),
            "state" => "`state` can't be read here: it exists only in the simulated world".into(),
            _ if self.scope.args.is_some_and(|params| params.kind(name).is_some()) => {
                format!("unknown name `{name}`: did you mean `args.{name}`?")
            }
            _ => {
                let inputs = ["args", "request", "facts"].into_iter().chain(self.scope.state.then_some("state"));
                let known = inputs.chain(self.variables.iter().copied());
                format!("unknown name `{name}`{}", suggest(name, known))
            }
        };
        Err(Fault::new(message).near(name))
    }

    fn call(&mut self, call: &'a CallExpr) -> Result<Node, Fault> {
        let name = call.func_name.as_str();
        let comparison = match name {
            op::EQUALS => Some(Comparison::Eq),
            op::NOT_EQUALS => Some(Comparison::Ne),
            op::LESS => Some(Comparison::Lt),
            op::LESS_EQUALS => Some(Comparison::Le),
            op::GREATER => Some(Comparison::Gt),
            op::GREATER_EQUALS => Some(Comparison::Ge),
            _ => None,
        };
        let function = Function::named(name);
        // Before the operands, so that `x.exits(y, y > 1)` isn't blamed on `y`.
        if function.is_none() && name != "matches" && name.starts_with(char::is_alphabetic) {
            const MACROS: [&str; 7] = ["has", "all", "exists", "exists_one", "map", "filter", "matches"];
            let message = match name {
                "has" => "`has` takes one field, as in `has(args.name)`".into(),
                _ if MACROS.contains(&name) => format!("`{name}` is written `list.{name}(x, …)`"),
                _ => format!("unknown function `{name}`{}", suggest(name, Function::names().chain(MACROS))),
            };
            return Err(Fault::new(message).near(name));
        }
        let operands = self.nodes(call.target.as_deref().into_iter().chain(&call.args))?;
        Ok(match (name, comparison, function) {
            (_, Some(comparison), _) => Node::Compare(comparison, exactly(name, operands)?),
            (_, _, Some(function)) if function.takes(operands.len()) => fold(Node::Call(function, operands)),
            (op::LOGICAL_AND, ..) => Node::And(operands),
            (op::LOGICAL_OR, ..) => Node::Or(operands),
            (op::CONDITIONAL, ..) => Node::If(exactly(name, operands)?),
            (op::INDEX, ..) => Node::Index(exactly(name, operands)?),
            (op::IN, ..) => Node::In(exactly(name, operands)?),
            (op::LOGICAL_NOT, ..) => {
                let [operand] = *exactly(name, operands)?;
                Node::Not(operand.into())
            }
            ("matches", ..) => {
                let [text, pattern] = *exactly(name, operands)?;
                let fault = |message: String| Fault::new(message).near(name);
                let source = pattern.as_str().ok_or_else(|| fault("`matches` needs a constant pattern".into()))?;
                let invalid = |problem| fault(format!("the pattern {} can't be used: {problem}", quoted(source)));
                Node::Matches(text.into(), Pattern::cel(source).map_err(invalid)?)
            }
            _ => return Err(wrong_count(name)),
        })
    }

    /// Recovers the macro from the fold that the parser expanded it to.
    fn comprehension(&mut self, fold: &'a ComprehensionExpr) -> Result<Node, Fault> {
        let operands = |tree: &'a IdedExpr| match &tree.expr {
            Cel::Call(call) => (call.func_name.as_str(), call.args.as_slice()),
            Cel::List(list) => ("", list.elements.as_slice()),
            _ => ("", [].as_slice()),
        };
        let appended = |step| operands(step).1.get(1).and_then(|list| operands(list).1.first());
        let (kind, bodies) = match (operands(&fold.loop_step), &fold.accu_init.expr) {
            ((op::LOGICAL_AND, [_, test]), _) => (Loop::All, [Some(test), None]),
            ((op::LOGICAL_OR, [_, test]), _) => (Loop::Exists, [Some(test), None]),
            ((op::CONDITIONAL, [test, ..]), Cel::Literal(_)) => (Loop::ExistsOne, [Some(test), None]),
            ((op::CONDITIONAL, [test, step, _]), _) => (Loop::Map, [Some(test), appended(step)]),
            _ => (Loop::Map, [None, appended(&fold.loop_step)]),
        };
        let mut nodes = vec![self.node(&fold.iter_range)?];
        self.variables.push(&fold.iter_var);
        nodes.extend(self.nodes(bodies.into_iter().flatten())?);
        self.variables.pop();
        Ok(Node::Loop(kind, nodes))
    }
}

fn exactly<const N: usize>(name: &str, operands: Vec<Node>) -> Result<Box<[Node; N]>, Fault> {
    operands.try_into().map_err(|_| wrong_count(name))
}

fn wrong_count(name: &str) -> Fault {
    Fault::new(format!("`{name}` is given the wrong number of arguments")).near(name)
}

fn constant(value: &LiteralValue) -> Result<Value, Fault> {
    Ok(match value {
        LiteralValue::Null => Value::Null,
        LiteralValue::Boolean(b) => (**b).into(),
        LiteralValue::Int(n) => (**n).into(),
        LiteralValue::UInt(n) => (**n).into(),
        LiteralValue::Double(x) => Num::float(**x).ok_or_else(|| Fault::new("a number is too large"))?.into(),
        LiteralValue::String(text) => text.inner().into(),
        LiteralValue::Bytes(_) => return Err(Fault::new("bytes are not supported; write a string")),
    })
}

/// Evaluates a node whose operands are constants. One that fails is left for the checker to refuse.
fn fold(node: Node) -> Node {
    // Calls can multiply a short source into megabytes, which the tree shouldn't keep.
    let small = |value: &Value| !matches!(node, Node::Call(..)) || Val::from(value).weight() <= MAX_FOLDED_WEIGHT;
    eval::constant(&node).and_then(Result::ok).filter(small).map_or(node, Node::Const)
}
