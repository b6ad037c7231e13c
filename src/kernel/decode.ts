import { AlmanacError } from "./errors.ts";

/** @param origin - Names the bytes in a message. */
export function decodeBytes(bytes: Uint8Array, origin: string): string {
  // Windows PowerShell writes UTF-16 when it redirects.
  const encoding = bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).trimEnd();
  } catch {
    throw new AlmanacError("INVALID_FILE", `${origin} is not UTF-8 text. Save it as UTF-8.`);
  }
}
