import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const NOTICE_FILE = /^(licen[cs]e|copying|notice)/i;

/** The licences of every package that one of these bundled files belongs to. */
export function noticesOf(shipped) {
  const folders = new Set(shipped.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  const notices = new Set([...folders].map(noticeOf).sort((a, b) => a.localeCompare(b, "en")));
  return `${["This bundle holds code from the packages below.", ...notices].join(`\n\n${"=".repeat(80)}\n`)}\n`;
}

function noticeOf(folder) {
  const { name, version, license, author, repository } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  // Some packages keep the licences of code that they copied beside that code.
  const texts = readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && NOTICE_FILE.test(entry.name))
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => !path.slice(folder.length).includes("node_modules"))
    .sort()
    .map((path) => readFileSync(path, "utf8").trim());
  if (texts.length === 0 && !license) throw new Error(`${name} states no licence, so it cannot be bundled.`);
  const credits = [
    author && `Author: ${author.name ?? author}`,
    repository && `Source: ${repository.url ?? repository}`,
  ];
  const standard = `The package ships no licence file. It is under the standard terms of the ${license} licence.`;
  const body = [...new Set(texts)].join("\n\n") || [standard, ...credits].filter(Boolean).join("\n");
  return `${name} ${version} (${license ?? "see below"})\n\n${body}`;
}
