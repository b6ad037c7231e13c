import { randomBytes } from "node:crypto";
import { z } from "zod";
import { AlmanacError } from "../../kernel/errors.ts";
import type { CallContext } from "../../kernel/operation.ts";
import { REPORTS } from "../../kernel/working-state.ts";
import { Report } from "./report.ts";

const MOST_KEPT = 100;

const Kept = z.object({ user: z.string().optional(), previewedAt: z.number().optional(), report: Report });
type Kept = z.infer<typeof Kept>;

/** Ids sort by age. */
export const newReportId = (): string => Date.now().toString(36) + randomBytes(2).toString("hex");

/** One user's reports, in working state. */
export class KeptReports {
  readonly #context: Pick<CallContext, "state" | "user">;

  constructor(context: Pick<CallContext, "state" | "user">) {
    this.#context = context;
  }

  async keep(report: Report, { previewed = false } = {}): Promise<void> {
    const { state, user } = this.#context;
    await state.put(REPORTS, report.id, { user, report, ...(previewed && { previewedAt: Date.now() }) });
    for (const id of (await state.keys(REPORTS)).slice(0, -MOST_KEPT)) await state.remove(REPORTS, id);
  }

  /** @throws {AlmanacError} `NOT_FOUND`. */
  async get(id: string): Promise<Report> {
    const kept = await this.#read(id);
    if (kept) return kept.report;
    throw new AlmanacError(
      "NOT_FOUND",
      `There is no report "${id}". Only the last ${MOST_KEPT} are kept. See them with: almanac sql reports`,
    );
  }

  async newestFirst(): Promise<Report[]> {
    return (await this.#all()).map(({ report }) => report).toReversed();
  }

  /** Of those that fit, the one whose applying was previewed last. */
  async lastPreviewed(fits: (report: Report) => boolean): Promise<Report | undefined> {
    const previewed = (await this.#all()).filter(({ previewedAt, report }) => previewedAt && fits(report));
    return previewed.toSorted((a, b) => (a.previewedAt ?? 0) - (b.previewedAt ?? 0)).at(-1)?.report;
  }

  async #all(): Promise<Kept[]> {
    const all = [];
    for (const id of await this.#context.state.keys(REPORTS)) all.push(await this.#read(id));
    return all.filter((kept) => kept !== undefined);
  }

  async #read(id: string): Promise<Kept | undefined> {
    const { data } = Kept.safeParse(await this.#context.state.get(REPORTS, id));
    return data?.user === this.#context.user ? data : undefined;
  }
}
