// Calls every tool of `lead mcp` through the official SDK's client, and prints what it saw as JSON.
// Usage: node sdk_client.mjs NODE_MODULES LEAD
import { createRequire } from "node:module";

const [modules, lead] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "squadbus-test", version: "0" });
await client.connect(new StdioClientTransport({ command: lead, args: ["mcp"], env: process.env }));
const listed = (await client.listTools()).tools.map((tool) => tool.name);
const results = {};

async function call(name, args = {}) {
    const answer = await client.callTool({ name, arguments: args });
    if (answer.isError) throw new Error(`${name}: ${answer.content[0].text}`);
    return (results[name] = JSON.parse(answer.content[0].text));
}

async function until(name, args, isReached) {
    while (!isReached(await call(name, args))) await new Promise((resolve) => setTimeout(resolve, 50));
}

await call("TeamCreate", { name: "sdk" });
await call("Spawn", { name: "ann", plan: true });
await call("ListHosts");
await call("WriteState", { path: "long.md", content: "word ".repeat(3000) });
const { continue: note } = await call("ReadState", { path: "long.md" });
await call("Continue", { id: Number(note.match(/\d+/)) });
await call("WriteState", { path: "notes.md", content: "Kept" });
await call("ReadState", { path: "notes.md" });
await call("RunCommand", { subject: "Greet", command: "echo hello" });
const { id: taskId } = await call("TaskCreate", { subject: "Work" });
const { items: [request] } = await call("ReadInbox", { wait_seconds: 25 });
await call("Approvals");
await call("Decide", { id: request.request_id, approve: true });
await until("ReadLogs", { name: "ann" }, (log) => log.entries?.some((entry) => entry.text?.includes("at work")));
await call("Interrupt", { name: "ann" });
await call("TaskUpdate", { taskId, status: "completed", result: "Enough" });
await call("TaskGet", { taskId });
await call("TaskList");
await call("Status");
await call("Comment", { comments: { "notes.txt:1": "Say more" } });
await call("SendMessage", { to: "ann", message: { type: "shutdown_request" } });
await until("ListPeers", {}, ({ items: [ann] }) => ann.state === "stopped");
await call("TeamDelete");
await call("Result");
await call("RunBlueprint", { blueprint: "writer", confirm: true });
await until("Merge", {}, ({ merge }) => merge !== "running");
await call("Diff");
await client.close();
console.log(JSON.stringify({ listed, results }));
