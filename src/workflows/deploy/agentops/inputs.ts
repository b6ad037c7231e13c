import { z } from "zod";

export const agentName = z
  .string()
  .min(1)
  .describe("The agent's name, its id, or the first 7 or more characters of that");

export const timeoutInput = (usual: string): z.ZodDefault<z.ZodString> =>
  z
    .string()
    .regex(/^\d+ ?(second|minute|hour)s?$/, `must be like "${usual}"`)
    .default(usual)
    .describe("How long to wait for the platform");
