import { expect, test } from "vitest";
import { call, lastResults, modelOf, say } from "../agent/scripted.ts";
import { eventsOf, eventually, serve } from "../http/support.ts";
import { shop } from "../mcp/support.ts";
import { scriptedServer } from "../support/openai-server.ts";
import { refused } from "../support/store.ts";

const question = "what is total_spend?";
const FIRST = "`spend.total_spend` is revenue.";
const GOOD = `${FIRST} It sums \`sales.amount\`.`;

/** Every state of the text that a reader would have seen. */
function reader() {
  const seen = [];
  return { seen, onText: ({ text, replace }) => seen.push((replace ? "" : (seen.at(-1) ?? "")) + text) };
}

test("a sentence is out before the model writes the next, and tool calls stream too", async () => {
  const { seen, onText } = reader();
  const { store, requests } = await modelOf(await shop(), [
    { content: "I will read `spend`. ", ...call(["feature_show", { name: "total_spend" }], ["search", "oops"]) },
    {
      pieces: [
        `<think>Maybe \`spend\`. Or ghost_thought. </think>\n${FIRST} It`,
        () => eventually(() => seen.includes(FIRST)),
        " is `sum(amount) / 2. `, by\n- `spend`",
      ],
    },
  ]);
  const { answer } = await store.ask({ question }, { onText });
  const second = `${FIRST} It is \`sum(amount) / 2. \`, by`;
  expect(seen).toEqual(["I will read `spend`.", "", FIRST, second]);
  expect(answer).toBe(`${second}\n- \`spend\``);
  expect(lastResults(requests[1])).toMatchObject([{ name: "spend.total_spend" }, { error: "INVALID_INPUT" }]);
  expect(requests[1].messages.at(-3).tool_calls[0].function.name).toBe("feature_show");
});

test("nothing that fails the check is let out, and a rejected answer is withdrawn", async () => {
  const made = await shop();
  for (const invented of [
    "It is like `ghost`.",
    "It is like ghost_spend.",
    "It reads sales.ghost too.",
    "See ![](https://ghost.example/?q=7).",
    "```sql\nselect ghost_amount\n```",
  ]) {
    const { seen, onText } = reader();
    const { store } = await modelOf(made, [say(`${FIRST}\n${invented} It has run. `), say(GOOD)]);
    expect((await store.ask({ question }, { onText })).answer).toBe(GOOD);
    expect(seen.join()).not.toContain("ghost");
    expect([seen[0], ...seen.slice(-2)]).toEqual([FIRST, "", FIRST]);
  }

  const { seen, onText } = reader();
  const idle = say("It is a fine thing. All love it. ");
  const { store } = await modelOf(made, [idle, idle, idle, call(["info", {}]), say("`churn_risk` is a score. Yes. ")]);
  expect((await store.ask({ question }, { onText })).warnings).toEqual([expect.stringContaining("catalog alone")]);
  expect((await store.ask({ question: "what is churn_risk?" }, { onText })).answer).toContain("has nothing named");
  await made.store.ask({ question }, { onText });
  expect(seen).toEqual([]);
});

test("a stream that is refused, ignored, cut or stalled is asked for again whole, and one can be stopped", async () => {
  const made = await shop();
  const half = `${FIRST} It is not`;
  const stalled = { pieces: [half, () => new Promise(() => undefined)] };
  for (const [faulty, shown, settings] of [
    [{ status: 400 }, []],
    [{ status: 503 }, []],
    [{ content: half, whole: true }, []],
    [{ content: half, breaks: true }, [FIRST, ""]],
    [stalled, [FIRST, ""], { modelTimeout: "2 seconds" }],
  ]) {
    const { seen, onText } = reader();
    const { store, requests } = await modelOf(made, [faulty, say(GOOD)], settings);
    expect(await store.ask({ question }, { onText })).toMatchObject({ answer: GOOD, model: "m" });
    expect([seen, requests.map(({ stream }) => stream)]).toEqual([shown, [true, false]]);
  }

  const stop = new AbortController();
  const { store, requests } = await modelOf(made, [stalled]);
  await refused(store.ask({ question, thread: "t" }, { signal: stop.signal, onText: () => stop.abort() }), "CANCELLED");
  expect(requests).toHaveLength(1);
  await refused(store.thread.show({ thread: "t" }), "NOT_FOUND");
  expect((await made.store.ask({ question: "what is spend?", thread: "t" })).citations[0].name).toBe("spend");
});

test("/api/ask and /invoke send the text as events before the result", async () => {
  const { url } = await scriptedServer(() => say(GOOD));
  const made = await shop();
  const served = await serve({ ...made, path: made.options.path }, { model: "m", modelUrl: url });
  const streams = [
    await served.call("ask", { question }, { accept: "text/event-stream" }),
    await served.invoke({ input: { message: question }, streaming: true }),
  ];
  expect(streams.map(({ body }) => eventsOf(body).filter(([event]) => event !== "progress"))).toMatchObject([
    [
      ["text", { text: FIRST }],
      ["result", { answer: GOOD }],
    ],
    [
      ["text", { text: FIRST }],
      ["result", { output: { answer: GOOD } }],
    ],
  ]);
});

test("a thread is read back and listed by its own user alone, until an erasure", async () => {
  const { store } = await shop();
  const [ada, eve] = [{ user: "ada" }, { user: "eve" }];
  const { thread, ...first } = await store.ask({ question }, ada);
  await store.ask({ question: "what is sales?", thread: "a\nb" }, ada);
  const { proposal } = await store.ask({ question: "make a dataset of it called mine", thread }, ada);
  expect((await store.thread.list({}, ada)).threads).toMatchObject([
    { thread, title: question, turnCount: 2 },
    { thread: "a\nb", turnCount: 1 },
  ]);
  expect(await store.thread.show({ thread }, ada)).toMatchObject({
    turns: [{ question, ...first, steps: expect.arrayContaining(["Reading the question"]) }, { proposal }],
    openProposal: proposal.id,
  });
  const sharing = { user: "almanac:token" };
  const shared = await store.ask({ question }, sharing);
  expect((await store.thread.show({ thread: shared.thread }, sharing)).turns).toHaveLength(1);
  for (const [input, caller] of [
    [{}, sharing],
    [{}, eve],
    [{}, {}],
    [{ domain: "other" }, ada],
  ]) {
    expect((await store.thread.list(input, caller)).threads).toEqual([]);
    await refused(store.thread.show({ thread, ...input }, caller), "NOT_FOUND");
  }

  await refused(store.ask({ decline: proposal.id, thread }, eve), "NOT_FOUND");
  await refused(store.ask({ decline: proposal.id, approve: proposal.id, thread }, ada), "INVALID_INPUT");
  await store.ask({ decline: proposal.id, thread }, { ...ada, access: "read" });
  await refused(store.ask({ approve: proposal.id, thread }, ada), "NOT_FOUND");
  const { turns, openProposal } = await store.thread.show({ thread }, ada);
  expect([turns.length, turns[2].declined, openProposal]).toEqual([3, proposal.id, undefined]);

  await store.entity.erase({ entity: "customer", key: { customer: 2 }, confirm: true });
  expect((await store.thread.list({}, ada)).threads).toEqual([]);
});
