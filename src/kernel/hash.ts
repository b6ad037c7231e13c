import { hash } from "node:crypto";

/** 96 bits: enough to tell texts apart, and short enough to store with every run. */
export function shortHash(text: string): string {
  return hash("sha256", text, "base64url").slice(0, 16);
}
