import { z } from "zod";
import { HUES } from "./hues.ts";

const hue = z.number().describe(`Its step's colour, from 0 to ${HUES - 1}`);
const point = { x: z.number(), y: z.number() };

/** A diagram that is laid out, in pixels, for labels in a 12 px monospaced font. */
export const Drawing = z.object({
  width: z.number(),
  height: z.number(),
  ribbons: z.array(z.object({ path: z.string().describe("An SVG path to stroke"), width: z.number(), hue })),
  bars: z.array(
    z.object({
      role: z.enum(["input", "step", "output"]),
      title: z.string(),
      hue,
      ...point,
      width: z.number(),
      height: z.number(),
      label: z.object({ text: z.string(), ...point }).describe("An input's ends at its point; others start there"),
    }),
  ),
});
export type Drawing = z.output<typeof Drawing>;
