import { DIAGNOSES, LABS } from '../../features/stay/concepts.js';
import { belongsTo, type Stay, stayOf, visitWindow } from '../../features/stay/stay.js';
import { DAY_MS } from '../../platform/time.js';
import type { Model } from '../../scoring/model.js';
import type { ValueSet } from '../../terminology/value-sets.js';
import { isOnVisit, type Omission, type Timeline, type Visit } from '../../timeline/timeline.js';
import { type Finding, hasWholeDiagnoses, limitsOf, type Occasion, type Report, strongestDrivers } from '../finding.js';
import { diabetesIndicators } from './diabetes.js';
import type { Indicator } from './indicator.js';
import { acuteKidneyInjuryIndicators, chronicKidneyDiseaseIndicators, lacksGfr } from './kidney.js';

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
  /** Words by which to know the diagnosis itself when it is not mapped. */
  readonly names: RegExp;
  readonly cannotTell?: (stay: Stay) => boolean;
}

const CONDITIONS: readonly AuditedCondition[] = [
  {
    code: 'N17',
    name: 'acute kidney injury',
    settledBy: [DIAGNOSES.acuteKidneyInjury, DIAGNOSES.endStageRenalDisease],
    indicators: acuteKidneyInjuryIndicators,
    tests: [LABS.creatinine],
    testNames: /\b(?:creat(?!ine\b)|s?cr\b)/i,
    names: /\b(?:aki|arf|atn)\b|acute (?:kidney|renal|tubular)/i,
  },
  {
    code: 'N18',
    name: 'chronic kidney disease',
    settledBy: [DIAGNOSES.chronicKidneyDisease],
    indicators: chronicKidneyDiseaseIndicators,
    tests: [LABS.creatinine, LABS.egfr],
    testNames: /\b(?:creat(?!ine\b)|s?cr\b)|gfr/i,
    names: /\b(?:ckd|esrd)|(?:chronic|end.stage) (?:kidney|renal)/i,
    cannotTell: lacksGfr,
  },
  {
    code: 'E11',
    name: 'diabetes mellitus',
    settledBy: [DIAGNOSES.diabetes, DIAGNOSES.diabetesOfPregnancy],
    indicators: diabetesIndicators,
    tests: [LABS.glucose, LABS.fastingGlucose, LABS.hba1c],
    testNames: /\bglu|a1c/i,
    names: /\bdiabet|\b(?:t[12]|n?id)?dm\b/i,
  },
];

export interface AuditReport extends Report<SuspectedCondition> {
  /** The conditions that were not raised and that a whole chart might have shown. */
  readonly notAssessed: readonly string[];
}

const NOT_BLOOD = /urine|fluid|csf|ascites|pleural|ratio|clearance|estimated average/i;

/** Whether a result that could have shown the condition was lost in mapping. */
function lostResult({ tests, testNames }: AuditedCondition, stay: Stay, unmapped: readonly Omission[]): boolean {
  const measured = tests.some((code) => stay.results(code).during.length > 0);
  return unmapped.some(({ kind, reason, code, label, coding }) => {
    if (kind !== 'measurement') return false;
    if (reason !== 'code') return code !== undefined && tests.includes(code);
    // A LOINC code that we lack is another test. A local one may be any, if ours is missing.
    if (coding?.includes('loinc.org')) return false;
    return !measured || (testNames.test(label) && !NOT_BLOOD.test(label));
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
  const { to } = visitWindow(visit, at);
  const isDuring = belongsTo(timeline, at, visit);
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
  if (!hasWholeDiagnoses(timeline)) {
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
    const isLikely = probability >= threshold || indicators.some(({ decisive }) => decisive);
    const mayBeCoded = limits.unmapped.some(({ kind, label }) => kind === 'diagnosis' && condition.names.test(label));
    if (bears && isLikely && !mayBeCoded) {
      findings.push({
        code,
        name,
        probability,
        indicators,
        drivers: strongestDrivers(await scores.explain(label), DRIVERS_SHOWN),
      });
    } else if (
      (bears && isLikely) ||
      limits.unread.length > 0 ||
      lostResult(condition, stay, limits.unmapped) ||
      condition.cannotTell?.(stay)
    ) {
      notAssessed.push(name);
    }
  }
  findings.sort((a, b) => b.probability - a.probability);
  return { findings: findings.slice(0, cardLimit), notAssessed, limits, model, patient };
}
