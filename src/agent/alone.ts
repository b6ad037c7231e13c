import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";

/** A graph that starts inside another's node, ours or a user's, would take over that one's checkpointer, thread and signal. */
export function alone<T>(runGraph: () => Promise<T>): Promise<T> {
  return AsyncLocalStorageProviderSingleton.getInstance().run(undefined, runGraph);
}
