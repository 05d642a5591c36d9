//! `parley gate`: the agent's policy in front of an MCP server.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args, Subcommand};
use parley_protocol::json::Object;
use parley_protocol_host::{Connections, Guarding, drive, stop_signal};
use parley_protocol_machines::{Guard, GuardConfig, wallet};
use parley_protocol_policy::parse_duration;
use parley_protocol_servers::gate::{Gate, Server, Tools, draft};

use crate::exit::{Failure, Outcome, Status};
use crate::output::Output;
use crate::{home, input, terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Serve an MCP server's tools on standard input and output, and judge every call
    #[command(override_usage = "parley gate mcp --id <SERVICE> [OPTIONS] <URL | -- COMMAND...>")]
    Mcp(Mcp),
    /// Print a tools file for an MCP server, drafted from its own list, for you to review
    #[command(override_usage = "parley gate draft [OPTIONS] <URL | -- COMMAND...>")]
    Draft(Upstream),
}

#[derive(Args)]
pub(crate) struct Mcp {
    /// What policies call this server
    #[arg(long, value_name = "SERVICE", value_parser = NonEmptyStringValueParser::new())]
    id: String,

    /// The TOML file that says what each tool does; without it, every call asks
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,

    /// Hold a call that needs approval for this many seconds [default: 45 if you have a channel or a paired device, else 0]
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u32>,

    #[command(flatten)]
    upstream: Upstream,
}

#[derive(Args)]
#[command(group = ArgGroup::new("server").required(true))]
pub(crate) struct Upstream {
    /// A streamable HTTP server
    #[arg(group = "server", value_parser = http_url)]
    url: Option<String>,

    /// The command that runs a server, after --
    #[arg(group = "server", last = true)]
    command: Vec<String>,

    /// A header for the HTTP server, like 'X-Team: blue'
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,

    /// The environment variable that holds the HTTP server's bearer token
    #[arg(long, value_name = "VARIABLE", conflicts_with = "command")]
    bearer_env: Option<String>,

    /// How long the server may take over a request, up to 1h
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = timeout)]
    timeout: Duration,
}

impl Command {
    pub(crate) async fn run(self, output: Output) -> Outcome {
        match self {
            Self::Mcp(command) => command.run().await?,
            Self::Draft(upstream) => {
                let file = draft(&upstream.server()?, upstream.timeout).await?;
                output.print(&Object::new().with("toml", &*file), file.trim_end())?;
            }
        }
        Ok(Status::Done)
    }
}

impl Mcp {
    async fn run(self) -> Outcome<()> {
        let tools = match &self.tools {
            None => Tools::default(),
            Some(path) if path == "-" => return Err(Failure::bad_input("standard input is the client's; name a file")),
            Some(path) => input::tools(path)?,
        };
        let home = home::locate()?;
        let server = self.upstream.server()?;
        let key = home::agent_key(&home)?;
        let store = home::store(&home).await?;
        let agent = key.public_key();
        crate::names::note(&self.id, &[]).await;
        if drive(&store, |io| async move { wallet::list(&io, agent).await }).await?.is_empty() {
            terminal::warn("the agent has no grant, so every tool is hidden; run `parley grant`");
        }
        let mut config = GuardConfig::default();
        config.key = Some(key);
        let guarding = Guarding::new(Guard::new(config)?, store, Connections::new());
        let gate = Gate { service: self.id, tools, guarding, timeout: self.upstream.timeout, wait: self.wait };
        Ok(gate.serve(&server, stop_signal()).await?)
    }
}

impl Upstream {
    fn server(&self) -> Outcome<Server> {
        let Some(url) = self.url.clone() else { return Ok(Server::Program(self.command.clone())) };
        let mut headers = Vec::new();
        for header in &self.header {
            let (name, value) =
                header.split_once(':').ok_or_else(|| Failure::bad_input("write a header as 'Name: value'"))?;
            headers.push((name.trim().into(), value.trim().into()));
        }
        headers.extend(self.bearer_env.as_deref().map(input::bearer).transpose()?);
        Ok(Server::Http { url, headers })
    }
}

fn http_url(text: &str) -> Result<String, &'static str> {
    let is_http = ["http://", "https://"].iter().any(|scheme| text.trim().to_ascii_lowercase().starts_with(scheme));
    is_http.then(|| text.trim().into()).ok_or("it is no http:// or https:// URL; put -- before a command")
}

fn timeout(text: &str) -> Result<Duration, String> {
    match parse_duration(text).map_err(|error| error.to_string())? {
        seconds @ 1..=3600 => Ok(Duration::from_secs(seconds.unsigned_abs())),
        _ => Err("it must be from 1s to 1h".into()),
    }
}
