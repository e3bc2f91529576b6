// Lists and calls the tools through the official TypeScript SDK, and prints what came back as JSON.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { readFileSync } from "node:fs";

const { server, version, handshake, calls } = JSON.parse(readFileSync(0, "utf8"));
const client = new Client(
  { name: "nwd-mcp-tests", version: "1" },
  handshake ? { supportedProtocolVersions: [version] } : { versionNegotiation: { mode: { pin: version } } },
);
await client.connect(
  server.url
    ? new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } })
    : new StdioClientTransport(server),
);
const { tools } = await client.listTools();
const results = [];
for (const [name, args] of calls) {
  results.push(await client.callTool({ name, arguments: args }));
}
console.log(JSON.stringify({ version: client.getNegotiatedProtocolVersion(), tools, results }));
await client.close();
