import { type OutsideServer, readOutsideServers } from "../../../agent/planner/outside-config.ts";
import { AlmanacError, toAlmanacError } from "../../../kernel/errors.ts";
import type { Settings } from "../../../kernel/settings-table.ts";
import { plural } from "../../../kernel/text.ts";
import { type Bench, type Check, type Finding, failed, ok } from "../check.ts";

/** None for a bad file, which this check reports. */
export function outsideServersOf({ outsideServers: file }: Settings): OutsideServer[] {
  try {
    return file === undefined ? [] : readOutsideServers(file);
  } catch {
    return [];
  }
}

export const mcp: Check = {
  uses: /^outsideServers$/,
  plan({ outsideServers: file }, { call = [] }) {
    const servers = file === undefined ? [] : readOutsideServers(file);
    const allowed = servers.flatMap(({ name, tools }) => tools.map((tool) => `${name}.${tool}`));
    const stray = call.find((name) => !allowed.includes(name));
    if (stray !== undefined) {
      const message = `outsideServers allows no tool "${stray}". Name one of its tools as server.tool.`;
      throw new AlmanacError("INVALID_INPUT", message);
    }
    if (servers.length === 0) return "No outside server is set.";
    const secrets = servers.flatMap((server) => server.secrets);
    return servers.map((server) => ({
      subject: server.name,
      remote: true,
      after: [`tls mcp ${server.name}`],
      run: (bench) => listAndCall({ ...server, secrets }, bench),
    }));
  },
};

async function listAndCall(server: OutsideServer, bench: Bench): Promise<Finding> {
  const { openServer } = await import("../../../agent/planner/outside-tools.ts");
  const { tools, warnings, close } = await openServer(server, bench);
  try {
    if (warnings[0] !== undefined) {
      const message = warnings[0].replace(/ Check its URL and credentials\.$/, "");
      return failed(message, `Check its url, credentials and tools in ${bench.settings.outsideServers}.`);
    }
    const named = tools.filter(({ ownName }) => bench.options.call?.includes(`${server.name}.${ownName}`));
    const chosen = named.length > 0 ? named : tools.filter(({ harmless }) => harmless).slice(0, 1);
    const listed = `It lists the ${plural(tools.length, "allowed tool")}`;
    if (chosen.length === 0)
      return ok(`${listed}. None is read-only and needs no input, so none was called. Name one with --call.`);
    for (const tool of chosen) {
      try {
        await tool.call({});
      } catch (error) {
        const { message } = toAlmanacError(error);
        return failed(
          `${listed}, but calling ${tool.ownName} fails. ${message}`,
          "See the server's log, and the rights of its credentials.",
        );
      }
    }
    return ok(`${listed}, and ${chosen.map(({ ownName }) => ownName).join(", ")} answers.`);
  } finally {
    await close();
  }
}
