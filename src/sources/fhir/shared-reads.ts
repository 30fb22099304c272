// An EHR calls every service when a chart is opened, and they all want the same resources.

import { FhirClient } from './client.js';

/** All of these must be the same for two calls to share anything. */
export interface Viewer {
  readonly baseUrl: string;
  /** The EHR's own word for what this user may read. */
  readonly accessToken?: string;
  /** The client, the user, the patient and the like. */
  readonly context: readonly (string | undefined)[];
}

export type Reads = Pick<FhirClient, 'get' | 'close'>;

/** One call's way to its FHIR server. */
export type Read = (viewer: Viewer, link: string) => Promise<Uint8Array>;

interface Group {
  readonly client: FhirClient;
  readonly answers: Map<string, Promise<Uint8Array>>;
  readonly joinBy: number;
  members: number;
}

/** A later call reads for itself, so that it has nearly its whole time and sees what has been written since. */
const JOIN_WITHIN_MS = 250;

/** Calls that overlap ask the server for each URL once. Nothing is kept after the last of them has its answer. */
export class SharedReads {
  readonly #groups = new Map<string, Group>();

  open({ baseUrl, accessToken, context }: Viewer, deadlineMs: number): Reads {
    const key = JSON.stringify([baseUrl, accessToken, ...context]);
    const [latest, now] = [this.#groups.get(key), performance.now()];
    const group: Group =
      latest && now < latest.joinBy
        ? latest
        : {
            client: new FhirClient(baseUrl, accessToken, deadlineMs),
            answers: new Map(),
            joinBy: now + Math.min(JOIN_WITHIN_MS, deadlineMs / 10),
            members: 0,
          };
    this.#groups.set(key, group);
    group.members++;
    const { client, answers } = group;
    return {
      get(link) {
        if (!answers.has(link)) answers.set(link, client.get(link));
        return answers.get(link)!;
      },
      close: () => {
        if (--group.members > 0) return;
        client.close();
        if (this.#groups.get(key) === group) this.#groups.delete(key);
      },
    };
  }
}
