import { type Block, show } from "../../kernel/presentation.ts";
import type { Origin, ResolvedSettings } from "../../kernel/settings.ts";
import { isSecret, type SettingName, settingNames } from "../../kernel/settings-table.ts";
import { splitPassword } from "../../kernel/store-url.ts";
import { plural } from "../../kernel/text.ts";
import { flagOf } from "../command-line/flag.ts";
import { asVariable } from "./export.ts";

interface ShownSetting {
  readonly name: SettingName;
  /** A secret has none. */
  readonly value?: unknown;
  /** Of the secret, or of the password in the store's URL. */
  readonly secretLength?: number | undefined;
  readonly origin?: Origin | undefined;
  readonly overrides: readonly Origin[];
}

export interface Report extends Pick<ResolvedSettings, "files" | "unused"> {
  readonly settings: readonly ShownSetting[];
  readonly faults: readonly string[];
}

/** Safe to print. It has the store and what some source sets, or with `all` every setting. */
export function reportOn({ settings, origins, files, unused, faults }: ResolvedSettings, all: boolean): Report {
  const shown = settingNames.flatMap((name): ShownSetting[] => {
    const [origin, ...weaker] = origins[name] ?? [];
    if (!all && name !== "store" && (origin?.layer ?? "default") === "default") return [];
    const about = { origin, overrides: weaker.filter(({ layer }) => layer !== "default") };
    const value = settings[name];
    if (isSecret(name)) return [{ name, secretLength: (value as string | undefined)?.length, ...about }];
    if (name !== "store") return [{ name, value, ...about }];
    const { store, password } = splitPassword(settings.store);
    return [{ name, value: store, secretLength: password?.length, ...about }];
  });
  return { settings: shown, files, unused, faults: faults.map(({ message }) => message) };
}

export function presentReport({ settings, files, unused, faults }: Report): Block[] {
  // Lines, since a table would cut the paths and URLs that are the point.
  const width = Math.max(...settings.map(({ name }) => name.length)) + 2;
  const lines = settings.flatMap((setting) => [
    setting.name.padEnd(width) + valueText(setting),
    ...(setting.origin ? [`${" ".repeat(width)}  from ${describeOrigin(setting.origin)}`] : []),
    ...setting.overrides.map((origin) => `${" ".repeat(width)}  overrides ${describeOrigin(origin)}`),
  ]);
  const notUsed = unused.map((one) => `${describeOrigin(one)}: ${one.reason}`);
  return [
    show.lines(lines),
    show.text(`Files read: ${files.join(", ") || "none"}`),
    ...(notUsed.length > 0 ? [show.heading("Not used"), show.lines(notUsed)] : []),
    ...show.warnings(faults),
  ];
}

export function describeOrigin({ layer, file, key }: Origin): string {
  if (layer === "default") return "the default";
  if (layer === "given") return flagOf(key ?? "");
  return `${key === undefined ? "" : `${key} in `}${file ?? "the environment"}`;
}

function valueText({ name, value, secretLength }: ShownSetting): string {
  const hidden = secretLength === undefined ? undefined : plural(secretLength, "character");
  if (value === undefined) return hidden ? `(secret, ${hidden})` : "(not set)";
  return `${asVariable(name, value)}${hidden ? ` (with a password of ${hidden})` : ""}`;
}
