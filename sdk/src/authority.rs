//! Asking an authority about an agent.

use parley_protocol_core::PublicKey;
use parley_protocol_host::Store;
use parley_protocol_host::{Connections, Driver};
pub use parley_protocol_machines::link::{Finding, Question, Topic, Verified};
use parley_protocol_machines::{Fault, link::Link};

/// Asks the authority at `url` a question, and checks that the answer is fresh, is to this question, and is signed by
/// `key`. Without a key, the server at the URL is taken at its word.
///
/// ```no_run
/// use parley_protocol::authority::{Question, Topic, verify};
///
/// # async fn check(agent: parley_protocol::PublicKey) -> Result<(), parley_protocol::Fault> {
/// let mut question = Question::new(Topic::Identity);
/// question.agent = Some(agent);
/// let verified = verify("https://authority.example", None, &question).await?;
/// println!("{}", verified.finding.answer);
/// # Ok(()) }
/// ```
pub async fn verify(url: &str, key: Option<PublicKey>, question: &Question) -> Result<Verified, Fault> {
    let ask = |io| async move { Link::discover(&io, url, key).await?.verify(&io, question).await };
    Driver::new(&Store::memory()).connections(&Connections::new()).run(ask).await
}
