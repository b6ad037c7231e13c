import type { ReactNode } from "react";
import type { Output } from "../api/types.ts";
import { Badge, type Tone } from "./badge.tsx";

export type Health = NonNullable<Output<"process.list">["processes"][number]["health"]>;

/** The worst first. */
export const HEALTH: Readonly<Record<Health, { readonly label: string; readonly tone: Tone }>> = {
  failing: { label: "failing", tone: "bad" },
  outdated: { label: "out of date", tone: "warn" },
  behind: { label: "behind", tone: "warn" },
  new: { label: "never run", tone: "plain" },
  current: { label: "up to date", tone: "good" },
};

export const rankOf = (health: Health = "current"): number => Object.keys(HEALTH).indexOf(health);

export function HealthBadge({ health }: { readonly health: Health | undefined }): ReactNode {
  return health && <Badge tone={HEALTH[health].tone}>{HEALTH[health].label}</Badge>;
}
