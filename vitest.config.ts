import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { defineConfig } from "vitest/config";

const onPostgres = {
  provide: { engine: "postgres" },
  globalSetup: "test/support/postgres-setup.ts",
  setupFiles: "test/support/postgres-skip.ts",
};

const onTeradata = {
  provide: { engine: "teradata" },
  globalSetup: "test/support/teradata/setup.ts",
  setupFiles: "test/support/teradata/each-file.ts",
};

const wholeTeradataSuite = ["test/{core,teradata,examples}/**/*.test.ts", "test/workflows/{ingestion,tdfs4ds}.test.ts"];
// The stand-in is slow, so `npm test` runs only a part on it. Any file can still be run by its path.
const quickTeradataSuite = [
  "test/teradata/{dialect,logon,pool,rules,stand-in}.test.ts",
  "test/core/point-in-time.test.ts",
];
const namesFiles = process.argv.some((argument) => argument.startsWith("test/"));
const prepCases = "test/long/prep-sklearn.test.ts";
const realTeradata = { include: wholeTeradataSuite, testTimeout: 900_000, hookTimeout: 900_000 };
// The statements that one project makes, for a later one to parse.
const teradataShapes = join(tmpdir(), `almanac-teradata-shapes-${process.pid}.jsonl`);

// These search for counterexamples, try many odd values, or compare whole results, at length on every engine.
const onlyLong = [
  "test/core/prep-learned.test.ts",
  "test/core/rewrites.test.ts",
  "test/core/prep-encoders.test.ts",
  "test/core/export.test.ts",
  "test/core/large-joins.test.ts",
  "test/core/odd-names.test.ts",
];

// These run every page or operation, or whole workflows from end to end, which `npm test` has no time for.
const slowOnDuckDb = [
  "test/doc-examples.test.ts",
  "test/agent/{planner,questions,threads}.test.ts",
  "test/core/documenter.test.ts",
  "test/examples/retail.test.ts",
  "test/mcp/{lifetime,long-calls,read-only,sharing}.test.ts",
  "test/search/fallback.test.ts",
  "test/skills/built-in.test.ts",
  "test/workflows/{demo,federation,ingestion,migration,tdfs4ds}.test.ts",
];

// The property tests run again with more cases, from another seed.
const long = {
  include: ["test/long/*.test.ts", "test/core/{aggregation-rules,model,views-model}.test.ts", ...onlyLong],
  testTimeout: 900_000,
  env: { ALMANAC_TEST_CASES: "12", ALMANAC_TEST_SEED: "4242" },
};

// DuckDB runs these, or their like, too.
const slowOnPostgres = [
  "test/core/{aggregation-rules,calendars,documenter,folder-sources,jobs,model,refresh,removal,segments,views-model}.test.ts",
  "test/core/{as-of,bad-rows,compare,inspection,prep-catalog,prep-edges,prep-time,reading,rewrite-rules}.test.ts",
  "test/core/{backfill-model,bulk-load,dataset-check,labels,lineage,prep,real-files,rules,storage,trial,versions}.test.ts",
  "test/examples/retail.test.ts",
  "test/http/files.test.ts",
  "test/postgres/{doctor,federation,migration}.test.ts",
  "test/agent/threads.test.ts",
  "test/workflows/{ingestion,migration,tdfs4ds}.test.ts",
  "test/mcp/{long-calls,read-only}.test.ts",
];

const quickInBrowser = "test/web/{journey,shell}.test.ts";

const project = (name, test) => ({ extends: true, test: { name, ...test } });

export default defineConfig({
  test: {
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most tests spend their time waiting for a file, a server or a child.
    maxWorkers: "100%",
    globalSetup: "test/support/build.ts",
    // Only the tests about vectors load the model. A developer's own tdfs4ds settings would name a real database.
    env: { ALMANAC_EMBEDDING_MODEL: "none", ALMANAC_IGNORE_TDFS4DS: "1" },
    alias: {
      "./embedding-script.ts": resolve("test/support/embedding-script.ts"),
      "../kernel/built-folder.ts": resolve("test/support/built-folder.ts"),
      "../../../kernel/built-folder.ts": resolve("test/support/built-folder.ts"),
      "./worker-script.ts": resolve("test/support/teradata-script.ts"),
    },
    projects: [
      project("quick", {
        include: ["test/**/*.test.ts"],
        exclude: ["test/long/**", "test/{postgres,teradata,trino,web}/**", ...onlyLong, ...slowOnDuckDb],
      }),
      project("web", { include: [quickInBrowser] }),
      project("long-web", { include: ["test/web/*.test.ts"], exclude: [quickInBrowser] }),
      project("postgres", {
        ...onPostgres,
        include: ["test/{core,postgres,examples}/**/*.test.ts", "test/workflows/origins-database.test.ts"],
        exclude: [...slowOnPostgres, ...onlyLong],
      }),
      project("teradata", {
        ...onTeradata,
        ...(process.env.ALMANAC_TEST_TERADATA_URL
          ? realTeradata
          : { include: namesFiles ? wholeTeradataSuite : quickTeradataSuite }),
      }),
      project("long-teradata", {
        ...onTeradata,
        provide: { ...onTeradata.provide, teradataShapes },
        include: [...wholeTeradataSuite, prepCases],
        testTimeout: long.testTimeout,
      }),
      project("long-teradata-parsers", {
        provide: { teradataShapes },
        include: ["test/long/teradata/*.test.ts"],
        testTimeout: long.testTimeout,
        sequence: { groupOrder: 1 },
      }),
      project("long-trino", {
        provide: { engine: "trino" },
        globalSetup: "test/support/trino-setup.ts",
        setupFiles: "test/support/trino-each-file.ts",
        include: ["test/{core,trino,examples}/**/*.test.ts", ...(namesFiles ? ["test/workflows/*.test.ts"] : [])],
        exclude: ["test/core/format.test.ts"],
        testTimeout: long.testTimeout,
        hookTimeout: long.testTimeout,
        env: { ALMANAC_TEST_CASES: process.env.ALMANAC_TEST_CASES ?? "1" },
      }),
      project("long", { ...long, include: [...long.include, ...slowOnDuckDb] }),
      project("long-soak", {
        include: ["test/long/soak/*.test.ts"],
        testTimeout: long.testTimeout,
        sequence: { groupOrder: 2 },
      }),
      project("long-postgres", {
        ...onPostgres,
        ...long,
        include: [...long.include, ...slowOnPostgres],
        exclude: [
          "test/long/{ask-evaluation,compare,install,mcp-conformance,rewrites,search-recall,sql-mutants,sql-pairs}.test.ts",
          "test/long/{agent-service,ask-streaming}.test.ts",
          "test/long/{init,sign-in}.test.ts",
          "test/long/deploy-{contents,package}.test.ts",
          "test/long/doctor.test.ts",
          "test/long/many-rows.test.ts",
          "test/long/spill.test.ts",
          "test/long/fuzz.test.ts",
          "test/long/first-mistakes.test.ts",
        ],
      }),
    ],
  },
});
