import { setTimeout as sleep } from "node:timers/promises";
import type { Engine } from "../../core/engines/engine.ts";
import { unlessCancelled } from "../../kernel/abort.ts";
import { AlmanacError, throwIfCancelled } from "../../kernel/errors.ts";
import { redact, spellingsOf } from "../../kernel/redact.ts";
import { millisecondsOf } from "../../kernel/settings.ts";
import type { Settings } from "../../kernel/settings-table.ts";
import {
  type Bench,
  type Check,
  type CheckOptions,
  type Examined,
  type Finding,
  failureOf,
  type Openers,
  type Probe,
  skipped,
} from "./check.ts";
import { node, settings } from "./checks/machine.ts";
import { mcp, outsideServersOf } from "./checks/mcp.ts";
import { model, modelOutput } from "./checks/model.ts";
import { rights } from "./checks/rights.ts";
import { embedding, vectors } from "./checks/search.ts";
import { selfTest } from "./checks/self-test.ts";
import { signIn } from "./checks/sign-in.ts";
import { queryLog, store } from "./checks/store.ts";
import { tls } from "./checks/tls.ts";
import { type CheckName, type CheckResult, checkNames, DEFAULT_TIMEOUT } from "./result.ts";

const CHECKS: Readonly<Record<CheckName, Check>> = {
  node,
  settings,
  tls,
  "sign-in": signIn,
  store,
  rights,
  "query-log": queryLog,
  model,
  "model-output": modelOutput,
  vectors,
  embedding,
  mcp,
  "self-test": selfTest,
};
/** The self-test is a dozen operations, and may wait for a service to embed. */
const SELF_TEST_FACTOR = 10;
const MOST_LOCK_WAIT_MS = 5000;
const CLOSE_MS = 2000;

/** A probe under way. */
interface Started {
  readonly names: readonly string[];
  readonly results: Promise<CheckResult[]>;
}

/** Starts every probe at once; each waits only for those that it names. */
export async function runChecks(open: Openers, examined: Examined, options: CheckOptions): Promise<CheckResult[]> {
  const { only = checkNames, timeout = DEFAULT_TIMEOUT } = options;
  const limit = millisecondsOf(timeout);
  const hurried = impatient(examined.settings, limit);
  let opened: Promise<Engine> | undefined;
  const bench = { ...examined, settings: hurried, options, open, engine: () => (opened ??= open.engine(hurried)) };

  const started: Started[] = [];
  for (const check of checkNames.filter((name) => only.includes(name))) {
    for (const probe of probesOf(CHECKS[check], bench)) {
      const awaited = started.filter(({ names }) => probe.after?.some((name) => names.includes(name)));
      const findings = obstacleTo(probe, awaited, options).then((obstacle) =>
        obstacle
          ? [skipped(obstacle)]
          : attempt(probe, bench, check === "self-test" ? limit * SELF_TEST_FACTOR : limit),
      );
      const results = findings.then((all) => all.map((finding) => ({ check, subject: probe.subject, ...finding })));
      started.push({ names: [check, `${check} ${probe.subject}`], results });
    }
  }
  const results = (await Promise.all(started.map((each) => each.results))).flat();
  const closed = opened?.then((engine) => engine.close()).catch(() => undefined);
  await Promise.race([closed, sleep(CLOSE_MS, undefined, { ref: false })]);
  throwIfCancelled(options.signal);
  const strike = strikerOf(examined.settings);
  return results.map((result) => withoutSecrets(result, strike));
}

/** Nothing is retried, and a lock is reported as a lock before the time limit would call it silence. */
function impatient(given: Settings, limit: number): Settings {
  const lockWait = Math.min(millisecondsOf(given.lockTimeout), limit / 2, MOST_LOCK_WAIT_MS);
  return { ...given, modelAttempts: 1, lockTimeout: `${Math.floor(lockWait / 1000)} seconds` };
}

function probesOf({ uses, plan }: Check, { settings: given, faults = [], options }: Omit<Bench, "signal">): Probe[] {
  // A fault that names no setting is of a whole file, which could have set anything.
  const spoilt = faults.some(({ message, details: { setting } }) =>
    typeof setting === "string" ? uses?.test(setting) : uses && !message.startsWith("Unknown "),
  );
  try {
    const planned = spoilt ? "Its settings cannot be read." : plan(given, options);
    return typeof planned === "string" ? [{ run: () => skipped(planned) }] : [planned].flat();
  } catch (error) {
    return [{ run: () => failureOf(error) }];
  }
}

const BLOCKED = /^The (\S+) check failed\.$/;

async function obstacleTo(
  probe: Probe,
  awaited: readonly Started[],
  { offline }: CheckOptions,
): Promise<string | undefined> {
  if (offline && probe.remote) return "It needs the network.";
  const earlier = (await Promise.all(awaited.map(({ results }) => results))).flat();
  const failure = earlier.find(({ status }) => status === "failed");
  if (failure) return `The ${failure.check} check failed.`;
  return earlier.find(({ message }) => BLOCKED.test(message))?.message;
}

async function attempt(probe: Probe, bench: Omit<Bench, "signal">, limit: number): Promise<Finding[]> {
  const patience = new AbortController();
  const silence = `There was no answer in ${limit / 1000} s. Check that the server is up and that no firewall or proxy holds the request, or raise --timeout.`;
  const timer = setTimeout(() => patience.abort(new AlmanacError("TIMEOUT", silence)), Math.min(limit, 2 ** 31 - 1));
  const signal = AbortSignal.any([patience.signal, ...(bench.options.signal ? [bench.options.signal] : [])]);
  try {
    throwIfCancelled(signal);
    const work = Promise.resolve(probe.run({ ...bench, signal }));
    return [await (probe.cleansUp ? work : unlessCancelled(work, signal))].flat();
  } catch (error) {
    return [failureOf(error)];
  } finally {
    clearTimeout(timer);
  }
}

/** Beside the settings' secrets, those that other clients take from the environment. */
function strikerOf(given: Settings): (text: string) => string {
  const others = [...outsideServersOf(given).flatMap(({ secrets }) => secrets), process.env.PGPASSWORD || []].flat();
  const spellings = others.flatMap(spellingsOf);
  return (text) => spellings.reduce((rest, spelling) => rest.replaceAll(spelling, "***"), redact(text, given));
}

function withoutSecrets(
  { check, subject, status, code, message, fix }: CheckResult,
  strike: (text: string) => string,
): CheckResult {
  return {
    check,
    ...(subject !== undefined && { subject }),
    status,
    ...(code !== undefined && { code }),
    message: strike(message),
    ...(fix !== undefined && { fix: strike(fix) }),
  };
}
