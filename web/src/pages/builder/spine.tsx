import { FileSpreadsheet, Upload } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { useSearchParams } from "react-router";
import { EVERYTHING, type Read, useRead } from "../../api/hooks.ts";
import type { Output } from "../../api/types.ts";
import { Field, Fields } from "../../ui/field.tsx";
import { Loaded } from "../../ui/loaded.tsx";
import { useSetParams } from "../../ui/use-param.ts";
import styles from "./builder.module.css";
import { ParamInput, ParamSelect } from "./param-fields.tsx";
import { FILE_OPTIONS, keyColumn, keyParam, type SpineColumns, timeColumn } from "./recipe.ts";

const NO_OPTIONS = Object.fromEntries(FILE_OPTIONS.map((name) => [name, undefined]));

/** The chosen file, while the URL names it. A URL cannot hold the file, so a new visit asks for it again. */
export function useSpineFile(): [File | undefined, (file: File) => void] {
  const [query] = useSearchParams();
  const set = useSetParams();
  const [file, setFile] = useState<File>();
  const choose = (chosen: File): void => {
    setFile(chosen);
    set({ file: chosen.name, spine: undefined, ...(chosen.name !== query.get("file") && NO_OPTIONS) });
  };
  return [file?.name === query.get("file") ? file : undefined, choose];
}

/** A file may be dropped anywhere: one that missed the box would replace the page. */
function useDrop(onFile: (file: File) => void): boolean {
  const [over, setOver] = useState(false);
  useEffect(() => {
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setOver(event.type === "dragover");
      const [file] = event.type === "drop" ? event.dataTransfer.files : [];
      if (file) onFile(file);
    };
    const stop = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"] as const)
      addEventListener(type, onDrag, { signal: stop.signal });
    return () => stop.abort();
  }, [onFile]);
  return over;
}

interface SpineProps {
  readonly file: File | undefined;
  readonly onFile: (file: File) => void;
  readonly keys: readonly string[];
  readonly peek: Read<Output<"dataset.peek">>;
}

function DropBox({ file, onFile }: Pick<SpineProps, "file" | "onFile">): ReactNode {
  const [query] = useSearchParams();
  const awaited = query.get("file");
  const Icon = file ? FileSpreadsheet : Upload;
  return (
    <label className={styles.drop} data-over={useDrop(onFile)}>
      <Icon aria-hidden size={18} />
      <span>
        <strong>{file?.name ?? (awaited ? `Choose ${awaited} again` : "Choose a spine file, or drop it here")}</strong>
        <span className="muted small">
          {file
            ? "Choose or drop another to replace it"
            : awaited
              ? "A link holds the choices, but not the file"
              : "CSV, Excel, Parquet or JSON Lines"}
        </span>
      </span>
      <input
        type="file"
        className="unseen"
        aria-label="Spine file"
        onChange={({ target }) => {
          const [chosen] = target.files ?? [];
          if (chosen) onFile(chosen);
          // The same file may be chosen again once it is corrected.
          target.value = "";
        }}
      />
    </label>
  );
}

function StoredSpine(): ReactNode {
  const [query] = useSearchParams();
  const set = useSetParams();
  const groups = {
    Datasets: useRead("dataset.list", EVERYTHING).data?.datasets ?? [],
    Sources: useRead("source.list", EVERYTHING).data?.sources ?? [],
  };
  const spine = query.get("spine") ?? "";
  const listed = Object.values(groups).some((items) => items.some(({ name }) => name === spine));
  return (
    <Field label="Or a spine in the store">
      <select value={spine} onChange={({ target }) => set({ spine: target.value, file: undefined })}>
        <option value="">None</option>
        {spine !== "" && !listed && <option value={spine}>{spine}</option>}
        {Object.entries(groups).map(([label, items]) => (
          <optgroup key={label} label={label}>
            {items.map(
              ({ name, store }) =>
                store === undefined && (
                  <option key={name} value={name}>
                    {name}
                  </option>
                ),
            )}
          </optgroup>
        ))}
      </select>
    </Field>
  );
}

function Choice({
  label,
  param,
  of,
}: {
  readonly label: string;
  readonly param: string;
  readonly of: Record<string, string>;
}): ReactNode {
  return (
    <Field label={label}>
      <ParamSelect param={param} choices={[["", "As the file shows"], ...Object.entries(of)]} />
    </Field>
  );
}

/** Opens by itself when the file cannot be read, since the error names one of these. */
function FileOptions({ needed }: { readonly needed: boolean }): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <details open={open || needed} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>How to read the file</summary>
      <div className={styles.disclosed}>
        <Fields>
          <Choice
            label="Date format"
            param="dateFormat"
            of={{
              "day-first": "Day first",
              "month-first": "Month first",
              "year-first": "Year first",
              "unix-seconds": "Unix seconds",
              "unix-milliseconds": "Unix milliseconds",
              excel: "Excel day numbers",
            }}
          />
          <Choice label="Decimal mark" param="decimal" of={{ point: "Point: 1.5", comma: "Comma: 1,5" }} />
          <Choice label="Delimiter" param="delimiter" of={{ ",": "Comma", ";": "Semicolon", tab: "Tab", "|": "Bar" }} />
          <Choice label="Format" param="format" of={{ csv: "CSV", xlsx: "Excel", parquet: "Parquet", jsonl: "JSON" }} />
          <Field label="Sheet">
            <ParamInput param="sheet" />
          </Field>
          <Field label="Encoding">
            <ParamInput param="encoding" placeholder="utf-8" />
          </Field>
          <Field label="Header line">
            <ParamInput param="headerLine" type="number" min={1} />
          </Field>
          <Field label="Footer rows">
            <ParamInput param="footerRows" type="number" min={0} max={100} />
          </Field>
        </Fields>
      </div>
    </details>
  );
}

function Mapping({ columns, keys }: { readonly columns: SpineColumns; readonly keys: readonly string[] }): ReactNode {
  const [query] = useSearchParams();
  const choicesOf = (some: SpineColumns): [string, string][] => some.map(({ name }) => [name, name]);
  const timesFirst = columns.toSorted((a, b) => Number(b.isTime) - Number(a.isTime));
  return (
    <Fields>
      <Field label="Time column">
        <ParamSelect param="time" value={timeColumn(query, columns) ?? ""} choices={choicesOf(timesFirst)} />
      </Field>
      {keys.map((key) => (
        <Field key={key} label={`Column for ${key}`}>
          <ParamSelect
            param={keyParam(key)}
            value={keyColumn(query, columns, key) ?? ""}
            choices={choicesOf(columns)}
          />
        </Field>
      ))}
    </Fields>
  );
}

export function Spine({ file, onFile, keys, peek }: SpineProps): ReactNode {
  return (
    <>
      <DropBox file={file} onFile={onFile} />
      <StoredSpine />
      {peek.isEnabled && (
        <Loaded read={peek} lines={2}>
          {({ columns }) => <Mapping columns={columns} keys={keys} />}
        </Loaded>
      )}
      {file && <FileOptions needed={peek.isError} />}
    </>
  );
}
