import { z } from "zod";
import { warningsOutput } from "../schemas.ts";

export const PHASES = ["cold", "warm", "planning", "batches", "concurrency", "timeTravel"] as const;
export const Phase = z.enum(PHASES);
export type Phase = z.infer<typeof Phase>;

export const Latency = z.object({
  samples: z.number().describe("How many calls were timed"),
  minMs: z.number(),
  medianMs: z.number(),
  medianInterval: z.object({ lowMs: z.number(), highMs: z.number() }).optional().describe("At 95%, from 6 samples on"),
  p95Ms: z.number().optional().describe("From 100 samples on"),
  p99Ms: z.number().optional().describe("From 500 samples on"),
  maxMs: z.number(),
});
export type Latency = z.infer<typeof Latency>;

export const Measurement = z.object({
  phase: Phase,
  name: z.string(),
  answeredBy: z.enum(["memory", "sql", "both"]).optional().describe("As observed. Planning looks nothing up"),
  keys: z.number().describe("In each call"),
  callers: z.number(),
  ...Latency.shape,
  keysPerSecond: z.number().optional().describe("Of all callers together"),
});
export type Measurement = z.infer<typeof Measurement>;

export const Benchmark = z.object({
  dataset: z.string().optional(),
  features: z.array(z.string()),
  processes: z.number(),
  entities: z.number().describe("How many have values, in the process that the keys come from"),
  sampledKeys: z.number(),
  engine: z.string(),
  machine: z.string().describe("The one that made the calls"),
  startedAt: z.string(),
  seconds: z.number(),
  measurements: z.array(Measurement),
  warnings: warningsOutput,
});
export type Benchmark = z.infer<typeof Benchmark>;
