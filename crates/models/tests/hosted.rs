//! Hosted models through the public API. Tests that need a key are beside the module.
#![cfg(feature = "hosted")]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use turncoat_models::{ModelError, Options, Request, open};

fn at(url: &str) -> Options {
    Options { base_url: Some(url.into()), ..Options::default() }
}

async fn setup_error(spec: &str, options: &Options) -> String {
    match open(&spec.parse().unwrap(), options).await {
        Err(ModelError::Setup(message)) => message,
        _ => panic!("{spec} gave no set-up error"),
    }
}

#[tokio::test]
async fn an_unknown_provider_is_refused_with_the_nearest_name() {
    let cases =
        [("antropic:m", "`anthropic`"), ("OpenAI:m", "`openai`"), ("google:m", "`gemini`"), ("llama3:8b", "`ollama`")];
    for (spec, nearest) in cases {
        let message = setup_error(spec, &Options::default()).await;
        assert!(message.contains(nearest), "{message}");
    }
}

#[tokio::test]
async fn a_bad_url_is_refused_without_repeating_it() {
    for url in ["localhost:8000", "ftp://ada:secret@localhost", "http://ada:secret@", ""] {
        let message = setup_error("ollama:m", &at(url)).await;
        assert!(message.contains("--base-url") && !message.contains("secret"), "{message}");
    }
}

#[tokio::test]
async fn a_refused_connection_is_transient_and_names_the_url() {
    // Bound but not listening: connections are refused, and nobody else can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let model = open(&"ollama:m".parse().unwrap(), &at(&format!("http://ada:secret@{address}"))).await.unwrap();
    let Err(ModelError::Transient { message, .. }) = model.complete(&Request::default()).await else { panic!() };
    assert!(message.contains(&format!("http://{address}/v1/")) && !message.contains("secret"), "{message}");
}
