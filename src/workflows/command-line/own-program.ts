import { join } from "node:path";
import { packageRoot } from "../../kernel/package-info.ts";
import { shellWord } from "../../kernel/text.ts";

/** Node and the binary, by full paths: an MCP client starts its servers in another folder, and without the shell's PATH. */
export function ownProgram(): [node: string, binary: string] {
  return [process.execPath, join(packageRoot, "dist", "cli.js")];
}

/** For the shell of this system. cmd.exe knows only double quotes, which no Windows path can hold. */
export function commandLine(words: readonly string[]): string {
  const quoted = (word: string): string =>
    process.platform === "win32" && shellWord(word) !== word ? `"${word}"` : shellWord(word);
  return words.map(quoted).join(" ");
}
