import { createInterface } from "node:readline";
import { ask } from "../agent/consumer/ask.ts";
import { blocksOf } from "../agent/consumer/reply.ts";
import { createApp } from "../app.ts";
import { permits } from "../kernel/access.ts";
import { hasCode } from "../kernel/errors.ts";
import type { InputOf, OutputOf } from "../kernel/operation.ts";
import { show } from "../kernel/presentation.ts";
import { loadSettings } from "../kernel/settings.ts";
import { shellWord } from "../kernel/text.ts";
import { attended, present } from "./execute.ts";
import { reportFailure } from "./failure.ts";
import { printJson } from "./output/json.ts";
import { isInteractive, print } from "./output/screen.ts";
import type { ProgramCall } from "./programs.ts";

const WELCOME = "Ask about the store's features, sources and datasets. /new starts afresh, and /quit or Ctrl-D leaves.";
const APPROVAL = "/approve";

/** One question a line, all in one thread. At a terminal a failed question does not end the talk, nor its exit code. */
export async function chat({ sources, flags, json }: ProgramCall): Promise<void> {
  const settings = loadSettings(sources);
  const app = await createApp(settings);
  await app.check().catch((error: unknown) => app.close().then(() => Promise.reject(error)));

  const isTerminal = process.stdin.isTTY && isInteractive(process.stdout);
  const lines = createInterface({ input: process.stdin, ...(isTerminal && { output: process.stdout }) });
  let thread = flags.get("thread")?.at(-1);
  let proposal: string | undefined;
  const mayBuild = permits(settings.access, "write");
  let isAnswering = false;
  // Readline takes Ctrl-C for itself. It drops the nearest thing: the answer, the line, the proposal, the talk.
  lines.on("SIGINT", () => {
    if (isAnswering) process.kill(process.pid, "SIGINT");
    else if (lines.line !== "") for (const name of ["e", "u"]) lines.write(null, { ctrl: true, name });
    else if (proposal !== undefined) lines.write("\n");
    else lines.close();
  });

  async function answer(input: InputOf<typeof ask>): Promise<void> {
    const reply = await attended(
      settings,
      (options) => app.invoke(ask.name, { ...input, thread }, options) as Promise<OutputOf<typeof ask>>,
    );
    thread = reply.thread;
    proposal = reply.proposal?.id;
    if (json) return printJson(reply);
    await present([...blocksOf(reply.answer), ...show.warnings(reply.warnings)]);
    return print("\n");
  }

  const prompt = (): void => {
    lines.setPrompt(proposal !== undefined && mayBuild ? "Build it? [y/N, or go on] > " : "> ");
    if (isTerminal) lines.prompt();
  };

  if (isTerminal) await print(`${WELCOME}\n\n`);
  prompt();
  try {
    for await (const line of lines) {
      const said = line.trim();
      if (/^\/?(quit|exit)$/i.test(said)) break;
      // Piped lines were written before the proposal was seen, so a mere "yes" among them approves nothing.
      const approves = proposal !== undefined && (said === APPROVAL || (isTerminal && /^y(es)?$/i.test(said)));
      isAnswering = true;
      try {
        if (said === "/new") [thread, proposal] = [undefined, undefined];
        else if (approves) await answer({ approve: proposal });
        else if (said === "" || (proposal !== undefined && /^no?$/i.test(said))) proposal = undefined;
        else if (said.startsWith("/")) process.stderr.write(`${WELCOME} ${APPROVAL} builds a proposed dataset.\n`);
        else await answer({ question: said });
      } catch (error) {
        if (isTerminal && !json && hasCode(error, "CANCELLED")) await print("Stopped.\n\n");
        else await reportFailure(error, { json });
        if (!isTerminal) break;
        process.exitCode = 0;
      }
      isAnswering = false;
      prompt();
    }
    if (isTerminal && thread !== undefined) await print(`\nTo go on later, add --thread ${shellWord(thread)}\n`);
  } finally {
    lines.close();
    await app.close();
  }
}
