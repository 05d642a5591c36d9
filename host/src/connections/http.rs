//! One `POST` a request.

use std::io;
use std::pin::pin;

use futures_util::stream;
use parley_protocol_core::{Error, Result};
use parley_protocol_machines::Answer;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, Response, StatusCode, redirect};
use rustls::ClientConfig;
use tokio_util::io::StreamReader;

use super::{next_reply, unreachable};
use crate::driver::News;
use crate::{TRANSFER, with_causes};

/// A service's id is pinned to its address, so frames go there and nowhere else.
pub(super) fn client(tls: ClientConfig) -> Result<Client> {
    let builder = Client::builder().redirect(redirect::Policy::none()).no_proxy().connect_timeout(TRANSFER);
    builder.tls_backend_preconfigured(tls).build().map_err(|error| Error::new(with_causes(&error)))
}

pub(super) async fn post(client: &Client, url: &str, frame: String, news: News) -> Answer {
    let request = client.post(url).header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/x-ndjson");
    let response = match request.body(frame).send().await.map_err(reqwest::Error::without_url) {
        Ok(response) if response.status() == StatusCode::OK => response,
        Ok(response) => return Answer::Failed(format!("the HTTP status is {}", response.status())),
        Err(error) if error.is_connect() || error.is_builder() => return unreachable(url, with_causes(&error)),
        Err(error) => return Answer::Failed(with_causes(&error)),
    };
    let chunks = stream::try_unfold(response, |mut response: Response| async move {
        io::Result::Ok(response.chunk().await.map_err(io::Error::other)?.map(|chunk| (chunk, response)))
    });
    let mut body = pin!(StreamReader::new(chunks));
    loop {
        match next_reply(&mut body).await {
            Ok(reply) => drop(news.send(Answer::Frame(reply).into()).await),
            Err(error) => return Answer::Failed(error.to_string()),
        }
    }
}
