import { z } from "zod";
import { defineOperation } from "../../../kernel/operation.ts";
import { show } from "../../../kernel/presentation.ts";
import { plural } from "../../../kernel/text.ts";
import type { StoreContext } from "../../store-access.ts";
import { findPipeline, loadFitted } from "../pipeline.ts";
import { Drawing } from "./drawing.ts";
import { flowsOf } from "./flows.ts";
import { effectOfOut, versionInput, writerFor } from "./text-output.ts";

/** About two screens. */
const MOST_LANES = 80;

export const prepDiagram = defineOperation({
  name: "prep.diagram",
  summary: "Draw how a pipeline's columns flow through its steps, as a Sankey diagram",
  description: 'One SVG that needs no network, light or dark as its viewer is. It goes to "out", or is returned.',
  effect: "write",
  effectOf: effectOfOut,
  positional: ["name", "out"],
  input: z.strictObject({
    ...versionInput,
    out: z.string().min(1).max(4096).optional().describe("An .svg file to write"),
    detail: z
      .enum(["columns", "steps"])
      .optional()
      .describe(`A ribbon for each column, or one for all that a step treats alike; steps above ${MOST_LANES} columns`),
    drawing: z.boolean().default(false).describe("Also give its shapes, for a program that draws them itself"),
  }),
  output: z.object({
    name: z.string(),
    version: z.number(),
    detail: z.enum(["columns", "steps"]),
    path: z.string().optional(),
    svg: z.string().optional(),
    drawing: Drawing.optional(),
  }),
  examples: [{ name: "scaled", out: "scaled.svg" }],
  async run(input, context: StoreContext) {
    const write = writerFor(input.out, ".svg", context);
    const { name, version, fitted } = await context.store.read(input, async (db, definitions) => {
      const pipeline = findPipeline(definitions, input.name, input.version);
      return { name: definitions.label(pipeline), version: pipeline.version, fitted: await loadFitted(db, pipeline) };
    });
    const { inputs, steps, outputs } = fitted;
    const detail = input.detail ?? (Math.max(inputs.length, outputs.length) > MOST_LANES ? "steps" : "columns");
    const counts = [plural(inputs.length, "input"), plural(steps.length, "step"), plural(outputs.length, "output")];
    const [{ laySankey }, { toSvg }] = await Promise.all([import("./sankey.ts"), import("./svg.ts")]);
    const drawing = laySankey(flowsOf(fitted, detail === "steps"));
    const svg = toSvg(drawing, name, `Version ${version}: ${counts.join(", ")}`);
    const file = write ? { path: await write(svg) } : { svg };
    return { name, version, detail, ...file, drawing: input.drawing ? drawing : undefined };
  },
  present: ({ name, path, svg }) => [svg === undefined ? show.text(`Drew ${name} in ${path}.`) : show.lines([svg])],
});
