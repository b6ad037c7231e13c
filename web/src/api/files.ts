import { call, request } from "./client.ts";
import type { Input, OperationName, Output } from "./types.ts";

export const ROW_FORMATS = {
  parquet: { label: "Parquet", type: "application/vnd.apache.parquet" },
  csv: { label: "CSV", type: "text/csv" },
};
export type RowFormat = keyof typeof ROW_FORMATS;

export interface Sending {
  /** Sent as the spine. The input's `spine` is then its name. */
  readonly file?: File | undefined;
  readonly signal?: AbortSignal;
}

async function send(name: OperationName, input: unknown, accept: string, { file, signal }: Sending): Promise<Response> {
  const json = JSON.stringify(input);
  if (!file)
    return request(`api/${name}`, { headers: { "content-type": "application/json", accept }, body: json, signal });
  // A browser would report this as a fault of the network.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`${file.name} has changed or moved since it was chosen. Choose it again.`);
    });
  const headers = { "content-type": "application/octet-stream", accept };
  return request(`api/${name}?input=${encodeURIComponent(json)}`, { headers, body: file, signal });
}

/** As `call`, for an operation whose spine may be a file of the user's. */
export async function callWithFile<Name extends OperationName>(
  name: Name,
  input: Input<Name>,
  sending: Sending,
): Promise<Output<Name>> {
  if (!sending.file) return call(name, input, sending);
  return (await send(name, input, "application/json", sending)).json() as Promise<Output<Name>>;
}

/** All the rows of a call as a file, with the call's result. */
export async function fetchRows<Name extends OperationName>(
  name: Name,
  input: Input<Name>,
  format: RowFormat,
  sending: Sending,
): Promise<{ rows: Blob; report: Output<Name> }> {
  const form = await (await send(name, input, `multipart/form-data, ${ROW_FORMATS[format].type}`, sending)).formData();
  return { rows: form.get("rows") as File, report: JSON.parse(form.get("report") as string) as Output<Name> };
}

/** Hands a file to the browser's downloads. */
export function saveAs(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  // The browser starts reading it some time after the click.
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
