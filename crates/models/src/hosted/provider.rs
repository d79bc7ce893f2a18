//! From a provider's name to an address, a key and a wire format.

use std::net::IpAddr;

use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint};
use genai::{Headers, ModelIden, ServiceTarget};
use reqwest::Url;

use super::secrets::Secrets;
use crate::ModelError;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wire {
    /// OpenAI's `/chat/completions`, which most servers copy.
    Chat,
    /// OpenAI's `/responses`.
    Responses,
    Anthropic,
    Gemini,
    Other,
}

pub(super) struct Provider {
    /// As `--model` spells it.
    pub label: String,
    pub model: ModelIden,
    pub wire: Wire,
    pub takes_seed: bool,
    /// The variable that holds the key, or should.
    pub key_variable: Option<&'static str>,
    pub secrets: Secrets,
    /// `None` is genai's address for the provider.
    url: Option<Url>,
    pub auth: AuthData,
}

impl Provider {
    pub fn new(
        provider: &str,
        name: &str,
        base_url: Option<&str>,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, ModelError> {
        use AdapterKind::*;
        let named = named(provider)?;
        let compatible_url = compatible_url(named);
        let kind = match named {
            OpenAI if base_url.is_none() && matches!(AdapterKind::from_model(name), Ok(OpenAIResp)) => OpenAIResp,
            _ if compatible_url.is_some() => OpenAI,
            _ => named,
        };
        let wire = wire(kind, name);
        let url = base_url.or(compatible_url).map(|text| parse_url(text, named, wire)).transpose()?;

        let variables = key_variables(named);
        let found = variables.iter().find_map(|name| {
            variable(name).map(|key| (*name, key.trim().to_owned())).filter(|(_, key)| !key.is_empty())
        });
        let key_variable = found.as_ref().map(|(name, _)| *name).or(variables.first().copied());
        let key = found.map(|(_, key)| key);
        let optional = matches!(named, Ollama | Omlx) || (named == OpenAI && base_url.is_some());
        let problem = match &key {
            None if !optional => Some("is not set"),
            Some(key) if !key.chars().all(|c| c.is_ascii_graphic()) => Some("holds a character that no key has"),
            _ => None,
        };
        if let Some((variable, problem)) = key_variable.zip(problem) {
            return Err(ModelError::Setup(format!("{variable} {problem}; set it to your API key for {provider}")));
        }

        // genai takes what comes before the first `::` for a provider, and OpenAI's fine-tuned names hold one.
        let escaped = if name.contains("::") { format!("{}::{name}", kind.as_lower_str()) } else { name.to_owned() };
        Ok(Self {
            label: format!("{provider}:{name}"),
            model: ModelIden::new(kind, escaped),
            wire,
            takes_seed: matches!(named, Gemini | Ollama | Mistral | Groq)
                || (named == OpenAI && wire == Wire::Chat && base_url.is_none()),
            key_variable,
            secrets: Secrets::new(key.as_deref(), url.as_ref()),
            auth: auth(kind, key, url.as_ref()),
            url,
        })
    }

    pub fn is_plain_loopback(&self) -> bool {
        let host = self.url.as_ref().filter(|url| url.scheme() == "http").and_then(Url::host_str);
        host.is_some_and(|host| {
            host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        })
    }

    pub async fn target(&self, client: &genai::Client) -> Result<ServiceTarget, ModelError> {
        let endpoint = match &self.url {
            Some(url) => Endpoint::from_owned(url.as_str()),
            None => {
                let usual = client.resolve_service_target(self.model.clone()).await;
                usual.map_err(|error| ModelError::Setup(format!("{}: {error}", self.label)))?.endpoint
            }
        };
        Ok(ServiceTarget { endpoint, auth: self.auth.clone(), model: self.model.clone() })
    }
}

fn named(provider: &str) -> Result<AdapterKind, ModelError> {
    let known = || AdapterKind::all().iter().copied();
    let matches =
        |kind: &AdapterKind| kind.as_lower_str() == provider || kind.as_lower_str().replace('_', "") == provider;
    known().find(matches).ok_or_else(|| {
        let typed = provider.to_lowercase();
        let nearest = match typed.as_str() {
            "claude" => "anthropic",
            "google" => "gemini",
            _ => (known().map(|kind| kind.as_lower_str()).chain(["local"]))
                .min_by_key(|name| strsim::damerau_levenshtein(name, &typed))
                .unwrap_or_default(),
        };
        ModelError::Setup(format!(
            "unknown provider `{provider}`; the nearest name is `{nearest}`. \
             For any other OpenAI-compatible server, use `openai:<name>` with --base-url"
        ))
    })
}

/// These go through their OpenAI-compatible API: genai's own adapters drop Ollama's reply schema and Cohere's tools.
fn compatible_url(named: AdapterKind) -> Option<&'static str> {
    match named {
        AdapterKind::Ollama => Some("http://localhost:11434/v1"),
        AdapterKind::OllamaCloud => Some("https://ollama.com/v1"),
        AdapterKind::Cohere => Some("https://api.cohere.ai/compatibility/v1"),
        _ => None,
    }
}

