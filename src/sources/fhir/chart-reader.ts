import type { FhirResource, Reference } from 'fhir/r4.js';
import pLimit from 'p-limit';
import { ForechartError } from '../../platform/errors.js';
import { OUT_OF_TIME, parseAnswer, ReadFailure } from '../../platform/http.js';
import type { Gap } from '../../timeline/timeline.js';
import { Chart } from './chart.js';
import { idOf, isResource, listOf, targetOf } from './elements.js';
import { DRUG_RECORD_TYPES, type DrugRecord, findMedication, MAX_MIXTURE_DEPTH, orderOf } from './medications.js';
import { MALFORMED_ENTRIES, type Page, pageOf } from './pages.js';
import { appliesTo, type Context, type Query, urlOf } from './queries.js';

const MAX_PAGES = 1000;
const PARALLEL_MEDICATION_READS = 8;

/** The server to read from, or why there is none. */
export type Connection = { get(link: string): Promise<Uint8Array> } | { readonly missing: string };

/** Puts a chart together for one hook call: from prefetch, key by key, and from the FHIR server for the rest. */
export class ChartReader {
  readonly chart = new Chart();
  readonly #prefetched = new Map<string, Page>();
  readonly #results = new Map<Query, Promise<Gap | undefined>>();
  readonly #found = new Map<Query, Set<unknown>>();
  /** Whether a query failed for want of time. */
  isOutOfTime = false;

  /** @throws ForechartError when prefetch holds something that is no FHIR, or is about another patient. */
  constructor(
    private readonly context: Context,
    prefetch: Readonly<Record<string, unknown>>,
    readonly connection: Connection,
    queries: readonly Query[] = [],
  ) {
    // A key that the caller made up could be patient data.
    const invalidPrefetch = (key: string, fault: string): ForechartError => {
      const name = queries.some((query) => query.key === key)
        ? `prefetch.${key}`
        : 'A key of prefetch that was not asked for';
      return new ForechartError('invalid-input', `${name} ${fault}.`);
    };
    for (const [key, value] of Object.entries(prefetch)) {
      if (value !== null && !isResource(value)) throw invalidPrefetch(key, 'is neither a FHIR resource nor null');
      const page = value === null ? { entries: [] } : pageOf(value);
      this.#prefetched.set(key, page);
      for (const entry of page.entries) this.chart.add(entry);
    }
    // Only now are all of the `urn:uuid:` names known.
    for (const [key, { entries }] of this.#prefetched) {
      if (entries.some((entry) => this.chart.isForeign(entry, context.patientId))) {
        throw invalidPrefetch(key, 'holds a resource of another patient than context.patientId');
      }
    }
  }

  /**
   * Runs the queries in parallel, each at most once, and says what they could not read.
   *
   * @throws ForechartError when nothing at all could be read of a required one.
   */
  async read(queries: readonly Query[]): Promise<Gap[]> {
    const results = queries
      .filter((query) => appliesTo(query, this.context))
      .map((query) => {
        if (!this.#results.has(query)) this.#results.set(query, this.#run(query));
        return this.#results.get(query)!;
      });
    return (await Promise.all(results)).filter((gap) => gap !== undefined);
  }

  /** Reads the Medications that the `wanted` drug records refer to. Each that stays unread is an omission later. */
  async readMedications(wanted: (record: DrugRecord) => boolean): Promise<void> {
    const { chart } = this;
    const limit = pLimit(PARALLEL_MEDICATION_READS);
    const seen = new Set<unknown>();

    const follow = async (holder: FhirResource, reference: Reference | undefined, depth: number): Promise<void> => {
      if (!reference || depth > MAX_MIXTURE_DEPTH) return;
      let medication = findMedication(chart, holder, reference);
      const target = targetOf(reference);
      if (!medication && target?.type === 'Medication' && !seen.has(target.id)) {
        seen.add(target.id);
        const resource = await limit(() => this.#get(reference.reference!)).catch(() => undefined);
        if (resource?.resourceType === 'Medication' && resource.id === target.id) chart.add({ resource });
        medication = findMedication(chart, holder, reference);
      }
      if (!medication || seen.has(medication)) return;
      seen.add(medication);
      const container = medication.contained ? medication : holder;
      await Promise.all(listOf(medication.ingredient).map((part) => follow(container, part.itemReference, depth + 1)));
    };

    const records = new Set<DrugRecord>();
    for (const record of DRUG_RECORD_TYPES.flatMap((type) => [...chart.all(type).values()])) {
      const order = orderOf(chart, record);
      if ((record.medicationReference ?? order?.medicationReference) && wanted(record))
        records.add(record).add(order ?? record);
    }
    await Promise.all([...records].map((record) => follow(record, record.medicationReference, 0)));
  }

  /** The references of what a query brought, as events have them for `source`. */
  sourcesOf(query: Query): string[] {
    return [...(this.#found.get(query) ?? [])].flatMap((id) => (typeof id === 'string' ? `${query.type}/${id}` : []));
  }

  async #get(link: string): Promise<FhirResource> {
    if ('missing' in this.connection) throw new ReadFailure(this.connection.missing);
    const answer = parseAnswer(await this.connection.get(link));
    if (!isResource(answer)) throw new ReadFailure('the server did not send FHIR');
    return answer;
  }

  async #fetchPage(link: string): Promise<Page> {
    const page = pageOf(await this.#get(link));
    // A server that ignores `patient=` sends everyone's records. Nothing that it says can be trusted.
    if (page.entries.some((entry) => this.chart.isForeign(entry, this.context.patientId))) {
      throw new ReadFailure("the server sent another patient's records");
    }
    for (const entry of page.entries) this.chart.add(entry);
    return page;
  }

  async #run(query: Query): Promise<Gap | undefined> {
    const prefetched = this.#prefetched.get(query.key);

    const found = new Set<unknown>();
    this.#found.set(query, found);
    const followed = new Set<string>();
    let malformed = 0;
    let problem: string | undefined;
    try {
      let page = prefetched ?? (await this.#fetchPage(urlOf(query, this.context)));
      const { total = 0 } = page;
      for (;;) {
        for (const entry of page.entries)
          if (entry.resource.resourceType === query.type) found.add(idOf(entry) ?? entry);
        malformed += page.malformed ?? 0;
        problem ??= page.problem;
        if (found.size === 0 && page.entries.length > 0) problem ??= `no ${query.type} among the resources that came`;
        if (page.next === undefined) break;
        if (followed.has(page.next)) throw new ReadFailure("the server's pages run in a loop");
        if (followed.add(page.next).size === MAX_PAGES) throw new ReadFailure(`there are over ${MAX_PAGES} pages`);
        page = await this.#fetchPage(page.next);
      }
      if (found.size + malformed < total) problem ??= `only ${found.size} of ${total} came`;
    } catch (error) {
      if (!(error instanceof ReadFailure)) throw error;
      problem = error.message;
      this.isOutOfTime ||= problem === OUT_OF_TIME;
    }

    if (query.type === 'Patient' && found.size === 0) problem ??= 'the EHR has no such patient';
    // One odd entry is disclosed. It does not put the rest in doubt, as a failed or cut-off search does.
    const essential = query.required && problem !== undefined;
    if (malformed > 0) problem ??= MALFORMED_ENTRIES;
    if (problem === undefined) return undefined;
    if (query.required && found.size === 0) {
      throw new ForechartError('chart-unavailable', `The required data "${query.key}" cannot be had: ${problem}.`);
    }
    return { kind: query.kind, essential, description: `${query.label} (${problem})` };
  }
}
