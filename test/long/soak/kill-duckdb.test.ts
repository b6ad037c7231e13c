import { expect, test } from "vitest";
import { operations } from "../../../src/app.ts";
import { killEveryWrite } from "./kills.ts";
import { LEFT_OUT, WRITES } from "./writes.ts";

test("every operation that can write is killed, or left out for a reason", () => {
  const writing = operations.filter(({ effect }) => effect !== "read").map(({ name }) => name);
  expect([...Object.keys(WRITES), ...Object.keys(LEFT_OUT)].toSorted()).toEqual(writing.toSorted());
});

killEveryWrite("duckdb");
