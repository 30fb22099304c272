// Conditions that a visit's drugs point to: ones that were diagnosed before, and ones that go with the drug.

import { STAY_LOOKBACK_DAYS, visitWindow } from '../../features/stay/stay.js';
import { DAY_MS } from '../../platform/time.js';
import type { AuditLabelInfo, Model, Scores } from '../../scoring/model.js';
import { icd10cm, icd10cmTitle } from '../../terminology/icd10cm.js';
import { readAllValueSets, readValueSets } from '../../terminology/value-sets.js';
import { bareCode, categoryOf, type TimelineEvent, type Visit } from '../../timeline/timeline.js';
import { isAcuteEvent, isShowable, relativesOf } from '../card-rules.js';
import { isExcepted, isRaisedOnRenewal } from './drug-exceptions.js';
import { type AuditedVisit, missingKey, PRIORITIES, type Undocumented } from './finding.js';
import { lastOfEach, support } from './indicator.js';

const CHRONIC_TREATMENTS = readAllValueSets('chronic-treatments');
const isWardRoutine = readValueSets('audit-criteria')('ward-routine');

/** The least share of a drug's takers who have the condition, for the drug to speak for it with no earlier diagnosis. */
const SPECIFIC_SHARE = 0.5;

const OTHER_USE = 'The drugs are for another condition, or to prevent one';

interface Use {
  readonly label: number;
  readonly info: AuditLabelInfo;
}

const usesByModel = new WeakMap<Model, Map<string, Use[]>>();

/** By drug, the categories that it goes with. */
function usesOf(model: Model): Map<string, Use[]> {
  if (!usesByModel.has(model)) {
    const uses = new Map<string, Use[]>();
    model.audit!.forEach((info, label) => {
      if (info.reads !== 'companions') return;
      const drugs = new Set([...Object.keys(info.treatedBy), ...(CHRONIC_TREATMENTS.get(info.code) ?? [])]);
      for (const drug of drugs) uses.set(drug, [...(uses.get(drug) ?? []), { label, info }]);
    });
    usesByModel.set(model, uses);
  }
  return usesByModel.get(model)!;
}

/**
 * Whether an outpatient's query would repeat one: since the condition was last diagnosed, and in this calendar year,
 * another visit had a drug for it. What is not raised on renewal has no new year. It looks no further back than the
 * audit reads drugs, so that a hook and a batch agree.
 */
function isRepeat(
  { stay }: AuditedVisit,
  visits: readonly Visit[],
  category: string,
  treats: (drug: string) => boolean,
  diagnosis: TimelineEvent | undefined,
): boolean {
  if (stay.inpatient) return false;
  const isYearly = isRaisedOnRenewal(category);
  if (!isYearly && diagnosis && stay.start - diagnosis.time > STAY_LOOKBACK_DAYS * DAY_MS) return true;
  const yearStart = isYearly ? Date.UTC(new Date(stay.start).getUTCFullYear()) : -Infinity;
  const since = Math.max(yearStart, (diagnosis?.time ?? -Infinity) + 1);
  const between = visits.filter(
    ({ id, start, state }) => start >= since && start < stay.start && state !== 'planned' && id !== diagnosis?.visit,
  );
  const ids = new Set(between.map(({ id }) => id));
  const windows = between.map((visit) => visitWindow(visit, visit.start));
  return stay.drugs.before.some(
    ({ code, visit, time }) =>
      treats(code) &&
      (visit === undefined ? windows.some(({ from, to }) => time >= from && time <= to) : ids.has(visit)),
  );
}

/** A drug is no indicator where the visit has another diagnosis that it goes with. */
export function treatedFindings(
  audited: AuditedVisit,
  visits: readonly Visit[],
  model: Model,
  scores: Scores,
): Undocumented[] {
  const { stay, coding } = audited;
  const uses = usesOf(model);
  const stated = new Set(coding.all.flatMap(({ code }) => [categoryOf(code), ...relativesOf(categoryOf(code))]));
  const candidates = new Map<number, { info: AuditLabelInfo; drugs: TimelineEvent[] }>();
  for (const drug of lastOfEach((code) => uses.has(code), stay.drugs.during)) {
    const possible = uses.get(drug.code)!;
    if (possible.some(({ info }) => stated.has(info.code))) continue;
    for (const { label, info } of possible) {
      if (!candidates.has(label)) candidates.set(label, { info, drugs: [] });
      candidates.get(label)!.drugs.push(drug);
    }
  }

  return [...candidates].flatMap(([label, { info, drugs }]): Undocumented[] => {
    const { code, name } = info;
    if (!isShowable(code, stay.age, stay.sex) || isAcuteEvent(`ICD10CM/${code}`)) return [];
    const about = { kind: 'undocumented', key: missingKey(code), code, name } as const;
    const given = (events: readonly TimelineEvent[]): ReturnType<typeof support> =>
      support('Drugs of this visit', events);
    const specific = drugs.filter((drug) => !(stay.inpatient && isWardRoutine(drug.code)));

    const earlier = stay.earlierDiagnoses.findLast((event) => categoryOf(event.code) === code && !event.provisional);
    const treats = (drug: string): boolean => uses.get(drug)?.some((use) => use.label === label) === true;
    if (isRepeat(audited, visits, code, treats, earlier)) return [];
    if (earlier && !earlier.resolved && icd10cm.isChronic(bareCode(earlier.code)) && specific.length > 0) {
      if (isExcepted('still-treated', code, coding.all)) return [];
      const indicators = [...given(specific), ...support('Diagnosed before this visit', [earlier])];
      const choices = [
        `${icd10cmTitle(bareCode(earlier.code)) ?? name}: still present`,
        'Past history only',
        OTHER_USE,
      ];
      return [{ ...about, rule: 'still-treated', choices, indicators, priority: PRIORITIES.stillTreated }];
    }
    if (isExcepted('drug-model', code, coding.all)) return [];
    const probability = scores.probabilities[label]!;
    const telling = specific.filter((drug) => (info.treatedBy[drug.code] ?? 0) >= SPECIFIC_SHARE);
    if (telling.length === 0 || probability < (info.thresholds[stay.inpatient ? 1 : 0].missing ?? Infinity)) return [];
    const priority = PRIORITIES.drugs + probability / 10;
    const choices = ['A present condition that the drugs treat (please name it)', OTHER_USE];
    return [{ ...about, rule: 'drug-model', choices, indicators: given(telling), probability, priority }];
  });
}
