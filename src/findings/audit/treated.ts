// Conditions that a visit's drugs point to: ones that were diagnosed before, and ones that go with the drug.

import type { AuditLabelInfo, Model, Scores } from '../../scoring/model.js';
import { icd10cm, icd10cmTitle } from '../../terminology/icd10cm.js';
import { readAllValueSets, readValueSets, type ValueSet } from '../../terminology/value-sets.js';
import { bareCode, categoryOf, type TimelineEvent } from '../../timeline/timeline.js';
import { isAcuteEvent, isShowable, relativesOf } from '../card-rules.js';
import { type AuditedVisit, missingKey, PRIORITIES, type Undocumented } from './finding.js';
import { lastOfEach, support } from './indicator.js';

const valueSet = readValueSets('audit-criteria');
const CHRONIC_TREATMENTS = readAllValueSets('chronic-treatments');
const isWardRoutine = valueSet('ward-routine');
/** These share their drugs. */
const isMoodOrAnxiety = valueSet('mood-and-anxiety');
const takesStatinAnyway = valueSet('statin-for-prevention');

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

/** A drug is no indicator where the visit has another diagnosis that it goes with. */
export function treatedFindings({ stay, coding }: AuditedVisit, model: Model, scores: Scores): Undocumented[] {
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

  const states = (has: ValueSet): boolean => coding.all.some(({ code }) => has(code));
  return [...candidates].flatMap(([label, { info, drugs }]): Undocumented[] => {
    const { code, name } = info;
    if (!isShowable(code, stay.age, stay.sex) || isAcuteEvent(`ICD10CM/${code}`)) return [];
    if (isMoodOrAnxiety(`ICD10CM/${code}`) && states(isMoodOrAnxiety)) return [];
    // A history code is the coder's answer to whether a cancer is still there.
    if (code.startsWith('C') && states((other) => other.startsWith('ICD10CM/Z85'))) return [];
    const about = { kind: 'undocumented', key: missingKey(code), code, name } as const;
    const given = (events: readonly TimelineEvent[]): ReturnType<typeof support> =>
      support('Drugs of this visit', events);
    const specific = drugs.filter((drug) => !(stay.inpatient && isWardRoutine(drug.code)));

    const earlier = stay.earlierDiagnoses.findLast((event) => categoryOf(event.code) === code && !event.provisional);
    if (earlier && !earlier.resolved && icd10cm.isChronic(bareCode(earlier.code)) && specific.length > 0) {
      const indicators = [...given(specific), ...support('Diagnosed before this visit', [earlier])];
      const choices = [
        `${icd10cmTitle(bareCode(earlier.code)) ?? name}: still present`,
        'Past history only',
        OTHER_USE,
      ];
      return [{ ...about, rule: 'still-treated', choices, indicators, priority: PRIORITIES.stillTreated }];
    }
    if (code === 'E78' && states(takesStatinAnyway)) return [];
    const probability = scores.probabilities[label]!;
    const telling = specific.filter((drug) => (info.treatedBy[drug.code] ?? 0) >= SPECIFIC_SHARE);
    if (telling.length === 0 || probability < (info.thresholds[stay.inpatient ? 1 : 0].missing ?? Infinity)) return [];
    const priority = PRIORITIES.drugs + probability / 10;
    const choices = ['A present condition that the drugs treat (please name it)', OTHER_USE];
    return [{ ...about, rule: 'drug-model', choices, indicators: given(telling), probability, priority }];
  });
}
