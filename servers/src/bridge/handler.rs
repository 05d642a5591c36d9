//! The MCP server.

use std::sync::Arc;
use std::time::Duration;

use parley_protocol::json;
use parley_protocol::{Error, Fault};
use parley_protocol_host::stop_signal;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt as _};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::call::Call;
use super::directory::Directory;
use super::hold::Hold;
use super::menu::Menu;
use super::pages::Pages;
use super::transport::Stdio;
use super::{Config, progress, tools};

/// How long the last reads may take to be logged, and the last replies to be written.
const DRAIN: Duration = Duration::from_secs(5);

/// An MCP server for one agent.
#[derive(Clone)]
pub struct Bridge {
    pub(super) directory: Arc<Directory>,
    pub(super) menu: Arc<Menu>,
    pub(super) pages: Arc<Pages>,
    pub(super) has_agent: bool,
    wait: Option<u32>,
    calls: TaskTracker,
    logging: TaskTracker,
    input_ended: CancellationToken,
}

impl Bridge {
    /// It sends nothing yet.
    pub fn new(config: Config) -> Result<Self, Error> {
        Ok(Self {
            has_agent: config.key.is_some(),
            wait: config.wait,
            directory: Directory::new(config)?.into(),
            menu: Arc::default(),
            pages: Arc::default(),
            calls: TaskTracker::new(),
            logging: TaskTracker::new(),
            input_ended: CancellationToken::new(),
        })
    }

    /// Serves until the input ends or a signal comes, and then finishes the calls that are running.
    pub async fn serve_stdio(self) -> Result<(), Error> {
        let (transport, writing) = Stdio::open(self.input_ended.clone()).map_err(Error::new)?;
        let serving = async {
            match self.clone().serve(transport).await {
                Ok(running) => running.waiting().await.map(drop).map_err(Error::new),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(Error::new(error)),
            }
        };
        let Self { menu, directory, .. } = self.clone();
        let watching = tokio::spawn(async move { menu.watch(&directory).await });
        let ended = tokio::select! {
            ended = serving => ended,
            () = stop_signal() => Ok(()),
        };
        watching.abort();
        self.input_ended.cancel();
        self.calls.close();
        self.calls.wait().await;
        self.logging.close();
        let _ = timeout(DRAIN, async { tokio::join!(self.logging.wait(), writing) }).await;
        ended
    }

    fn log_reads(&self) {
        let directory = self.directory.clone();
        self.logging.spawn(async move {
            let client = &directory.client;
            directory.driver().run(|io| async move { client.log_reads(&io).await }).await;
        });
    }
}

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("parley", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.menu.changes();
        tokio::spawn(async move {
            while changes.changed().await.is_ok() && context.peer.notify_tool_list_changed().await.is_ok() {}
        });
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.menu.changes();
        let telling = async {
            while changes.changed().await.is_ok() {
                // A client that has not asked for these is sent none.
                let _ = context.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! {
            () = telling => {}
            () = context.cancelled() => {}
            () = self.input_ended.cancelled() => {}
        }
        Ok(())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.menu.list(&self.directory).await;
        let tools = tools.map_err(|fault| ErrorData::internal_error(fault.to_string(), None))?;
        // Revision 2026-07-28 requires both. The list names this user's services, which can change at any time.
        Ok(ListToolsResult::with_all_items(tools).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let name = &*request.name;
        let arguments = json::to_value(&request.arguments.unwrap_or_default()).map_err(Fault::from);
        let arguments =
            arguments.and_then(|arguments| super::digits::require_unrounded(&arguments).map(|()| arguments));
        let arguments = arguments.map(|arguments| arguments.as_object().cloned().unwrap_or_default());
        let call = if tools::is_own(name) {
            arguments.and_then(|arguments| Call::own(name, &arguments))
        } else {
            let unknown = || ErrorData::invalid_params(format!("there is no tool {name:.64}"), None);
            let typed = self.menu.find(&self.directory, name).await.ok_or_else(unknown)?;
            arguments.map(|arguments| Call::typed(&typed, &arguments))
        };
        let hold = Hold::new(self.wait, [context.ct.clone(), self.input_ended.clone()]);
        let (tell, passing) = progress::relay(context);
        let this = self.clone();
        // On a task of its own, a commit outlives a client that cancels it, and so is not left in doubt.
        let answering = self.calls.spawn(async move {
            let answer = this.clone().answer(call, &hold, tell).await;
            this.log_reads();
            answer
        });
        let (answer, ()) = tokio::join!(answering, passing);
        Ok(answer.map_err(|error| ErrorData::internal_error(error.to_string(), None))?.into())
    }
}