fn wire(kind: AdapterKind, name: &str) -> Wire {
    use AdapterKind::*;
    match kind {
        OpenAIResp => Wire::Responses,
        Anthropic | MiniMax => Wire::Anthropic,
        Vertex if name.starts_with("claude") => Wire::Anthropic,
        Gemini | Vertex => Wire::Gemini,
        GeminiIx | BedrockApi | OpenCodeGo => Wire::Other,
        _ => Wire::Chat,
    }
}

/// genai's variable for the provider, and the one that the provider's own tools read where that differs.
fn key_variables(named: AdapterKind) -> Vec<&'static str> {
    let other = match named {
        AdapterKind::Gemini | AdapterKind::GeminiIx => Some("GOOGLE_API_KEY"),
        AdapterKind::OpenRouter => Some("OPENROUTER_API_KEY"),
        AdapterKind::BedrockApi => Some("AWS_BEARER_TOKEN_BEDROCK"),
        _ => None,
    };
    named.default_key_env_name().into_iter().chain(other).collect()
}

/// The URL with the trailing slash that genai needs. No message repeats it, since it may hold a password.
fn parse_url(text: &str, named: AdapterKind, wire: Wire) -> Result<Url, ModelError> {
    let Some(mut url) = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
        let message = "--base-url is not an http or https URL; write it like http://localhost:8000/v1";
        return Err(ModelError::Setup(message.into()));
    };
    if url.query().is_some() && !matches!(wire, Wire::Chat | Wire::Responses) {
        return Err(ModelError::Setup("--base-url can't have a `?` part for this provider; remove it".into()));
    }
    let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions");
    let version = match named {
        AdapterKind::Ollama | AdapterKind::OllamaCloud | AdapterKind::Anthropic if !path.ends_with("/v1") => "v1/",
        AdapterKind::Gemini if path.is_empty() => "v1beta/",
        _ => "",
    };
    url.set_path(&format!("{path}/{version}"));
    url.set_fragment(None);
    Ok(url)
}

fn auth(kind: AdapterKind, key: Option<String>, url: Option<&Url>) -> AuthData {
    let signs_in = |url: &Url| !url.username().is_empty() || url.password().is_some();
    match url {
        // Only an override makes genai leave out its Authorization header, which a login in the URL needs for itself.
        Some(url) if kind == AdapterKind::OpenAI && (key.is_none() || signs_in(url)) => {
            let mut url = url.clone();
            url.set_path(&format!("{}chat/completions", url.path()));
            AuthData::RequestOverride { url: url.into(), headers: Headers::default() }
        }
        _ => key.map_or(AuthData::None, AuthData::Key),
    }
}
