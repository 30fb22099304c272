import { randomUUID } from 'node:crypto';
import type { FhirResource, Patient } from 'fhir/r4.js';
import { ForechartError } from '../platform/errors.js';
import { indexResources, type ResourceIndex } from './resource-index.js';

const MAX_DROPPED = 10;

export interface SampleChart {
  readonly patient: Patient;
  /** The whole chart, the Patient included. */
  readonly resources: readonly FhirResource[];
  readonly index: ResourceIndex;
  /** It came from the user, and may be a real person's. */
  readonly dropped: boolean;
}

/** The sample EHR's patients, in memory. Each has an index of their own, which is all that their token reaches. */
export class Charts {
  readonly #charts = new Map<string, SampleChart>();
  #samples?: ResourceIndex;

  constructor(samples: readonly Pick<SampleChart, 'patient' | 'resources'>[]) {
    for (const sample of samples) this.#put({ ...sample, dropped: false });
  }

  all(): SampleChart[] {
    return [...this.#charts.values()];
  }

  get(patientId: string): SampleChart {
    const chart = this.#charts.get(patientId);
    if (!chart) throw new ForechartError('not-found', 'The demo has no such patient.');
    return chart;
  }

  /** What may be read with no token: the synthetic patients, and never a dropped one. */
  get samples(): ResourceIndex {
    return (this.#samples ??= indexResources(
      this.all().flatMap(({ dropped, resources }) => (dropped ? [] : resources)),
    ));
  }

  /** Beyond the limit, the oldest dropped patient goes. */
  drop(chart: Pick<SampleChart, 'patient' | 'resources'>): SampleChart {
    const earlier = this.all().filter(({ dropped }) => dropped);
    if (earlier.length >= MAX_DROPPED) this.#charts.delete(earlier[0]!.patient.id!);
    return this.#put({ ...chart, dropped: true });
  }

  /** Files a new resource as an EHR would, with an id and the time. */
  write(patientId: string, resource: FhirResource, now: number): FhirResource {
    const chart = this.get(patientId);
    const at = new Date(now).toISOString();
    const dated = resource.resourceType === 'Condition' ? { ...resource, recordedDate: at } : resource;
    const created = { ...dated, id: randomUUID(), meta: { lastUpdated: at } };
    this.#put({ ...chart, resources: [...chart.resources, created] });
    return created;
  }

  #put({ patient, resources, dropped }: Omit<SampleChart, 'index'>): SampleChart {
    const chart = { patient, resources, dropped, index: indexResources(resources) };
    this.#charts.set(patient.id!, chart);
    this.#samples = undefined;
    return chart;
  }
}
