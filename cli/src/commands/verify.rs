//! `parley verify`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use parley_protocol::{Action, Money, PublicKey, Risk, json};
use parley_protocol_host::{Connections, Driver};
use parley_protocol_machines::link::{Link, Question, Topic, Verified};
use parley_protocol_policy::parse_money;

use super::status::time;
use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::records::Records;
use crate::{home, input, terminal};

#[derive(Clone, Copy, ValueEnum)]
enum About {
    /// Who is behind the agent?
    Identity,
    /// Is it that person's one primary agent?
    Primary,
    /// Does a live chain of grants lead to it?
    Delegation,
    /// May it do this now?
    Action,
    /// Has it been stopped for good?
    Revocation,
}

#[derive(Args)]
pub(crate) struct Verify {
    question: About,

    /// The agent's key, or a grant that it has shown, or - for standard input; by default, this home's agent
    #[arg(value_name = "KEY|TOKEN")]
    agent: Option<String>,

    /// The person that it claims to act for
    #[arg(long, value_name = "KEY")]
    principal: Option<PublicKey>,

    /// The authority to ask, if not this home's
    #[arg(long)]
    url: Option<String>,

    /// The key that must have signed the answer. Without it, the one that --url gives is taken on trust
    #[arg(long)]
    key: Option<PublicKey>,

    /// For an action: the service
    #[arg(long, value_name = "ID", requires = "capability")]
    service: Option<String>,

    /// For an action: the capability
    #[arg(long, requires = "service")]
    capability: Option<String>,

    /// For an action: its cost, like 25USD
    #[arg(long, value_parser = parse_money, requires = "service")]
    cost: Option<Money>,

    /// For an action: its risk [default: low]
    #[arg(long, requires = "service")]
    risk: Option<Risk>,

    /// For an action: it only reads
    #[arg(long, requires = "service", conflicts_with_all = ["cost", "risk"])]
    read: bool,

    /// For an action with more facts: its JSON, as in a request to `parley authorize`
    #[arg(long, value_name = "FILE", conflicts_with = "service")]
    action: Option<PathBuf>,
}

impl Verify {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        let home = home::locate()?;
        let question = &self.question()?;
        let store = home::store_if_used(&home).await?;
        let connections = Connections::new();
        let url = self.url.as_deref();
        let key = self.key;
        let ask = |io| async move {
            if url.is_none() && key.is_none() && Link::current(&io).await?.is_none() {
                return Ok(None);
            }
            Link::choose(&io, url, key).await?.verify(&io, question).await.map(Some)
        };
        let verified = match Driver::new(&store).connections(&connections).run(ask).await? {
            Some(verified) => verified,
            None => {
                let records = Records::open().await?;
                let client = records.local();
                records.run(|io| async move { client.verify(&io, question).await }).await?
            }
        };
        output.print(&verified, describe(&verified))?;
        Ok(match &*verified.finding.answer {
            _ if verified.positive => Status::Done,
            "approval_required" => Status::ApprovalNeeded,
            _ => Status::Failed,
        })
    }

    fn question(&self) -> Outcome<Question> {
        let mut question = Question::new(match self.question {
            About::Identity => Topic::Identity,
            About::Primary => Topic::Primary,
            About::Delegation => Topic::Delegation,
            About::Action => Topic::Action,
            About::Revocation => Topic::Revocation,
        });
        match self.agent.as_deref().map(input::token).transpose()? {
            Some(token) if token.starts_with("pg1.") => question.grant = Some(token),
            Some(key) => question.agent = Some(key.parse()?),
            None => question.agent = Some(home::agent_key(&home::locate()?)?.public_key()),
        }
        question.principal = self.principal;
        question.action = match (&self.action, self.service.as_ref().zip(self.capability.as_ref())) {
            (Some(file), _) => Some(json::from_value(&json::parse(&input::text(file)?)?)?),
            (None, Some((service, capability))) if self.read => Some(Action::ask(service, capability)),
            (None, Some((service, capability))) => {
                let mut action = Action::commit(service, capability, "", self.risk.unwrap_or(Risk::Low));
                action.cost.clone_from(&self.cost);
                Some(action)
            }
            (None, None) if question.about == Topic::Action => {
                return Err(Failure::bad_input("say which action, with --service and --capability, or with --action"));
            }
            (None, None) => None,
        };
        Ok(question)
    }
}

fn describe(Verified { finding, authority, expires, .. }: &Verified) -> String {
    let reason = finding.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let state = finding.state.as_ref().map(|state| format!(" ({state})")).unwrap_or_default();
    let mut lines = vec![format!("{}{reason}", finding.answer), format!("agent: {}{state}", finding.agent)];
    lines.extend(finding.principal.map(|person| format!("principal: {person} (confidence {})", finding.confidence)));
    lines.extend(
        finding.path.iter().flat_map(|path| path.iter().rev().skip(1)).map(|above| format!("delegated by: {above}")),
    );
    lines.push(format!("signed by {authority}, good until {}", time(*expires)));
    terminal::lines(&lines)
}
