import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject, test } from "vitest";
import { almanac } from "../support/cli.ts";
import { newDatabase } from "../support/postgres.ts";
import { PASSWORD } from "../support/postgres-server.ts";
import { scratchFolder } from "../support/store.ts";

test.runIf(inject("engine") === "postgres")(
  "init --yes needs the database, and keeps its password in .env",
  async () => {
    const [cwd, { url }] = [scratchFolder(), await newDatabase()];
    const config = ["--config", join(cwd, "almanac.json")];
    const init = (store) => almanac(["init", "--yes", ...config], { cwd, env: { ALMANAC_STORE: store } });

    const failure = await init(url.replace(/\/shop_/, "/none_"));
    expect(failure).toMatchObject({ code: 2, stderr: expect.stringContaining("createdb") });
    expect(readdirSync(cwd)).toEqual([]);

    const success = await init(url);
    expect(success).toMatchObject({ code: 0, stdout: expect.stringContaining("Made the store") });
    expect(readFileSync(join(cwd, ".env"), "utf8")).toContain(url);
    expect(readFileSync(join(cwd, "almanac.json"), "utf8") + success.stdout + failure.stderr).not.toContain(PASSWORD);
    expect((await almanac(["info", ...config], { cwd })).stdout).toContain("postgres://");
  },
);
