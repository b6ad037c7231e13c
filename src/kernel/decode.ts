import { AlmanacError } from "./errors.ts";

/** UTF-8, unless a byte order mark tells of the UTF-16 that Windows PowerShell and Notepad write. */
export function encodingOf([first, second]: Uint8Array): "utf-8" | "utf-16le" | "utf-16be" {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

/** @param origin - Names the bytes in a message. */
export function decodeBytes(bytes: Uint8Array, origin: string): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes).trimEnd();
  } catch {
    throw new AlmanacError("INVALID_FILE", `${origin} is not UTF-8 text. Save it as UTF-8.`);
  }
}
