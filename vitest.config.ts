import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    testTimeout: 120_000,
    hookTimeout: 120_000,
    globalSetup: "test/support/build.ts",
    projects: [
      {
        extends: true,
        test: { name: "quick", include: ["test/**/*.test.ts"], exclude: ["test/long/**", "test/postgres/**"] },
      },
      {
        extends: true,
        test: {
          name: "postgres",
          include: ["test/{core,postgres}/**/*.test.ts", "test/examples/retail.test.ts"],
          provide: { engine: "postgres" },
          globalSetup: "test/support/postgres-setup.ts",
          setupFiles: "test/support/postgres-skip.ts",
        },
      },
      { extends: true, test: { name: "long", include: ["test/long/**/*.test.ts"], testTimeout: 900_000 } },
    ],
  },
});
