import { isCalibrated, type Person } from '../findings/finding.js';
import type { LikelyDiagnosis, LikelyReport } from '../findings/likely/likely-diagnoses.js';
import type { Driver } from '../scoring/model.js';
import type { Terminology } from '../terminology/terminology.js';
import { type CardView, makeCard, MAX_SUMMARY_LENGTH, type Subject, suggestCode } from './card.js';
import { FINDING_KEYS } from './finding-keys.js';
import { escapeMarkdown } from './markdown.js';
import { dateOf, describeDriver, describeLimits, percent, shortTitle } from './phrases.js';

const TOPIC = { code: 'LikelyDiagnoses', display: 'Likely diagnoses' };
const MAX_LISTED = 6;

export function evidenceOf(
  { code, drivers, entries, beyondLookback }: LikelyDiagnosis,
  patient: Person,
  terminology: Terminology,
): string {
  const subject = `ICD10CM/${code}`;
  const own: Driver[] = entries.length > 0 ? [{ subject, contribution: 0, events: entries }] : [];
  const phrases = [...own, ...drivers.filter((driver) => driver.subject !== subject)].map((driver) =>
    describeDriver(driver, code, patient, terminology),
  );
  if (beyondLookback) phrases[0] += ', older than the model reads';
  return phrases.join('; ') || 'common, with nothing particular in this chart';
}

/** A sentence that ends in some categories; empty if there are none. */
function listing(opening: string, codes: readonly string[]): string {
  const named = [...codes.slice(0, MAX_LISTED), ...(codes.length > MAX_LISTED ? ['…'] : [])];
  return codes.length > 0 ? `${opening} ${named.join('; ')}.` : '';
}

/** The one card of `likely-diagnoses`, if there is anything to say. */
export function likelyDiagnosesCards(
  { findings, unscored, given, limits, model, patient }: LikelyReport,
  subject: Subject,
  terminology: Terminology,
): CardView[] {
  const notes = describeLimits(limits, model);
  if (findings.length === 0) {
    const lostDiagnoses = limits.unmapped.some(({ kind }) => kind === 'diagnosis');
    if (limits.unread.length === 0 && !lostDiagnoses) return [];
    const summary = 'Likely diagnoses not assessed: part of the chart could not be read or mapped';
    const paragraphs = describeLimits({ ...limits, outOfRange: [] }, model).map(escapeMarkdown);
    return [{ card: makeCard({ summary, paragraphs, topic: TOPIC }), findings: [], substance: 'not assessed' }];
  }

  const calibrated = isCalibrated(limits);
  const nameOf = (code: string): string => `${code} ${shortTitle(`ICD10CM/${code}`, terminology)}`;
  const rows = findings.map((finding) => ({
    finding,
    name: nameOf(finding.code),
    chance: calibrated && !finding.beyondLookback ? ` ${percent(finding.probability)}` : '',
  }));

  const section = (heading: string, recurring: boolean): string => {
    const lines = rows
      .filter(({ finding }) => finding.entries.length > 0 === recurring)
      .map(({ finding, name, chance }, rank) => {
        const bullet = calibrated ? '-' : `${rank + 1}.`;
        return `${bullet} **${escapeMarkdown(name)}**${chance}: ${escapeMarkdown(evidenceOf(finding, patient, terminology))}`;
      });
    return lines.length > 0 ? `${heading}\n\n${lines.join('\n')}` : '';
  };

  const parts = rows.map(
    ({ finding, name, chance }) => `${name}${chance}${finding.entries.length > 0 ? '' : ' (new)'}`,
  );
  let summary = `Likely diagnoses${limits.unread.length > 0 ? ' (incomplete chart)' : ''}: ${parts[0]}`;
  for (const part of parts.slice(1, 3)) {
    if (summary.length + part.length + 2 > MAX_SUMMARY_LENGTH) break;
    summary += `; ${part}`;
  }

  const card = makeCard({
    summary,
    paragraphs: [
      listing('Ranked given what this encounter has so far:', given),
      section('**Recurring**', true),
      escapeMarkdown(listing('Also in the chart, and beyond this model:', unscored.map(nameOf))),
      section('**New** (for information; you choose the code)', false),
      escapeMarkdown([...(calibrated ? [] : ['Ranked without percentages.']), ...notes].join(' ')),
    ],
    topic: TOPIC,
    suggestions: subject.encounterId
      ? findings.flatMap(({ billableCodes }) => billableCodes.map((code) => suggestCode(code, subject, terminology)))
      : [],
  });
  const grounds = findings.map(({ code, entries }) => {
    const last = entries.at(-1);
    return last ? `${last.code} ${dateOf(last)}` : code;
  });
  return [
    {
      card,
      key: FINDING_KEYS.likely(findings[0]!.code),
      findings: findings.map(({ code, probability }) => ({ code, probability })),
      substance: grounds.sort().join(),
    },
  ];
}
