// The patient page and its risk over time, from the reads of the chart to their JSON.

import { ForechartError } from '../../platform/errors.js';
import type { Catalog } from '../../services/catalog.js';
import { inReadingOrder } from '../../services/services.js';
import type { Read } from '../../sources/fhir/shared-reads.js';
import { findVisit } from '../../timeline/timeline.js';
import type * as Api from '../../views/app/api.js';
import { bannerOf } from '../../views/app/banner.js';
import { explained } from '../../views/app/draft.js';
import { historyOf } from '../../views/app/history.js';
import { type Locate, locatorOf, timelineOf, unmappedOf } from '../../views/app/timeline.js';
import type { Access } from './access.js';
import { assess, type Assessment } from './assess.js';
import { readChart, type WholeChart } from './chart.js';

export interface PageJob {
  readonly kind: 'page' | 'history';
  readonly access: Access;
  readonly launch: { readonly patientId: string; readonly encounterId?: string; readonly focus?: Api.Focus };
  /** What the user chose. */
  readonly query: { readonly encounter?: string; readonly finding?: string };
  readonly isCoder: boolean;
  readonly now: number;
}

export interface PageResult {
  readonly json: string;
  /** For the request's log line. */
  readonly log?: object;
}

interface Case extends WholeChart {
  readonly encounterId?: string;
  readonly locate: Locate;
  readonly assessments: readonly Assessment[];
}

async function caseOf({ access, launch, query, isCoder, now }: PageJob, catalog: Catalog, read: Read): Promise<Case> {
  // A chosen encounter is looked for only among the patient's own.
  const whole = await readChart(launch, access, catalog, now, read);
  const encounterId = query.encounter ?? launch.encounterId;
  const isOwn = encounterId === launch.encounterId;
  if (!isOwn && !findVisit(whole.timeline, encounterId!)) {
    throw new ForechartError('not-found', 'The patient has no valid, dated Encounter with that id.');
  }
  const locate = locatorOf(whole.timeline);
  const question = {
    terminology: catalog.terminology,
    locate,
    visits: whole.timeline.visits,
    now,
    encounterId,
    isCoder,
    openedFrom: isOwn ? launch.focus?.service : undefined,
  };
  const assessments = await Promise.all(
    inReadingOrder(catalog.services.values()).map((service) => assess(service, whole.timelineFor(service), question)),
  );
  return { ...whole, encounterId, locate, assessments };
}

async function sectionOf(
  { service, occasion, status, drafts, notes }: Assessment,
  locate: Locate,
): Promise<Api.Section> {
  const findings = await Promise.all(drafts.map((draft) => explained(draft, locate)));
  const { id, task, title } = service;
  return { service: id, kind: task, title, status, encounterId: occasion.visit?.id, findings, notes };
}

export async function doPage(job: PageJob, catalog: Catalog, read: Read): Promise<PageResult> {
  const { launch, now } = job;
  const { chart, timeline, encounterId, locate, assessments } = await caseOf(job, catalog, read);
  const page: Api.PatientPage = {
    at: now,
    patient: bannerOf(chart.all('Patient').get(launch.patientId), timeline, now),
    encounterId,
    focus: launch.focus,
    sections: await Promise.all(assessments.map((assessment) => sectionOf(assessment, locate))),
    timeline: timelineOf(timeline, chart, { terminology: catalog.terminology, models: catalog.models.values(), now }),
    unread: timeline.gaps.map(({ kind, description }) => ({ kind, text: description })),
    unmapped: unmappedOf(timeline),
  };
  const log = { events: timeline.events.length, unread: page.unread.map(({ text }) => text) };
  return { json: JSON.stringify(page), log };
}

export async function doHistory(job: PageJob, catalog: Catalog, read: Read): Promise<PageResult> {
  const key = job.query.finding;
  const series: Api.RiskHistory['series'][number][] = [];
  for (const { drafts, timeline, occasion } of (await caseOf(job, catalog, read)).assessments) {
    const wanted = drafts.filter(({ finding }) => key === undefined || finding.key === key);
    series.push(...(await historyOf(wanted, timeline, occasion)));
  }
  if (key !== undefined && series.length === 0) {
    throw new ForechartError('not-found', 'The patient has no scored finding with that key.');
  }
  return { json: JSON.stringify({ series } satisfies Api.RiskHistory) };
}
