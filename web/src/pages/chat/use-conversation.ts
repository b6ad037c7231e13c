import { useQueryClient } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { call, stream } from "../../api/client.ts";
import { type Read, useRead } from "../../api/hooks.ts";
import type { Input, Output } from "../../api/types.ts";
import { useParam, useSetParams } from "../../ui/use-param.ts";

export type Thread = Output<"thread.show">;
export type Turn = Thread["turns"][number];
export type Said = Pick<Input<"ask">, "question" | "approve" | "decline">;

/** A turn that the thread does not hold: it is under way, was stopped or has failed. */
export interface Attempt {
  readonly thread: string;
  readonly said: Said;
  readonly steps: readonly string[];
  readonly draft: string;
  readonly ended?: Error | "stopped";
}

export interface Conversation {
  /** Empty until the first answer. */
  readonly thread: string;
  readonly saved: Read<Thread>;
  readonly attempt: Attempt | undefined;
  readonly pending: boolean;
  /** The answer that came last while the page was open. */
  readonly arrived: string | undefined;
  readonly send: (said: Said) => void;
  readonly stop: () => void;
  readonly startAnew: () => void;
}

/** The thread in the URL. Leaving it stops the question under way. */
export function useConversation(): Conversation {
  const cache = useQueryClient();
  const [thread] = useParam("thread");
  const setParams = useSetParams();
  const saved = useRead("thread.show", thread === "" ? undefined : { thread }, { costly: true });
  const [latest, setAttempt] = useState<Attempt>();
  const [arrived, setArrived] = useState<string>();
  const asking = useRef<AbortController>(null);
  const leave = (): void => {
    asking.current?.abort();
    setAttempt(undefined);
  };
  useEffect(() => leave, [thread]);
  const attempt = latest?.thread === thread ? latest : undefined;
  const pending = attempt !== undefined && attempt.ended === undefined;

  const change = (how: (now: Attempt) => Partial<Attempt>): void => setAttempt((now) => now && { ...now, ...how(now) });

  async function take(said: Said, signal: AbortSignal): Promise<void> {
    const reply = await stream(
      "ask",
      { ...said, thread: thread || undefined },
      {
        signal,
        onProgress: ({ message }) =>
          change(({ steps }) => ({ steps: steps.at(-1) === message ? steps : [...steps, message] })),
        onText: ({ text, replace }) => change(({ draft }) => ({ draft: replace ? text : draft + text })),
      },
    );
    const input = { thread: reply.thread };
    // Should this fail, the page's own read says so. Asking again would repeat the turn.
    const whole = await call("thread.show", input).catch(() => undefined);
    if (whole) {
      // Only the reply tells of attached stores that could not be reached.
      const turns = whole.turns.map((turn) => (turn === whole.turns.at(-1) ? { ...turn, ...reply } : turn));
      cache.setQueryData(["thread.show", input], { ...whole, turns });
    } else void cache.invalidateQueries({ queryKey: ["thread.show", input] });
    if (signal.aborted) return;
    setArrived(reply.answer);
    if (reply.thread === thread) setAttempt(undefined);
    else setParams(input);
  }

  return {
    thread,
    saved,
    attempt,
    pending,
    arrived,
    send(said) {
      if (pending) return;
      const { signal } = (asking.current = new AbortController());
      setArrived(undefined);
      setAttempt({ thread, said, steps: [], draft: "" });
      void take(said, signal)
        .catch((error: unknown) => !signal.aborted && change(() => ({ ended: error as Error, draft: "" })))
        .then(() => cache.invalidateQueries(said.question === undefined ? {} : { queryKey: ["thread.list"] }));
    },
    stop() {
      asking.current?.abort();
      change(() => ({ ended: "stopped", draft: "" }));
    },
    startAnew() {
      leave();
      setParams({ thread: undefined, q: undefined }, { push: thread !== "" });
    },
  };
}
