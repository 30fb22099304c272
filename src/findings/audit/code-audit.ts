import { DIAGNOSES, LABS } from '../../features/stay/concepts.js';
import { type Stay, stayOf, visitWindow } from '../../features/stay/stay.js';
import { DAY_MS } from '../../platform/time.js';
import type { Model } from '../../scoring/model.js';
import type { ValueSet } from '../../terminology/value-sets.js';
import type { Omission, Timeline, Visit } from '../../timeline/timeline.js';
import { type Finding, isOnVisit, limitsOf, type Occasion, type Report, strongestDrivers } from '../finding.js';
import { diabetesIndicators } from './diabetes.js';
import type { Indicator } from './indicator.js';
import { acuteKidneyInjuryIndicators, chronicKidneyDiseaseIndicators } from './kidney.js';

const DRIVERS_SHOWN = 3;

export interface CodeAuditSettings {
  /** The least probability at which a condition is raised: when a criterion is met, and on other indicators alone. */
  readonly thresholds: { readonly withCriterion: number; readonly withIndicator: number };
  readonly cardLimit: number;
}

export interface SuspectedCondition extends Finding {
  readonly name: string;
  /** Never empty: a model alone raises no query. */
  readonly indicators: readonly Indicator[];
}

interface AuditedCondition {
  readonly code: string;
  readonly name: string;
  /** A visit with any of these codes has the condition, or one that explains its signs. */
  readonly settledBy: readonly ValueSet[];
  readonly indicators: (stay: Stay) => Indicator[];
  /** The tests that show it, and words by which to know them when they are not mapped. */
  readonly tests: readonly string[];
  readonly testNames: RegExp;
}

const CONDITIONS: readonly AuditedCondition[] = [
  {
    code: 'N17',
    name: 'acute kidney injury',
    settledBy: [DIAGNOSES.acuteKidneyInjury, DIAGNOSES.endStageRenalDisease],
    indicators: acuteKidneyInjuryIndicators,
    tests: [LABS.creatinine],
    testNames: /creatinine/i,
  },
  {
    code: 'N18',
    name: 'chronic kidney disease',
    settledBy: [DIAGNOSES.chronicKidneyDisease],
    indicators: chronicKidneyDiseaseIndicators,
    tests: [LABS.creatinine, LABS.egfr],
    testNames: /creatinine|gfr/i,
  },
  {
    code: 'E11',
    name: 'diabetes mellitus',
    settledBy: [DIAGNOSES.diabetes, DIAGNOSES.diabetesOfPregnancy],
    indicators: diabetesIndicators,
    tests: [LABS.glucose, LABS.fastingGlucose, LABS.hba1c],
    testNames: /glucose|a1c/i,
  },
];

export interface AuditReport extends Report<SuspectedCondition> {
  /** The conditions that were not raised and that a whole chart might have shown. */
  readonly notAssessed: readonly string[];
}

/** Whether a result that could have shown the condition was lost in mapping. */
function lostResult({ tests, testNames }: AuditedCondition, stay: Stay, unmapped: readonly Omission[]): boolean {
  const measured = tests.some((code) => stay.results(code).during.length > 0);
  return unmapped.some(({ kind, reason, code, label }) => {
    if (kind !== 'measurement') return false;
    if (code === undefined) return !measured && testNames.test(label);
    return tests.includes(code) && (reason === 'unit' || !measured);
  });
}

/** The conditions that the visit's results, drugs and history point to, and that its diagnoses lack. */
export async function auditCodes(
  model: Model,
  timeline: Timeline,
  occasion: Occasion & { readonly visit: Visit },
  { thresholds, cardLimit }: CodeAuditSettings,
): Promise<AuditReport> {
  const { at, visit, codedBy } = occasion;
  const { from, to } = visitWindow(visit, at);
  const isDuring = ({ visit: id, time = to }: { visit?: string; time?: number }): boolean =>
    id === undefined ? time >= from && time <= to : id === visit.id;
  const scores = await model.score(timeline, occasion);
  const limits = limitsOf(
    timeline,
    ['visit', 'diagnosis', 'measurement', 'drug', 'procedure'],
    isDuring,
    scores.outOfRange,
  );

  const stay = stayOf(timeline, at, visit);
  const patient = { age: stay.age, sex: stay.sex };
  const coded = timeline.events.filter(
    (event) => event.kind === 'diagnosis' && event.known <= codedBy && isOnVisit(event, visit, to + DAY_MS),
  );
  const open = CONDITIONS.filter(
    ({ code, settledBy }) =>
      model.labels.includes(code) && !coded.some((own) => settledBy.some((has) => has(own.code))),
  );
  // Without all of the visit's diagnoses, nothing can be called missing from them.
  if (timeline.gaps.some(({ essential, kind }) => essential && kind === 'diagnosis')) {
    return { findings: [], notAssessed: open.map(({ name }) => name), limits, model, patient };
  }

  const findings: SuspectedCondition[] = [];
  const notAssessed: string[] = [];
  for (const condition of open) {
    const { code, name } = condition;
    const label = model.labels.indexOf(code);
    const probability = scores.probabilities[label]!;
    const indicators = condition.indicators(stay);
    const threshold = indicators.some(({ criterion }) => criterion)
      ? thresholds.withCriterion
      : thresholds.withIndicator;
    // A chronic disease bears on any stay, but on an office visit only if it was tested or treated there.
    const bears = indicators.some(
      ({ events }) => stay.inpatient || events.some((event) => event.kind !== 'diagnosis' && isDuring(event)),
    );
    if (bears && probability >= threshold) {
      findings.push({
        code,
        name,
        probability,
        indicators,
        drivers: await strongestDrivers(scores, label, DRIVERS_SHOWN),
      });
    } else if (limits.unread.length > 0 || lostResult(condition, stay, limits.unmapped)) {
      notAssessed.push(name);
    }
  }
  findings.sort((a, b) => b.probability - a.probability);
  return { findings: findings.slice(0, cardLimit), notAssessed, limits, model, patient };
}
