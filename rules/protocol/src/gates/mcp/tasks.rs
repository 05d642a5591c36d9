//! A task is part of the call that made it, so whatever permits that tool permits following its task.

use parley_protocol_core::json::Value;

use crate::gates::Tools;
use crate::store::{Keep, Write, encode, key};
use crate::{Fault, Guard, Io, wallet};

/// How long the tool behind a task is remembered, in seconds.
const TASK_SECONDS: i64 = 30 * 86_400;

impl Guard {
    /// Notes the task that an allowed call of `tool` has made. A later gate may be asked for it.
    pub async fn note_task(&self, io: &Io, service: &str, task: &str, tool: &str) -> Result<(), Fault> {
        let keep = Keep::Until(io.now() + TASK_SECONDS);
        io.apply([Write::put(self.task_key(service, task)?, encode(&tool)?, keep)]).await.map(drop)
    }

    /// Whether `request` is about a task that has been noted, and its tool is still permitted.
    pub async fn follows_task(&self, io: &Io, tools: &Tools, service: &str, request: &Value) -> Result<bool, Fault> {
        let method = request.get("method").and_then(Value::as_str).unwrap_or_default();
        let task = request.get("params").and_then(|params| params.get("taskId")?.as_str());
        let ("tasks/get" | "tasks/result" | "tasks/update", Some(task)) = (method, task) else { return Ok(false) };
        let Some(tool) = io.load::<String>(&self.task_key(service, task)?).await? else { return Ok(false) };
        let goes_on = method == "tasks/update";
        wallet::afresh(|| async {
            let caller = self.credentials(io, service).await?;
            self.ledger().allow_follow_up(io, &caller, tools.outline(service, &tool), goes_on).await
        })
        .await
    }

    fn task_key(&self, service: &str, task: &str) -> Result<String, Fault> {
        Ok(key(&["task", &self.agent()?.public_key().to_string(), service, task]))
    }
}
