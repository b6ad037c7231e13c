import { execFile } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { promisify } from "node:util";
import { readEnvFile } from "../../../kernel/settings.ts";
import { splitPassword } from "../../../kernel/store-url.ts";
import { plural, shellWord, spellList } from "../../../kernel/text.ts";
import { type Check, type Finding, failed, failureOf, ok, warning } from "../check.ts";

const [MAJOR, MINOR] = [20, 19];
const READABLE_BY_OTHERS = 0o044;

export const node: Check = {
  plan: () => ({
    run() {
      const version = process.versions.node;
      const [major = 0, minor = 0] = version.split(".").map(Number);
      return major > MAJOR || (major === MAJOR && minor >= MINOR)
        ? ok(`Node ${version}.`)
        : failed(`Node ${version} is older than ${MAJOR}.${MINOR}.`, "Install Node 22 or 24.");
    },
  }),
};

export const settings: Check = {
  plan: () => ({
    async run({ faults = [], files = [], unused = [], signal }) {
      const envFiles = files.filter((file) => !file.endsWith(".json"));
      const exposures = await Promise.all(envFiles.filter(holdsSecret).map((file) => exposuresOf(file, signal)));
      const findings = [...faults.map((fault) => failureOf(fault)), ...exposures.flat()];
      const read = files.length > 0 ? `, as read from ${spellList(files)}` : "";
      const idle =
        unused.length > 0 ? ` For ${plural(unused.length, "value")} with no effect, see: almanac config show` : "";
      return findings.length > 0 ? findings : ok(`All are valid${read}.${idle}`);
    },
  }),
};

/** By name, since the file may hold other programs' secrets too. */
function holdsSecret(file: string): boolean {
  return Object.entries(variablesIn(file)).some(
    ([name, value]) =>
      value &&
      (/KEY$|TOKEN$|PASSWORD|SECRET|LOGDATA|_PAT$|JWT$|^ALMANAC_MCP_/.test(name) || splitPassword(value).password),
  );
}

/** None for a file that cannot be read, which is among the faults. */
function variablesIn(file: string): ReturnType<typeof readEnvFile> {
  try {
    return readEnvFile(file);
  } catch {
    return {};
  }
}

async function exposuresOf(file: string, signal: AbortSignal): Promise<Finding[]> {
  const findings: Finding[] = [];
  if (process.platform !== "win32" && existsSync(file) && statSync(file).mode & READABLE_BY_OTHERS) {
    findings.push(warning(`${file} holds secrets, and other users can read it.`, `chmod 600 ${shellWord(file)}`));
  }
  if (await isTracked(file, signal)) {
    const fix = `git rm --cached ${shellWord(file)}, add it to .gitignore, and replace every secret that was committed.`;
    findings.push(warning(`${file} holds secrets, and git tracks it.`, fix));
  }
  return findings;
}

/** False without git. A repository's own `fsmonitor` command is not run. */
function isTracked(file: string, signal: AbortSignal): Promise<boolean> {
  const args = ["-c", "core.fsmonitor=false", "ls-files", "--error-unmatch", "--", basename(file)];
  return promisify(execFile)("git", args, { cwd: dirname(file), signal }).then(
    () => true,
    () => false,
  );
}
