// Makes the library's calls in a program of its own, as the other surfaces have. Usage: library-host.mjs ENTRY STORE
const { openStore } = await import(process.argv[2]);
const store = await openStore({ path: process.argv[3] });

process.on("message", async ({ name, input }) => {
  if (name === undefined) return;
  const start = performance.now();
  const outcome = await store.invoke(name, input).then(
    (output) => ({ output }),
    ({ message }) => ({ error: message }),
  );
  process.send({ ...outcome, time: performance.now() - start });
});
process.send("ready");
