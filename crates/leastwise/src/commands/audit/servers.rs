//! The audit's MCP: each server, configured or seen, with its calls.

use jiff::Timestamp;
use leastwise_analysis::mcp::ServerUse;
use leastwise_model::{Masked, text};
use leastwise_report::{Column, Document, Style, Table, line, row};
use serde::Serialize;

use super::evidence::day;
use super::names::Names;

const TOP_SERVERS: usize = 4;

#[derive(Serialize)]
pub struct ServersReport {
    mcp: Vec<ServerRow>,
}

#[derive(Serialize)]
struct ServerRow {
    name: Masked,
    configured: bool,
    status: &'static str,
    calls: u64,
    last_used: Option<Timestamp>,
    sources: Vec<SourceRow>,
    tools: Vec<ToolRow>,
}

#[derive(Serialize)]
struct SourceRow {
    layer: &'static str,
    file: Masked,
    line: u32,
}

#[derive(Serialize)]
struct ToolRow {
    name: Masked,
    calls: u64,
}

impl ServersReport {
    pub fn new(servers: &[ServerUse], names: &Names<'_>) -> Self {
        Self { mcp: servers.iter().zip(1..).map(|(server, number)| ServerRow::new(server, number, names)).collect() }
    }

    pub fn draw(&self, document: &mut Document, is_brief: bool) {
        if self.mcp.is_empty() {
            return;
        }
        let with_status = |(status, words): (&str, &'static str)| {
            let servers: Vec<_> =
                self.mcp.iter().filter(|it| it.status == status).map(|it| it.name.clone().shortened(24)).collect();
            let more = if servers.len() > TOP_SERVERS { ", …" } else { "" };
            (!servers.is_empty()).then(|| {
                text!("{} {} ({}{})", servers.len(), words, Masked::join(servers.iter().take(TOP_SERVERS), ", "), more)
            })
        };
        let statuses = [
            ("used", "used"),
            ("idle", "idle"),
            ("not-configured", "seen but not configured"),
            ("disabled", "disabled"),
            ("unknown", "with no history"),
        ];
        document
            .section(line!["MCP  ", Style::Dim.of(Masked::join(statuses.into_iter().filter_map(with_status), ", "))]);
        if is_brief {
            return;
        }
        let servers = self.mcp.iter().map(|it| {
            let files = Masked::join(it.sources.iter().map(|it| text!("{}:{}", it.file, it.line)), ", ");
            row![Style::Code.of(&it.name), it.status, it.calls, it.last_used.map_or("-".into(), day), files]
        });
        let (text, number) = (Column::text, Column::number);
        document.add(
            Table::new(
                "mcp",
                [text("server"), text("status"), number("calls"), text("last used"), text("configured in")],
            )
            .rows(servers),
        );
        let tools = self.mcp.iter().flat_map(|server| {
            server.tools.iter().map(|it| row![Style::Code.of(&server.name), Style::Code.of(&it.name), it.calls])
        });
        document.add(Table::new("mcp_tools", [text("server"), text("tool"), number("calls")]).rows(tools));
    }
}

impl ServerRow {
    fn new(server: &ServerUse, number: u32, names: &Names<'_>) -> Self {
        let sources = server.sources.iter().map(|(file, line)| SourceRow {
            layer: file.layer.name(),
            file: names.file(&file.path),
            line: *line,
        });
        let mut tools: Vec<_> = server
            .tools
            .iter()
            .map(|(name, calls)| ToolRow { name: names.private(name, "<tool>"), calls: *calls })
            .collect();
        tools.sort_by_key(|tool| std::cmp::Reverse(tool.calls));
        Self {
            name: if names.share { text!("<server {}>", number) } else { Masked::new(&server.name) },
            configured: !server.sources.is_empty(),
            status: server.status(),
            calls: server.calls(),
            last_used: server.last.map(|place| place.time()),
            sources: sources.collect(),
            tools,
        }
    }
}
