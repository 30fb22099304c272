// The code audit of many past encounters.

import { auditCodes, type CodeAuditSettings } from '../findings/audit/code-audit.js';
import { csvCell } from '../platform/csv.js';
import { scoreEach } from '../scoring/batch.js';
import type { Model } from '../scoring/model.js';
import type { AuditRecord } from '../store/audit-record.js';
import type { Terminology } from '../terminology/terminology.js';
import type { Timeline, Visit } from '../timeline/timeline.js';
import { auditRecord } from '../views/audit/record.js';

export interface AuditScope {
  /** The encounters that ended between these, inclusive, are audited by what was known at `at`. */
  readonly since: number;
  readonly at: number;
  /** Office and emergency visits too, and not only stays. */
  readonly outpatient: boolean;
}

/** The worklist takes each batch in one transaction. */
const RECORDS_A_BATCH = 500;

/** In batches, in the order of the people. */
export async function* auditEach(
  model: Model,
  people: AsyncIterable<readonly Timeline[]>,
  { since, at, outpatient }: AuditScope,
  settings: CodeAuditSettings,
  terminology: Terminology,
): AsyncGenerator<AuditRecord[]> {
  const isWanted = ({ code, state, start, end = start }: Visit): boolean =>
    state === 'finished' && end >= since && end <= at && (outpatient || code === 'Visit/IP');
  const audit = async ({ timeline, visit }: { timeline: Timeline; visit: Visit }): Promise<AuditRecord> => {
    const report = await auditCodes(model, timeline, { at, visit, codedBy: at }, settings);
    return auditRecord(report, timeline.patientId, terminology);
  };
  let records: AuditRecord[] = [];
  for await (const batch of people) {
    const encounters = batch.flatMap((timeline) =>
      timeline.visits.filter(isWanted).map((visit) => ({ timeline, visit })),
    );
    for await (const some of scoreEach(encounters, audit)) {
      if (records.push(...some.map(([, record]) => record)) < RECORDS_A_BATCH) continue;
      yield records;
      records = [];
    }
  }
  if (records.length > 0) yield records;
}

export const FINDINGS_HEADER =
  'patient_id,encounter_id,encounter_at,kind,rule,code,priority,probability,summary,suggested_codes,query\n';

export function findingLines({ patientId, encounterId, encounterAt, findings }: AuditRecord): string[] {
  return findings.map(({ kind, rule, code, priority, probability, summary, suggestedCodes, query = '' }) => {
    const figures = [priority.toFixed(3), probability?.toFixed(6) ?? ''];
    const texts = (...cells: string[]): string[] => cells.map((cell) => cell && csvCell(cell));
    const cells = [...texts(patientId, encounterId), encounterAt, ...texts(kind, rule, code), ...figures];
    return `${[...cells, ...texts(summary, suggestedCodes.join(' '), query)].join()}\n`;
  });
}
