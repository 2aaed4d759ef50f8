// node client.mjs sdk|client SERVER...: plans, takes two tasks and verifies, and prints what it saw.
const [name, command, ...args] = process.argv.slice(2);
const paths = { sdk: ["sdk/client/index.js", "sdk/client/stdio.js"], client: ["client", "client/stdio"] }[name];
const [{ Client }, { StdioClientTransport }] = await Promise.all(paths.map((path) => import(`@modelcontextprotocol/${path}`)));

const client = new Client({ name: "test", version: "1" });
const seen = { errors: [], tasks: [] };
client.onerror = (error) => seen.errors.push(String(error)); // such as a line on stdout that is no message
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const call = (name, values = {}) => client.callTool({ name, arguments: values });

seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
seen.ended = seen.started = (await call("start_plan", { idea: "A REST API with user auth and CRUD operations. A timer." })).structuredContent.status;
while (seen.ended === "running") seen.ended = (await call("plan_status", { wait: 45 })).structuredContent.status;
while (seen.tasks.length < 2) {
  const { id } = (await call("next_task")).structuredContent.task;
  await call("set_task_status", { id, status: "done" });
  seen.tasks.push(id);
}
seen.verified = (await call("verify")).content[0].text;
await client.close();
console.log(JSON.stringify(seen));
