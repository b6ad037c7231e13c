import type { SettingSources } from "../../kernel/settings.ts";
import { setSetting } from "../config/change.ts";
import { type Finding, ok, warning } from "./check.ts";

export async function pinOutput(method: string, sources: SettingSources): Promise<Finding> {
  const { files, warnings } = await setSetting(sources, "modelOutput", method);
  const message = `modelOutput is now ${method}${files.map((file) => `, in ${file}`).join("")}.`;
  return warnings.length === 0 ? ok(message) : warning(`${message} ${warnings.join(" ")}`, "See: almanac config show");
}
