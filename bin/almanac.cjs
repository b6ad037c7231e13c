#!/usr/bin/env node
// Each DuckDB query takes a thread of Node's pool, and the four that it has by default also do all work on files.
// The pool is sized at its first use, which loading an ES module is: hence this file, in CommonJS.
process.env.UV_THREADPOOL_SIZE ??= "32";
void import("../dist/cli.js");
