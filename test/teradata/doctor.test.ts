import { expect, test } from "vitest";
import { complaints, examine, resultOf } from "../support/doctor.ts";
import { newStore } from "../support/store.ts";
import { vectorStore } from "../support/vector-store.ts";

test.skipIf(process.env.ALMANAC_TEST_TERADATA_URL)(
  "missing rights and a closed query log come with what to ask the DBA for",
  async () => {
    const { path: store, system } = await newStore();
    expect(complaints(await examine({ store }))).toEqual([]);
    for (const [settings, complaint] of [
      [{ lacks: ["CV", "ST"] }, /^rights warning: .*GRANT STATISTICS, CREATE VIEW ON "shop" TO "shop_user";$/],
      [{ lacks: [], queryLog: "denied" }, /^query-log warning: .*GRANT SELECT ON DBC.QryLogV TO "shop_user";$/],
      [{ queryLog: "off" }, /^query-log warning: .*BEGIN QUERY LOGGING ON "shop_user";$/],
    ]) {
      system.configure(settings);
      expect(complaints(await examine({ store }))).toEqual([expect.stringMatching(complaint)]);
    }
  },
);

test.skipIf(process.env.ALMANAC_TEST_TERADATA_URL)(
  "the self-test takes only an empty database, and leaves it and Vector Store as they were",
  async () => {
    const { path: store, system } = await newStore();
    const [scratchDatabase, service] = [await system.addDatabase(), await vectorStore(system)];
    const given = {
      store,
      embeddingModel: "in/database",
      vectorIndex: "teradata",
      vectorStoreUrl: service.url,
      vectorStoreModel: "aws:titan",
      vectorStoreToken: "t0ken-t0ken",
    };
    const selfTest = async (options) => resultOf(await examine(given, { selfTest: true, ...options }), "self-test");
    expect(await selfTest()).toMatchObject({ status: "skipped" });
    expect((await selfTest({ scratchDatabase: "shop" })).message).toContain("left alone");
    expect(await selfTest({ scratchDatabase })).toMatchObject({
      status: "ok",
      message: expect.stringContaining("meaning"),
    });
    expect(await system.query(`select TableName from DBC.TablesV where DatabaseName = '${scratchDatabase}'`)).toEqual(
      [],
    );
    expect([...service.collections.keys()]).toEqual(["someone_elses"]);
  },
);
