import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  build: {
    outDir: "../dist/web",
    emptyOutDir: true,
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    reportCompressedSize: false,
    // Libraries say "use client" for frameworks that render on a server.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  // `npx vite web`, beside `almanac serve`.
  server: { proxy: { "/api": { target: "http://127.0.0.1:4680", changeOrigin: false } } },
});
