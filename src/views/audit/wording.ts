// An audit's findings in plain text, for cards and the worklist alike.

import type { AuditedVisit, AuditFinding, Undocumented, Unsupported } from '../../findings/audit/finding.js';
import { type Indicator, presentOnAdmission } from '../../findings/audit/indicator.js';
import type { Evidence } from '../../store/audit-record.js';
import type { Terminology } from '../../terminology/terminology.js';
import { bareCode, categoryOf, type TimelineEvent, type Visit } from '../../timeline/timeline.js';
import { dateOf, describeEvent, shortTitle } from '../phrases.js';

const MAX_ENTRIES = 20;
const MAX_CITED = 3;

export const nounOf = ({ code }: Visit): string => (code === 'Visit/IP' ? 'stay' : 'visit');

/** A patient with type 1 diabetes is not suspected of type 2. */
export function shownCode({ code, kind, indicators }: AuditFinding): string {
  if (kind !== 'undocumented' || code !== 'E11') return code;
  const earlier = indicators.flatMap(({ events }) => events).find((event) => event.kind === 'diagnosis')?.code ?? '';
  return earlier.startsWith('ICD10CM/E') ? categoryOf(earlier) : code;
}

export function summaryOf(finding: AuditFinding, { visit }: AuditedVisit, terminology: Terminology): string {
  const noun = nounOf(visit);
  if (finding.kind === 'edit') return finding.edit.summary;
  if (finding.kind === 'uncoded') {
    const { code } = finding.diagnosis;
    return `${shortTitle(code, terminology)} (${bareCode(code)}) is documented, and is not among this ${noun}'s codes`;
  }
  if (finding.rule === 'still-treated') {
    const title = shortTitle(finding.indicators.at(-1)!.events[0]!.code, terminology);
    return `${title} (${finding.code}) appears still treated, and is not among this ${noun}'s diagnoses`;
  }
  const what = `${finding.name} (${shownCode(finding)})`;
  if (finding.kind === 'unsupported')
    return `The structured data does not show ${what}, which this ${noun} is coded with`;
  return finding.isUnstaged
    ? `No stage is given for ${what}`
    : `Suspected ${what} is not among this ${noun}'s diagnoses`;
}

/** With `named`, a diagnosis goes by its title and not its code. */
export function evidenceOf(
  indicators: readonly Indicator[],
  audited: AuditedVisit | undefined,
  terminology: Terminology,
  named = false,
): Evidence[] {
  const describe = (event: TimelineEvent): string =>
    named && event.kind === 'diagnosis'
      ? `${terminology.title(event.code) ?? 'a diagnosis'} (${dateOf(event)})`
      : describeEvent(event, terminology);
  return indicators.map((indicator) => ({
    statement: indicator.statement,
    presentOnAdmission: audited && presentOnAdmission(indicator, audited.stay),
    entries: indicator.events.slice(-MAX_ENTRIES).map((event) => ({ text: describe(event), source: event.source })),
  }));
}

/** Whether an indicator was present on admission matters only to a query about what is missing. */
export function evidenceFor(
  finding: AuditFinding,
  audited: AuditedVisit,
  terminology: Terminology,
  named = false,
): Evidence[] {
  const isMissing = finding.kind === 'undocumented' && !finding.isUnstaged;
  return evidenceOf(finding.indicators, isMissing ? audited : undefined, terminology, named);
}

export function lineOf({ statement, entries, presentOnAdmission }: Evidence): string {
  const cited = entries.slice(-MAX_CITED).map(({ text }) => text);
  const rest = entries.length > MAX_CITED ? ', and earlier' : '';
  const timing =
    presentOnAdmission === undefined ? '' : presentOnAdmission ? '. Present on admission' : '. Arose after admission';
  return `${statement}: ${cited.join(', ')}${rest}${timing}`;
}

/** A query that follows ACDIS and AHIMA: indicators first, then an open question, and choices that do not lead. */
export interface Query {
  readonly indicators: readonly string[];
  readonly question: string;
  readonly choices: readonly string[];
  readonly closing?: string;
}

export function queryOf(finding: Undocumented | Unsupported, audited: AuditedVisit, terminology: Terminology): Query {
  const indicators = evidenceFor(finding, audited, terminology, true).map(lineOf);
  const open = ['Other (please specify)', 'Unable to determine'];
  const judgement = 'In your own clinical judgment';
  if (finding.kind === 'unsupported') {
    const choices = ['Confirmed (please give its clinical basis)', 'Ruled out', 'Past history only', ...open];
    return {
      indicators,
      choices,
      question: `The record has a diagnosis of ${finding.name}. ${judgement}, what was its status at this ${nounOf(audited.visit)}?`,
    };
  }
  if (finding.isUnstaged) {
    return {
      indicators,
      choices: [...finding.choices, ...open],
      question: `The record has a diagnosis of ${finding.name}. ${judgement}, what is its stage?`,
    };
  }
  return {
    indicators,
    question: `${judgement}, what do these indicators reflect, if anything?`,
    choices: [...finding.choices, 'Of no clinical significance', ...open],
    closing: audited.stay.inpatient
      ? 'If you give a diagnosis, please say whether it was present on admission: yes, no, or unable to determine.'
      : 'Please give a diagnosis only if it is established, and was assessed or treated at this visit.',
  };
}

export function queryText({ indicators, question, choices, closing }: Query): string {
  const lines = (mark: string, items: readonly string[]): string => items.map((item) => `${mark} ${item}`).join('\n');
  const paragraphs = [
    `Clinical indicators\n${lines('-', indicators)}`,
    `${question}\n${lines('[ ]', choices)}`,
    closing,
  ];
  return paragraphs.filter(Boolean).join('\n\n');
}
