import {
  keepPreviousData,
  skipToken,
  type UseQueryResult,
  useMutation,
  useQuery,
  useQueryClient,
} from "@tanstack/react-query";
import { useRef, useState } from "react";
import { call, stream } from "./client.ts";
import type { Access, Input, OperationName, Output, Progress } from "./types.ts";

export type Read<Data> = UseQueryResult<Data>;

/** The input of a list operation that leaves nothing for a next page. */
export const EVERYTHING = { limit: 100_000 };

export interface ReadOptions<Data> {
  /** Reads again this many milliseconds after each answer, while the tab is in view. */
  readonly every?: number | false | ((data: Data | undefined) => number | false);
  /** Shows the last answer while that to a new input is on its way. */
  readonly keepPrevious?: boolean;
  /** It is costly, so coming back to the tab or the page does not repeat it. */
  readonly costly?: boolean;
}

/** Calls an operation that only reads. With no input, it waits for one. */
export function useRead<Name extends OperationName>(
  name: Name,
  input: Input<Name> | undefined,
  { every = false, keepPrevious, costly }: ReadOptions<Output<Name>> = {},
): Read<Output<Name>> {
  return useQuery<Output<Name>>({
    queryKey: [name, input],
    queryFn: input === undefined ? skipToken : ({ signal }) => call(name, input, { signal }),
    refetchInterval: typeof every === "function" ? ({ state }) => every(state.data) : every,
    ...(keepPrevious && { placeholderData: keepPreviousData }),
    ...(costly && { staleTime: 300_000, refetchOnWindowFocus: false }),
  });
}

export interface Write<Name extends OperationName> {
  /** Never rejects: a failure is in `error`. */
  readonly run: (input: Input<Name>, onSuccess?: (result: Output<Name>) => void) => void;
  /** Stops its job, or else gives up the call. */
  readonly cancel: () => void;
  readonly reset: () => void;
  readonly pending: boolean;
  readonly progress: Progress | undefined;
  readonly job: string | undefined;
  readonly result: Output<Name> | undefined;
  readonly error: Error | null;
}

/** Calls an operation when the user asks for it, with its progress. Every read is made again afterwards. */
export function useWrite<Name extends OperationName>(name: Name): Write<Name> {
  const cache = useQueryClient();
  const [progress, onProgress] = useState<Progress>();
  const [job, onJob] = useState<string>();
  const stop = useRef<AbortController>(null);
  const { mutate, reset, isPending, data, error } = useMutation<Output<Name>, Error, Input<Name>>({
    mutationFn(input) {
      onProgress(undefined);
      onJob(undefined);
      stop.current = new AbortController();
      return stream(name, input, { signal: stop.current.signal, onJob, onProgress });
    },
    // One that fails may have finished some of its steps.
    onSettled: () => void cache.invalidateQueries(),
  });
  const giveUp = (): void => stop.current?.abort(new Error("Stopped."));
  return {
    run: (input, onSuccess) => mutate(input, { onSuccess }),
    // Asking fails only when the job has ended or the server has gone, and the call then says so itself.
    cancel: () => (job === undefined ? giveUp() : void call("job.cancel", { id: job }).catch(() => undefined)),
    reset,
    pending: isPending,
    progress,
    job,
    result: data,
    error,
  };
}

export function useInfo(): Read<Output<"info">> {
  return useRead("info", {});
}

export function useAccess(): Access {
  return (useInfo().data?.access ?? "read") as Access;
}
