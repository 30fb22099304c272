// Whether a claim of the date could carry the code. Where the releases at hand cannot tell, nothing is raised.
import { memoize } from '../../platform/memo.js';
import { type Release, releaseOn, SHIPPED, unlistedPeriod } from '../../terminology/icd10cm-releases.js';
import {
  billablePeriod,
  icd10cm,
  icd10cmTitle,
  loadIcd10cmRows,
  nearestIcd10cm,
  undotted,
  WELL_FORMED,
} from '../../terminology/icd10cm.js';
import { makeEdit, type Certainty, type Edit } from './edit.js';
import { loadRuleTable } from './rule-table.js';

const IN_FORCE = 'The discharge or service date chooses the release.';
const FULL_LENGTH =
  'A code is invalid unless it has all the characters that it requires, any seventh character included ' +
  '(Official Guidelines I.B.2).';

const periodOf = memoize(billablePeriod);

export function validityEdit(code: string, date: string): Edit | undefined {
  const release = releaseOn(date);
  if (release.codes && WELL_FORMED.test(code)) return byImportedRelease(code, date, release);
  const period = periodOf(code);
  if (!period) return loadIcd10cmRows()(undotted(code)) ? heading(code) : unknown(code, date);

  const { from, until } = period;
  if (from <= date && (!until || date < until)) return undefined;
  // A code listed on one side of a gap and not on the other changed at some time within it.
  const gap = unlistedPeriod(code, date);
  if (gap && (from === gap.until || (until !== undefined && until >= gap.from && until <= date))) return undefined;

  const [summary, fact] =
    date < from
      ? [`${code} was not yet billable on ${date}`, `is first listed as billable on ${from}`]
      : [`${code} was no longer billable on ${date}`, 'had been subdivided or deleted by then'];
  const explanation = `${named(code)} ${fact}. ${IN_FORCE} ${FULL_LENGTH}`;
  return makeEdit(code, { rule: 'not-billable', codes: [code], summary, explanation, certainty: 'certain' });
}

function byImportedRelease(code: string, date: string, { codes, name, edition, until }: Release): Edit | undefined {
  if (icd10cm.isBillable(code, date)) return undefined;
  if (codes?.get(undotted(code))?.[0] === '0') return heading(code);
  const isKnown = icd10cm.has(code);
  const april = `${until.slice(0, 4)}-04-01`;
  const [certainty, doubt]: [Certainty, string] =
    date >= until
      ? ['review', ` It may be a newer code: look it up in the release in force on ${date}.`]
      : edition < april && april <= date
        ? ['likely', ` The update of ${april} has not been imported, and may have added it.`]
        : ['certain', ''];
  const summary = isKnown ? `${code} was not billable on ${date}` : `${code} is not in ICD-10-CM ${name}`;
  const explanation = `${name} does not list ${isKnown ? named(code) : code} as billable on that date.${doubt} ${IN_FORCE} ${FULL_LENGTH}`;
  return makeEdit(code, {
    rule: isKnown ? 'not-billable' : 'invalid-code',
    codes: [code],
    summary,
    explanation,
    certainty,
  });
}

function named(code: string): string {
  return `${code} (${icd10cmTitle(code)})`;
}

function heading(code: string): Edit {
  return makeEdit(code, {
    rule: 'not-billable',
    codes: [code],
    summary: `${code} is a heading and needs more characters`,
    explanation: `${named(code)} has codes below it. ${FULL_LENGTH}`,
    certainty: 'certain',
  });
}

function unknown(code: string, date: string): Edit | undefined {
  const invalid = (certainty: Certainty, summary: string, explanation: string): Edit =>
    makeEdit(code, { rule: 'invalid-code', codes: [code], summary, explanation, certainty });

  if (!WELL_FORMED.test(code)) {
    const form = 'A code has three to seven letters and digits, and begins with a letter (Official Guidelines I.A.2).';
    return invalid('certain', `Not in the form of an ICD-10-CM code: ${code}`, form);
  }

  const nearest = nearestIcd10cm(code, loadIcd10cmRows());
  const summary = `${code} is not in ICD-10-CM ${SHIPPED.name}`;
  const fact =
    `The ${SHIPPED.name} tabular list has no such code (Official Guidelines I.A.2, I.B.2).` +
    (nearest ? ` The nearest above it is ${named(nearest)}.` : '');

  const mayBeDeleted = loadRuleTable().groups.withDeletedCodes.includes(code);
  if (date >= SHIPPED.until) {
    if (mayBeDeleted)
      return invalid('likely', summary, `${fact} Earlier releases deleted codes in this part of the list.`);
    const wasSubdivided = nearest !== undefined && periodOf(nearest)?.until === SHIPPED.until;
    if (wasSubdivided) return undefined;
    const doubt = `It may be a newer code: look it up in the release in force on ${date}.`;
    return invalid('review', `${summary}; check that a later release added it`, `${fact} ${doubt}`);
  }
  if (date >= SHIPPED.from) return invalid('certain', summary, fact);
  if (mayBeDeleted) return undefined;
  return invalid('likely', summary, `${fact} Nor is it known to have been deleted from an earlier release.`);
}
