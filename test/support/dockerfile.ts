import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const node24 = process.env.ALMANAC_TEST_NODE24;

/** What a container has before its image adds to it. None of the test's own settings are there. */
export const bareEnvironment = { PATH: [...(node24 ? [dirname(node24)] : []), process.env.PATH].join(":") };

/** npm keeps the builder's registry, cache and proxy. */
const builderEnvironment = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_(local_)?prefix)|ALMANAC_)/.test(name),
  ),
);

/**
 * Follows a Dockerfile's own lines without Docker: each stage is a folder under `scratch`, in which `/app` is found.
 * The base image, the user and the volume are only recorded. A line of any other kind throws.
 */
export function buildImage(context, scratch) {
  const stages = new Map();
  let stage;
  const inside = (text) => text.replace(/^\/app\b/, join(stage.root, "app"));
  const place = (path) => (path.startsWith("/") ? join(stage.root, path) : join(stage.cwd, path));
  const record = (name) => (rest) => (stage[name] = rest);
  const words = (name) => (rest) => (stage[name] = JSON.parse(rest.slice(rest.indexOf("["))).map(inside));
  const assign = (name) => (rest) => (stage[name][rest.split("=")[0]] = inside(rest.slice(rest.indexOf("=") + 1)));
  const instructions = {
    FROM(rest) {
      const [base, , name = "last"] = rest.split(" ");
      stage = { base, root: join(scratch, name), cwd: join(scratch, name), env: {}, args: {} };
      stages.set(name, stage);
    },
    WORKDIR(path) {
      stage.cwd = place(path);
      mkdirSync(stage.cwd, { recursive: true });
    },
    COPY(rest) {
      const from = stages.get(/--from=(\S+)/.exec(rest)?.[1])?.root ?? context;
      const paths = rest.split(" ").filter((word) => !word.startsWith("--"));
      const to = place(paths.pop());
      for (const source of paths.map((path) => join(from, path))) {
        cpSync(source, statSync(source).isDirectory() ? to : join(to, basename(source)), { recursive: true });
      }
    },
    RUN(script) {
      const env = { ...builderEnvironment, ...bareEnvironment, ...stage.args, ...stage.env };
      execFileSync("sh", ["-c", script], { cwd: stage.cwd, env, stdio: "pipe" });
    },
    ARG: assign("args"),
    ENV: assign("env"),
    USER: record("user"),
    VOLUME: record("volume"),
    EXPOSE: record("port"),
    HEALTHCHECK: words("healthCheck"),
    ENTRYPOINT: words("entryPoint"),
    CMD: words("command"),
  };
  for (const [, name, rest] of readFileSync(join(context, "Dockerfile"), "utf8").matchAll(/^([^#\s]+) (.*)/gm)) {
    instructions[name](rest);
  }
  return stage;
}
