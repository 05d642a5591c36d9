//! From the name of a tool in a client to the MCP server that has it.

use std::path::Path;

use parley_protocol_core::json::Value;

use crate::clients::{Client, Dialect, Launch, Servers};

pub(super) struct Server {
    pub(super) name: String,
    /// The tool's own name.
    pub(super) tool: String,
    /// Empty, unless it is certainly the server of that name in the user's own configuration.
    pub(super) launch: Launch,
}

impl Server {
    pub(super) fn of(client: Client, dialect: &Dialect, input: &Value, tool: &str, project: &Path) -> Option<Self> {
        let (start, joint) = dialect.mcp?;
        let name_and_tool = tool.strip_prefix(start).filter(|rest| rest.contains(joint))?;
        // Clients replace the characters that a model's API would refuse.
        let plain = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let tool_at = |server: &str| {
            let (name, rest) = name_and_tool.split_at_checked(server.len())?;
            rest.strip_prefix(joint).filter(|_| plain(name) == plain(server))
        };
        let told = dialect.server.and_then(|[object, key]| input.get(object)?.get(key)?.as_str());
        let fitting = |file: &Path| {
            let mut servers = Servers::read(file, Some(client)).map(|servers| servers.launches()).unwrap_or_default();
            servers.retain(|(name, _)| told.map_or(tool_at(name).is_some(), |told| told == name));
            servers
        };

        let own_file = client.file()?;
        let mut found = fitting(&own_file);
        let files = project.ancestors().flat_map(|folder| dialect.project_servers.iter().map(|file| folder.join(file)));
        let in_project = files.filter(|file| *file != own_file).flat_map(|file| fitting(&file));
        found.extend(in_project.map(|(name, _)| (name, Launch::default())));
        found.extend(told.filter(|_| found.is_empty()).map(|name| (name.into(), Launch::default())));

        let (name, launch) = found.pop()?;
        let tool = tool_at(&name)?;
        let source = input.get("mcp_server").and_then(|server| server.get("source")?.as_str());
        // A server that we cannot see may have a longer name that starts in the same way.
        let is_certain = found.is_empty()
            && source.is_none_or(|source| source == "user")
            && (told.is_some() || !tool.contains(joint));
        let is_one_name = found.iter().all(|(other, _)| *other == name);
        is_one_name.then(|| Self {
            tool: tool.into(),
            launch: if is_certain { launch } else { Launch::default() },
            name,
        })
    }
}
