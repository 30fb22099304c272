// Every label's value comes from the code or the config, never from a request. So no patient data can get into one, and
// no caller can add a series.

import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Gap } from '../../timeline/timeline.js';

const BUCKETS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

interface Answered {
  readonly route?: string;
  readonly service?: string;
  /** A configured issuer. */
  readonly client?: string;
  readonly status: number;
  readonly problem?: string;
}

export interface Readings {
  readonly isReady: boolean;
  readonly inFlight: Readonly<Record<string, number>>;
  readonly bytesInFlight: number;
  readonly threadsReady: number;
  readonly models: Iterable<{ readonly task: string; readonly version: string }>;
}

export class Metrics {
  readonly #registry = new Registry();
  readonly contentType = this.#registry.contentType;
  readonly #requests = new Counter(
    this.#about('requests_total', 'Requests, by their answer', 'route', 'service', 'client', 'status', 'problem'),
  );
  readonly #seconds = new Histogram({
    ...this.#about('request_duration_seconds', "From a request's headers to its answer", 'route', 'service'),
    buckets: BUCKETS,
  });
  readonly #cards = new Counter(this.#about('cards_total', 'Cards that were sent', 'service'));
  readonly #gaps = new Counter(
    this.#about('unread_total', 'Queries of a hook that were not read whole', 'service', 'kind'),
  );
  readonly #ready = new Gauge(this.#about('ready', '1 while /readyz answers 200'));
  readonly #inFlight = new Gauge(
    this.#about('requests_in_flight', 'Requests that were let in and have not ended', 'lane'),
  );
  readonly #bytes = new Gauge(this.#about('body_bytes_in_flight', 'The large bodies of those requests'));
  readonly #threads = new Gauge(this.#about('threads_ready', 'Chart threads that have the models in use'));
  readonly #charts = new Counter(
    this.#about('charts_total', 'Charts that were begun on, by the kind of thread', 'thread'),
  );
  readonly #models = new Gauge(this.#about('model_info', '1 for each model in use', 'task', 'version'));
  #watchesProcess = false;

  countRequest({ route = 'other', service = '', client = '', status, problem = '' }: Answered, ms: number): void {
    this.#requests.inc({ route, service, client, status, problem });
    this.#seconds.observe({ route, service }, ms / 1000);
  }

  countHook(service: string, cards: number, gaps: readonly Gap[] = []): void {
    this.#cards.inc({ service }, cards);
    for (const { kind = 'other' } of gaps) this.#gaps.inc({ service, kind });
  }

  countChart(thread: 'main' | 'chart'): void {
    this.#charts.inc({ thread });
  }

  /** In Prometheus's text format. */
  render({ isReady, inFlight, bytesInFlight, threadsReady, models }: Readings): Promise<string> {
    // These keep a timer going, which a server that nobody scrapes can do without.
    if (!this.#watchesProcess) collectDefaultMetrics({ register: this.#registry });
    this.#watchesProcess = true;
    this.#ready.set(Number(isReady));
    this.#bytes.set(bytesInFlight);
    this.#threads.set(threadsReady);
    for (const [lane, count] of Object.entries(inFlight)) this.#inFlight.set({ lane }, count);
    this.#models.reset();
    for (const { task, version } of models) this.#models.set({ task, version }, 1);
    return this.#registry.metrics();
  }

  #about(
    name: string,
    help: string,
    ...labelNames: string[]
  ): { name: string; help: string; labelNames: string[]; registers: Registry[] } {
    return { name: `forechart_${name}`, help, labelNames, registers: [this.#registry] };
  }
}
