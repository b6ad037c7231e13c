import { beforeEach, inject } from "vitest";

const cluster = inject("trino");

// Every store that a test opens, and every child program, then finds its catalog.
if (cluster) process.env.ALMANAC_TRINO_POSTGRES = cluster.postgresUrl;

beforeEach(({ skip }) => skip(!cluster, inject("trinoMissing")));
