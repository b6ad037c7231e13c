import { useMutation } from "@tanstack/react-query";
import { Download as DownloadIcon, Square } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { fetchRows, ROW_FORMATS, type RowFormat, saveAs } from "../../api/files.ts";
import type { Input, Output } from "../../api/types.ts";
import { Button } from "../../ui/button.tsx";

type RowsOperation = "dataset.join" | "dataset.export" | "dataset.reproduce";

export interface RowsCall<Name extends RowsOperation = RowsOperation> {
  readonly operation: Name;
  readonly input: Input<Name>;
  readonly file?: File | undefined;
  /** The name of the file to save, without its extension. */
  readonly stem: string;
}

export interface Download<Call> {
  readonly start: (call: Call, format: RowFormat) => void;
  readonly stop: () => void;
  readonly pending: RowFormat | undefined;
  readonly error: Error | null;
  readonly done: { readonly call: Call; readonly name: string; readonly report: Output<RowsOperation> } | undefined;
}

export function useDownload<Call extends RowsCall>(): Download<Call> {
  const stop = useRef<AbortController>(null);
  const { mutate, reset, isPending, variables, data, error } = useMutation({
    async mutationFn({ call, format }: { call: Call; format: RowFormat }) {
      stop.current = new AbortController();
      const sending = { file: call.file, signal: stop.current.signal };
      const { rows, report } = await fetchRows<RowsOperation>(call.operation, call.input, format, sending);
      const name = `${call.stem}.${format}`;
      saveAs(name, rows);
      return { call, name, report };
    },
  });
  return {
    start: (call, format) => mutate({ call, format }),
    stop() {
      reset();
      stop.current?.abort();
    },
    pending: isPending ? variables.format : undefined,
    error,
    done: data,
  };
}

interface ButtonsProps<Call> {
  readonly download: Download<Call>;
  /** Missing while there is nothing to download. */
  readonly call: Call | undefined;
}

export function DownloadButtons<Call>({ download: { start, stop, pending }, call }: ButtonsProps<Call>): ReactNode {
  return (
    <>
      {pending && <Button look="quiet" icon={Square} label="Stop the download" onClick={stop} />}
      {(Object.keys(ROW_FORMATS) as RowFormat[]).map((format) => (
        <Button
          key={format}
          look={format === "parquet" ? "primary" : "plain"}
          icon={DownloadIcon}
          busy={pending === format}
          disabled={!call || (pending ?? format) !== format}
          onClick={() => call && start(call, format)}
        >
          <span className="unseen">Download </span>
          {ROW_FORMATS[format].label}
        </Button>
      ))}
    </>
  );
}
