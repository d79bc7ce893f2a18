//! Writes text that is held to a grammar.

use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::TokEnv;
use llguidance::{Matcher, ParserFactory};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::Value;

use super::engine::Engine;
use super::schema;
use super::vocabulary::Vocabulary;
use crate::{ModelError, Usage};

/// Tokens less likely than this share of the likeliest are never picked: a small model's long tail is noise.
const LEAST_SHARE: f32 = 0.05;
/// The most tokens read ahead on a guess.
const MAX_GUESS: usize = 5;

/// Text has gone into a loop if this many tokens repeat a run of at most a third as many.
const LOOP: usize = 15;

/// A loaded model.
pub struct Loaded {
    engine: Engine,
    vocabulary: Arc<Vocabulary>,
    grammars: ParserFactory,
}

impl Loaded {
    pub fn new(engine: Engine, vocabulary: Vocabulary) -> Result<Self, ModelError> {
        let vocabulary = Arc::new(vocabulary);
        let mut grammars = ParserFactory::new_simple(&(vocabulary.clone() as TokEnv))
            .map_err(|error| ModelError::Setup(format!("the model's tokenizer can't be used: {error}")))?;
        grammars.quiet();
        Ok(Self { engine, vocabulary, grammars })
    }
}

/// A ChatML conversation as roles and texts. The last turn is left open, for the model to continue.
pub type Chat = Vec<(&'static str, String)>;

/// The state of one reply, which may take a second try.
pub struct Writer<'a> {
    model: &'a mut Loaded,
    rng: ChaCha8Rng,
    temperature: f32,
    max_tokens: u64,
    pub usage: Usage,
    /// The token limit or the context's end cut the text off.
    pub truncated: bool,
}

impl<'a> Writer<'a> {
    pub fn new(model: &'a mut Loaded, seed: u64, temperature: f32, max_tokens: u64) -> Self {
        let rng = ChaCha8Rng::seed_from_u64(seed);
        Self { model, rng, temperature, max_tokens, usage: Usage::default(), truncated: false }
    }

    /// A grammar rule for JSON that matches `schema`, or why there is none.
    pub fn json_rule(&self, schema: &Value) -> Result<String, String> {
        let mut reason = String::new();
        for version in schema::versions(schema) {
            let rule = format!("%json {version}");
            match self.model.grammars.create_parser(TopLevelGrammar::from_lark(format!("start: {rule}"))) {
                Ok(_) => return Ok(rule),
                Err(error) => reason = first_line(&error),
            }
        }
        Err(reason)
    }

    /// Continues `chat` with text that matches a Lark grammar.
    pub fn write(&mut self, chat: &Chat, grammar: String) -> Result<String, ModelError> {
        let mut tokens = self.encode(chat)?;
        let start = tokens.len();
        let mut matcher = Matcher::new(self.model.grammars.create_parser(TopLevelGrammar::from_lark(grammar)));
        loop {
            let mut allowed = matcher.compute_mask_or_eos().map_err(gave_up)?.to_list();
            if let Some(again) = next_in_loop(&tokens[start..]).filter(|_| allowed.len() > 1) {
                allowed.retain(|&token| token != again);
            }
            if allowed == [self.model.vocabulary.end] {
                break;
            }
            if self.usage.output_tokens >= self.max_tokens || tokens.len() >= self.model.engine.context() {
                self.truncated = true;
                break;
            }
            let token = match allowed[..] {
                // The network reads forced tokens later, in one batch, when there is next a choice.
                [forced] => forced,
                _ => {
                    self.read_ahead(&tokens);
                    let logits = self.model.engine.logits(&tokens, &allowed);
                    allowed[self.pick(&logits)]
                }
            };
            if token == self.model.vocabulary.end {
                break;
            }
            matcher.consume_token(token).map_err(gave_up)?;
            tokens.push(token);
            self.usage.output_tokens += 1;
        }
        Ok(self.model.vocabulary.decode(&tokens[start..]))
    }

    /// Much of a reply is copied from the prompt, and a few tokens in one pass cost little more than one. So this
    /// guesses the next ones and has them read too. A wrong guess wastes time but never changes the reply.
    fn read_ahead(&mut self, tokens: &[u32]) {
        let engine = &mut self.model.engine;
        if !engine.knows(tokens) {
            let guessed = [tokens, guess(tokens)].concat();
            engine.read(&guessed[..guessed.len().min(engine.context())]);
        }
    }

    fn encode(&mut self, chat: &Chat) -> Result<Vec<u32>, ModelError> {
        let vocabulary = &self.model.vocabulary;
        let mut tokens = Vec::new();
        for (role, text) in chat {
            if !tokens.is_empty() {
                tokens.push(vocabulary.end);
                tokens.extend(vocabulary.encode("\n"));
            }
            tokens.push(vocabulary.start);
            tokens.extend(vocabulary.encode(&format!("{role}\n{text}")));
        }
        let (length, context) = (tokens.len(), self.model.engine.context());
        if length >= context {
            return Err(ModelError::Rejected(format!(
                "the prompt has {length} tokens, but the embedded model's context holds {context}: shorten the prompts \
                 or the tools' results, or use a hosted model"
            )));
        }
        self.usage.input_tokens = length as u64;
        Ok(tokens)
    }

    /// Samples an index.
    fn pick(&mut self, logits: &[f32]) -> usize {
        let most = logits.iter().copied().fold(f32::MIN, f32::max);
        // Adding Gumbel noise and taking the largest samples the softmax, and needs no special case at zero.
        let mut noise = || -(-self.rng.random::<f32>().max(f32::MIN_POSITIVE).ln()).ln() * self.temperature;
        let likely = logits.iter().enumerate().filter(|(_, logit)| **logit >= most + LEAST_SHARE.ln());
        likely.map(|(i, logit)| (i, logit + noise())).max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(i, _)| i)
    }
}

/// The token that would continue a loop, such as endless zeros or line breaks, which the model never leaves by itself.
fn next_in_loop(written: &[u32]) -> Option<u32> {
    let tail = written.last_chunk::<LOOP>()?;
    (1..=LOOP / 3).find(|&period| tail[period..] == tail[..LOOP - period]).map(|period| tail[LOOP - period])
}

/// What followed the earlier passage that best matches the end of `tokens`: the longer the match, the more of it.
fn guess(tokens: &[u32]) -> &[u32] {
    let matching = |end: usize| {
        tokens[..end].iter().rev().zip(tokens.iter().rev()).take(MAX_GUESS).take_while(|(a, b)| a == b).count()
    };
    let best = (1..tokens.len()).max_by_key(|end| matching(*end));
    best.map_or(&[], |end| &tokens[end..tokens.len().min(end + matching(end))])
}

fn gave_up(error: impl ToString) -> ModelError {
    ModelError::Rejected(format!("the embedded model's reply couldn't be held to its schema: {}", first_line(&error)))
}

fn first_line(error: &impl ToString) -> String {
    error.to_string().lines().next().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::next_in_loop;

    #[test]
    fn only_a_long_repeat_is_a_loop() {
        assert_eq!(next_in_loop(&[[7].as_slice(), &[0; 15]].concat()), Some(0));
        assert_eq!(next_in_loop(&[1, 2].repeat(8)), Some(1));
        assert_eq!(next_in_loop(&[[7].as_slice(), &[0; 14]].concat()), None);
        assert_eq!(next_in_loop(&[1, 2, 3, 4, 5, 6].repeat(4)), None);
    }
}
