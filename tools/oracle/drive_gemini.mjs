// Starts Gemini CLI's own loader on a scenario's files, and puts each call to its tool registry and policy engine.
// No model is contacted, and no tool is run.
import { readFileSync } from 'node:fs';
import { registerHooks } from 'node:module';

const PACKAGE = '/opt/program/@google/gemini-cli';
const scenario = JSON.parse(readFileSync(0, 'utf8'));
const writeOutput = process.stdout.write.bind(process.stdout);
console.debug = console.log = console.warn = console.error = () => {};

// The main chunk defines the loader, but does not export it.
const [mainChunk] = readFileSync(`${PACKAGE}/bundle/gemini.js`, 'utf8').match(/gemini-\w+\.js/);
registerHooks({
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context);
    const exports = 'export { loadCliConfig, loadSettings };';
    return url.endsWith(mainChunk) ? { ...loaded, source: `${loaded.source}\n${exports}` } : loaded;
  },
});
const { loadCliConfig, loadSettings } = await import(`${PACKAGE}/bundle/${mainChunk}`);

async function decideCalls() {
  const [mode, headless] = scenario.mode?.split('/') ?? [];
  const settings = loadSettings();
  const flags = headless ? { prompt: 'Go.' } : { promptInteractive: 'Go.' };
  const config = await loadCliConfig(settings.merged, 'oracle', flags, { loadedSettings: settings });
  await config.initialize();
  await config.mcpInitializationPromise;
  const engine = config.getPolicyEngine();
  if (mode) engine.setApprovalMode(mode);
  for (const call of scenario.calls) {
    // No MCP server answers here, so an MCP tool counts as registered unless it is excluded by name.
    const isMcp = call.tool.startsWith('mcp_');
    if (isMcp ? config.getExcludeTools().has(call.tool) : !config.getToolRegistry().getTool(call.tool)) {
      Object.assign(call, { decision: 'deny', why: 'not in the tool registry' });
      continue;
    }
    const { decision, rule } = await engine.check({ name: call.tool, args: call.input });
    // The scheduler fails a call that needs a prompt in a headless session.
    const outcome = decision === 'ask_user' ? (headless ? 'deny' : 'ask') : decision;
    Object.assign(call, { decision: outcome, why: `${rule?.source} ${rule?.priority}` });
  }
}

await decideCalls().catch((error) => {
  for (const call of scenario.calls) Object.assign(call, { decision: 'none', why: String(error).slice(0, 160) });
});
writeOutput(JSON.stringify({ calls: scenario.calls }), () => process.exit(0));
