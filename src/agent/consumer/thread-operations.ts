import { z } from "zod";
import { domainInput } from "../../core/schemas.ts";
import { TOKEN_USER } from "../../kernel/access.ts";
import { AlmanacError } from "../../kernel/errors.ts";
import { defineOperation } from "../../kernel/operation.ts";
import { pageInput, pageOutput, paginate, showPage } from "../../kernel/paging.ts";
import { show } from "../../kernel/presentation.ts";
import { blocksOf } from "./reply.ts";
import { ownerOf, ThreadRecords, threadIdOf } from "./threads.ts";
import { Transcript } from "./transcript.ts";

const domain = domainInput.domain.describe("The domain that the questions were asked in");

export const threadList = defineOperation({
  name: "thread.list",
  summary: "List your own threads of ask, the latest first",
  effect: "read",
  input: z.strictObject({ domain, ...pageInput }),
  output: z.object({
    threads: z.array(
      Transcript.pick({ title: true, turnCount: true }).extend({ thread: z.string(), usedAt: z.string() }),
    ),
    ...pageOutput,
  }),
  examples: [{}],
  async run(input, { state, settings, user }) {
    // Only a thread's id keeps apart the people who share a token.
    if (user === TOKEN_USER) {
      const why =
        "Chats are not listed for a shared token, since they may be other people's. Keep a chat's link or id.";
      return { threads: [], total: 0, warnings: [why] };
    }
    const owner = ownerOf(input.domain ?? settings.domain, user);
    const own = (await new ThreadRecords(state).ownedBy(owner))
      .toSorted((a, b) => b.usedAt - a.usedAt)
      .flatMap(({ thread, usedAt, transcript }) => {
        if (!transcript) return [];
        const { title, turnCount } = transcript;
        return { thread: thread.slice(owner.length), title, turnCount, usedAt: new Date(usedAt).toISOString() };
      });
    const [threads, page] = paginate(own, input);
    return { threads, ...page };
  },
  present: ({ threads, ...page }) => [
    show.table(threads, ["thread", "title", "turnCount", "usedAt"], "No threads. Start one with: almanac chat"),
    ...showPage(page),
  ],
});

export const threadShow = defineOperation({
  name: "thread.show",
  summary: "Read back the questions and answers of one of your threads",
  effect: "read",
  positional: ["thread"],
  input: z.strictObject({ thread: z.string().min(1).max(200).describe("Its id"), domain }),
  output: z.object({ thread: z.string(), ...Transcript.shape }),
  examples: [{ thread: "mine" }],
  async run({ thread, ...input }, { state, settings, user }) {
    const { transcript } = await new ThreadRecords(state).get(
      threadIdOf(thread, input.domain ?? settings.domain, user),
    );
    if (transcript) return { thread, ...transcript };
    throw new AlmanacError(
      "NOT_FOUND",
      `You have no thread "${thread}" in this domain. It may have been forgotten. thread.list gives those that are kept.`,
    );
  },
  present: ({ turns }) =>
    turns.flatMap(({ question, approved, answer }) => [
      show.text(`> ${question ?? (approved === undefined ? "Declined." : "Approved.")}`),
      ...blocksOf(answer),
    ]),
});
