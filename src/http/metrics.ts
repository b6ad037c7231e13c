import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";

const BUCKETS = [0.0005, 0.001, 0.0025, 0.01, 0.05, 0.25, 1, 5, 30, 300];

/** Every label takes its values from a fixed list: routes, operations, statuses or error codes. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #requests = new Histogram({
    name: "almanac_http_request_duration_seconds",
    help: "Time from a request's headers to the end of its work.",
    labelNames: ["route", "status"],
    buckets: BUCKETS,
    registers: [this.#registry],
  });
  readonly #calls = new Counter({
    name: "almanac_calls_total",
    help: "Calls of operations, by their error code or OK.",
    labelNames: ["surface", "operation", "code"],
    registers: [this.#registry],
  });
  readonly #inFlight = new Gauge({
    name: "almanac_http_requests_in_flight",
    help: "Requests under way.",
    registers: [this.#registry],
  });

  constructor() {
    collectDefaultMetrics({ register: this.#registry, eventLoopMonitoringPrecision: 100 });
  }

  get contentType(): string {
    return this.#registry.contentType;
  }

  began(): void {
    this.#inFlight.inc();
  }

  ended(route: string, status: number, seconds: number): void {
    this.#inFlight.dec();
    this.#requests.observe({ route, status }, seconds);
  }

  call(surface: string, operation: string, code: string): void {
    this.#calls.inc({ surface, operation, code });
  }

  text(): Promise<string> {
    return this.#registry.metrics();
  }
}
