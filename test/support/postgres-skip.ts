import { beforeEach, inject } from "vitest";
import { NO_BINARIES } from "./postgres-server.ts";

beforeEach(({ skip }) => skip(!inject("postgres"), NO_BINARIES));
