import { createInterface } from "node:readline";

export async function timed(work) {
  const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpuBefore);
  return { ms: performance.now() - start, cpuMs: (user + system) / 1000 };
}

/** Times each look-up, and keeps the rows of the last. */
export async function lookUps(batches, rowsFor) {
  const times = [];
  let rows;
  for (const ids of batches) {
    const start = performance.now();
    rows = await rowsFor(ids);
    times.push(performance.now() - start);
  }
  return { times, rows };
}

/** Reads a job from each line of input, and answers it with a line of JSON. */
export async function answerJobs(jobs) {
  for await (const line of createInterface({ input: process.stdin })) {
    const [job, input] = JSON.parse(line);
    console.log(JSON.stringify(await jobs[job](input)));
  }
}
