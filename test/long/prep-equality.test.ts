import { test } from "vitest";
import { expectServedAsTrained, KEYS } from "../support/prep-equality.ts";

test.for(Object.keys(KEYS))("look-ups by %s keys equal the training set to the bit", (type) =>
  expectServedAsTrained(type),
);

test("so do those of a target encoder, whose folds follow the key and the time", () =>
  expectServedAsTrained("INTEGER", { kind: "target", target: "y", keys: ["k", "ts"], folds: 3 }));
