import { DAY_MS } from '../platform/time.js';
import type { Model } from '../scoring/model.js';
import type { Terminology } from '../terminology/terminology.js';
import {
  ageInYears,
  bareCode,
  categoryOf,
  type EventKind,
  type Timeline,
  type TimelineEvent,
} from '../timeline/timeline.js';
import { isSensitive, isShowable, relativesOf, type SensitiveGroup } from './card-rules.js';
import {
  type Finding,
  hasWholeDiagnoses,
  isCalibrated,
  isOnVisit,
  limitsOf,
  type Occasion,
  type Report,
  strongestDrivers,
} from './finding.js';
import { ownBillableCodes } from './suggested-codes.js';

const DRIVERS_SHOWN = 2;

interface Pair {
  readonly recurring: number;
  readonly new: number;
}

export interface LikelyDiagnosesSettings {
  /** The least probability at which a code is shown. */
  readonly thresholds: Pair;
  readonly codeLimits: Pair;
  readonly holdBackNew: readonly SensitiveGroup[];
}

export interface LikelyDiagnosis extends Finding {
  /** The last time that the patient had the category. Missing when it is new. */
  readonly previous?: TimelineEvent;
  /** `previous` is older than the model reads, so the probability is that of a patient who never had it. */
  readonly beyondLookback: boolean;
  /** The patient's own last codes in the category, those that can be billed for this visit. */
  readonly billableCodes: readonly string[];
}

/** Each category's entries, oldest first, and the categories that the visit already has. */
function historyOf(
  timeline: Timeline,
  { at, visit, codedBy }: Occasion,
): { history: Map<string, TimelineEvent[]>; onVisit: Set<string> } {
  const history = new Map<string, TimelineEvent[]>();
  const onVisit = new Set<string>();
  for (const event of timeline.events) {
    if (event.kind !== 'diagnosis') continue;
    const category = categoryOf(event.code);
    if (visit && event.known <= codedBy && isOnVisit(event, visit, visit.end ?? at)) onVisit.add(category);
    else if (event.known > at) continue;
    else if (history.has(category)) history.get(category)?.push(event);
    else history.set(category, [event]);
  }
  return { history, onVisit };
}

export interface LikelyReport extends Report<LikelyDiagnosis> {
  /** The patient's recent chronic categories that the model has no score for. */
  readonly unscored: readonly string[];
}

/** The categories most likely to be coded at this visit, recurring ones first, each group by falling probability. */
export async function findLikelyDiagnoses(
  model: Model,
  terminology: Terminology,
  timeline: Timeline,
  occasion: Occasion,
  { thresholds, codeLimits, holdBackNew }: LikelyDiagnosesSettings,
): Promise<LikelyReport> {
  const { at } = occasion;
  const scores = await model.score(timeline, occasion);
  const since = (kind: EventKind): number => at - (model.lookbackDays[kind] ?? 0) * DAY_MS;
  const limits = limitsOf(
    timeline,
    // Encounters date the Conditions that have no date of their own.
    [...(Object.keys(model.lookbackDays) as EventKind[]), 'visit'],
    ({ kind, time = at }) => time >= since(kind as EventKind) && time <= at,
    scores.outOfRange,
  );

  const patient = { age: ageInYears(timeline, at), sex: timeline.sex };
  const { history, onVisit } = historyOf(timeline, occasion);
  const isRecent = (entries: readonly TimelineEvent[]): boolean => entries.at(-1)!.time >= since('diagnosis');
  // With no diagnosis to go by, a ranking says only what is common at the patient's age.
  const informed = onVisit.size > 0 || [...history.values()].some(isRecent);
  if (!informed || (timeline.death ?? Infinity) <= at) return { findings: [], unscored: [], limits, model, patient };

  const historyIsWhole = hasWholeDiagnoses(timeline);
  const mayShow = (code: string): boolean => {
    const entries = history.get(code) ?? [];
    const lastHad = entries.at(-1)?.time ?? -Infinity;
    const supersedes = (other: string): boolean =>
      onVisit.has(other) || (history.get(other)?.at(-1)?.time ?? -Infinity) > lastHad;
    const isConfirmed = entries.some(({ provisional }) => !provisional);
    return (
      isShowable(code, patient.age, patient.sex) &&
      !relativesOf(code).some(supersedes) &&
      (isConfirmed || !isSensitive(code, holdBackNew))
    );
  };
  const probabilityOf = (label: number): number => scores.probabilities[label]!;
  const best = (recurring: boolean, threshold: number, limit: number): number[] => {
    const labels: number[] = [];
    model.labels.forEach((code, label) => {
      if (probabilityOf(label) >= threshold && history.has(code) === recurring && !onVisit.has(code))
        labels.push(label);
    });
    const chosen: number[] = [];
    for (const label of labels.sort((a, b) => probabilityOf(b) - probabilityOf(a))) {
      if (chosen.length === limit) break;
      const code = model.labels[label]!;
      if (mayShow(code)) chosen.push(label);
    }
    return chosen;
  };

  const choose = (least: Pair, most: Pair): number[] => [
    ...best(true, least.recurring, most.recurring),
    ...(historyIsWhole ? best(false, least.new, most.new) : []),
  ];
  let chosen = choose(thresholds, codeLimits);
  // Where the probabilities are not to be trusted, neither is their falling short. The top of the ranking still is.
  if (chosen.length === 0 && !isCalibrated(limits)) chosen = choose({ recurring: 0, new: 0 }, codeLimits).slice(0, 2);

  const findings = chosen.map(async (label): Promise<LikelyDiagnosis> => {
    const code = model.labels[label]!;
    const entries = history.get(code);
    return {
      code,
      probability: probabilityOf(label),
      drivers: strongestDrivers(await scores.explain(label), DRIVERS_SHOWN),
      previous: entries?.at(-1),
      beyondLookback: entries !== undefined && !isRecent(entries),
      billableCodes: ownBillableCodes(entries ?? [], terminology, occasion),
    };
  });
  const unscored = [...history]
    .filter(([code, entries]) => isRecent(entries) && !onVisit.has(code) && !model.labels.includes(code))
    .filter(([code, entries]) => terminology.icd10cm.isChronic(bareCode(entries.at(-1)!.code)) && mayShow(code))
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([code]) => code);
  return { findings: await Promise.all(findings), unscored, limits, model, patient };
}
