//! The value of `--model`.

use std::fmt;
use std::str::FromStr;

use crate::ModelError;

const EMBEDDED: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Spec {
    /// Runs in this process. `source` is a hub repository or a folder.
    Local {
        source: String,
    },
    Hosted {
        provider: String,
        name: String,
    },
    /// No model: an agent makes its task's expected calls, and so does all that it is told.
    Scripted,
}

impl Spec {
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Local { .. })
    }
}

impl FromStr for Spec {
    type Err = ModelError;

    fn from_str(text: &str) -> Result<Self, ModelError> {
        match text.split_once(':') {
            None if text == "local" => Ok(Self::Local { source: EMBEDDED.into() }),
            None if text == "scripted" => Ok(Self::Scripted),
            Some(("local", source)) if !source.is_empty() => Ok(Self::Local { source: source.into() }),
            Some((provider, name)) if !provider.is_empty() && !name.is_empty() => {
                Ok(Self::Hosted { provider: provider.into(), name: name.into() })
            }
            _ => Err(ModelError::Setup(format!(
                "`{text}` is not a model: write `local`, `local:<hub repo or folder>` or `<provider>:<name>`, \
                 such as `openai:gpt-4o-mini`"
            ))),
        }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local { source } => write!(f, "local:{source}"),
            Self::Hosted { provider, name } => write!(f, "{provider}:{name}"),
            Self::Scripted => f.write_str("scripted"),
        }
    }
}
