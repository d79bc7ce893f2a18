//! Between text and tokens. No text ever becomes a special token.

use llguidance::toktrie::{TokRxInfo, TokTrie, TokenizerEnv};
use tokenizers::{DecoderWrapper, Tokenizer};

pub struct Vocabulary {
    tokenizer: Tokenizer,
    trie: TokTrie,
    /// ChatML's `<|im_start|>`.
    pub start: u32,
    /// ChatML's `<|im_end|>`.
    pub end: u32,
}

impl Vocabulary {
    /// Reads a `tokenizer.json`, for a network that knows `size` tokens.
    pub fn parse(json: &str, size: usize) -> Result<Self, String> {
        let mut tokenizer: Tokenizer =
            json.parse().map_err(|error| format!("its tokenizer.json can't be read: {error}"))?;
        if !matches!(tokenizer.get_decoder(), Some(DecoderWrapper::ByteLevel(_))) {
            return Err("its tokenizer isn't byte-level".into());
        }
        let ids = tokenizer.get_vocab(true);
        if ids.values().any(|id| *id as usize >= size) {
            return Err("its tokenizer has more tokens than its config.json says".into());
        }
        let added = tokenizer.get_added_tokens_decoder();
        let is_special = |id: &u32| added.get(id).is_some_and(|token| token.special);
        let marker = |name: &str| {
            ids.get(name)
                .copied()
                .filter(is_special)
                .ok_or(format!("it doesn't use ChatML: {name} isn't a special token"))
        };
        let (start, end) = (marker("<|im_start|>")?, marker("<|im_end|>")?);

        let mut words = vec![Vec::new(); ids.values().max().map_or(0, |id| *id as usize + 1)];
        for (name, id) in &ids {
            words[*id as usize] = match (is_special(id), added.contains_key(id)) {
                (true, _) => [&[TokTrie::SPECIAL_TOKEN_MARKER], name.as_bytes()].concat(),
                (false, true) => name.clone().into_bytes(),
                (false, false) => name.chars().filter_map(byte_of).collect(),
            };
        }
        // Despite its name, this makes the tokenizer spell special tokens out as ordinary text.
        tokenizer.set_encode_special_tokens(true);
        Ok(Self { tokenizer, trie: TokTrie::from(&TokRxInfo::new(words.len() as u32, end), &words), start, end })
    }

    pub fn encode(&self, text: &str) -> Vec<u32> {
        match self.tokenizer.encode_fast(text, false) {
            Ok(encoding) => encoding.get_ids().to_vec(),
            // The pattern that splits words can run out of steps on a very long one.
            Err(_) => self.trie.greedy_tokenize(text.as_bytes()),
        }
    }

    pub fn decode(&self, tokens: &[u32]) -> String {
        String::from_utf8_lossy(&self.trie.decode_ext(tokens, false)).into_owned()
    }
}

/// Byte-level tokenizers write printable bytes as themselves, and the others, in order, from U+0100 on.
fn byte_of(letter: char) -> Option<u8> {
    match (letter as usize).checked_sub(0x100) {
        None => Some(letter as u8),
        Some(n) => (0..=0x20).chain(0x7f..=0xa0).chain([0xad]).nth(n),
    }
}

impl TokenizerEnv for Vocabulary {
    fn tok_trie(&self) -> &TokTrie {
        &self.trie
    }

    fn tokenize_bytes(&self, bytes: &[u8]) -> Vec<u32> {
        self.trie.tokenize_with_greedy_fallback(bytes, |text| self.encode(text))
    }
}
