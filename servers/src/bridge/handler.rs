//! The MCP server.

use std::sync::Arc;

use parley_protocol::client::ClientBuilder;
use parley_protocol::json::{Object, Value};
use parley_protocol::{Error, ErrorCode, Event, Fault, Fix, Reply, SecretKey, Store, lens};
use parley_protocol_host::stop_signal;
use parley_protocol_machines::Address;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt as _};
use tokio_util::task::TaskTracker;

use crate::bridge::call::Call;
use crate::bridge::directory::{Directory, ids};
use crate::bridge::{progress, tools};

const NO_AGENT: &str = "ask the person to run `parley init`, then restart the service and this MCP client";

/// An MCP server for one agent.
#[derive(Clone)]
pub struct Bridge {
    directory: Arc<Directory>,
    calls: TaskTracker,
    has_agent: bool,
}

impl Bridge {
    /// A bridge to `services`, or if there is none, to those that are saved in `store`. It sends nothing yet.
    ///
    /// With a `key` it judges and counts in a ledger of its own, so one total holds across the services. Without one it
    /// can only read and plan.
    pub async fn new(
        client: ClientBuilder,
        key: Option<SecretKey>,
        store: Store,
        services: Vec<Address>,
    ) -> Result<Self, Error> {
        let has_agent = key.is_some();
        let client = key.into_iter().fold(client.store(store.clone()), |client, key| client.key(key).guarded());
        let directory = Directory { client: client.name("parley-mcp").build("").await?, store, addresses: services };
        Ok(Self { directory: directory.into(), calls: TaskTracker::new(), has_agent })
    }

    /// Serves until the input ends or a signal comes, and then finishes the calls that are running.
    pub async fn serve_stdio(self) -> Result<(), Error> {
        let calls = self.calls.clone();
        let serving = async {
            match self.serve(rmcp::transport::stdio()).await {
                Ok(running) => running.waiting().await.map(drop).map_err(Error::new),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(Error::new(error)),
            }
        };
        let ended = tokio::select! {
            ended = serving => ended,
            () = stop_signal() => Ok(()),
        };
        calls.close();
        calls.wait().await;
        ended
    }

    async fn answer(
        self,
        service: Option<String>,
        call: Call,
        tell: impl FnMut(Event) + Send,
    ) -> Result<CallToolResult, Fault> {
        if service.is_none() && call.is_hello() {
            return Ok(CallToolResult::success(vec![ContentBlock::text(self.services().await?)]));
        }
        let reply = call.send(&self.directory.resolve(service.as_deref()).await?, tell).await?;
        // A client hides our stderr, so the model is the only one who can tell the person.
        match reply.fault().filter(|fault| !self.has_agent && fault.code == ErrorCode::Unauthorized) {
            Some(fault) => Err(fault.fix(Fix::new(NO_AGENT))),
            None => Ok(result(reply)),
        }
    }

    async fn services(&self) -> Result<String, Fault> {
        let troubles = self.directory.greet().await;
        let pins = self.directory.offered().await?;
        let rows = pins.iter().map(|pin| Object::new().with("id", &*pin.id).with("name", format!("{:.100}", pin.name)));
        let mut listing =
            Object::new().with("services", if pins.is_empty() { ids(&pins).into() } else { rows.collect::<Value>() });
        if !troubles.is_empty() {
            listing.insert("problems", troubles);
        }
        Ok(lens::display(&listing.into())?)
    }
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("parley", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.directory.greet().await.iter().for_each(parley_protocol_host::warn);
        let pins = self.directory.offered().await.unwrap_or_default();
        let tools = ListToolsResult::with_all_items(tools::list(&lens::printable(&ids(&pins))));
        // Revision 2026-07-28 requires both. The list names this user's services, which can change at any time.
        Ok(tools.with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(read) = Call::read(&request.name, request.arguments.unwrap_or_default()) else {
            return Err(ErrorData::invalid_params(format!("there is no tool {:.64}", request.name), None));
        };
        let answer = match read {
            Ok((service, call)) => {
                let (tell, passing) = progress::relay(context);
                // On a task of its own, a commit outlives a client that cancels it, and so is not left in doubt.
                let (answer, ()) = tokio::join!(self.calls.spawn(self.clone().answer(service, call, tell)), passing);
                answer.map_err(|error| ErrorData::internal_error(error.to_string(), None))?
            }
            Err(fault) => Err(fault),
        };
        Ok(answer.unwrap_or_else(|fault| result(fault.into())).into())
    }
}

fn result(reply: Reply) -> CallToolResult {
    let result = if reply.kind() == "ERROR" { CallToolResult::error } else { CallToolResult::success };
    result(vec![ContentBlock::text(reply.lens)])
}
