import { groupBy } from '../platform/groups.js';
import { DAY_MS } from '../platform/time.js';
import type { Driver, Model } from '../scoring/model.js';
import { categoriesOf } from '../tasks/next-visit.js';
import type { Terminology } from '../terminology/terminology.js';
import {
  ageInYears,
  bareCode,
  categoryOf,
  type EventKind,
  type Timeline,
  type TimelineEvent,
} from '../timeline/timeline.js';
import { isSensitive, isShowable, isStatus, relativesOf, type SensitiveGroup } from './card-rules.js';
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
/** What raises the odds by less than half is seldom more than an accident of the cohort. */
const MIN_CONTRIBUTION = Math.log(1.5);
/** How many new categories are explained in search of ones that the chart gives grounds for. */
const MAX_NEW_TRIED = 8;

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
  /** `previous` is older than the model reads, so the probability serves only to rank it. */
  readonly beyondLookback: boolean;
  /** The patient's own last codes in the category, those that can be billed for this visit. */
  readonly billableCodes: readonly string[];
}

interface Diagnoses {
  /** Each category's entries, oldest first. */
  readonly history: Map<string, TimelineEvent[]>;
  /** The categories that the visit already has. */
  readonly onVisit: Set<string>;
  /** Those of its diagnoses that were confirmed and known at the time of the prediction. */
  readonly entered: TimelineEvent[];
}

function diagnosesOf(timeline: Timeline, { at, visit, codedBy }: Occasion): Diagnoses {
  const [earlier, own]: [TimelineEvent[], TimelineEvent[]] = [[], []];
  for (const event of timeline.events) {
    if (event.kind !== 'diagnosis') continue;
    if (visit && event.known <= codedBy && isOnVisit(event, visit, visit.end ?? at)) own.push(event);
    else if (event.known <= at) earlier.push(event);
  }
  return {
    history: groupBy(earlier, ({ code }) => categoryOf(code)),
    onVisit: new Set(categoriesOf(own)),
    entered: own.filter(({ known, provisional }) => known <= at && !provisional),
  };
}

export interface LikelyReport extends Report<LikelyDiagnosis> {
  /** The patient's recent chronic categories that the model has no score for. */
  readonly unscored: readonly string[];
  /** The visit's categories so far, if the findings are what else it is likely to get. */
  readonly given: readonly string[];
  /** The visit that a transformer writes, less what a card may not name. */
  readonly generated: readonly string[];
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
  const { history, onVisit, entered } = diagnosesOf(timeline, occasion);
  const scores = await model.score(timeline, { ...occasion, entered });
  const since = (kind: EventKind): number => at - (model.lookbackDays[kind] ?? 0) * DAY_MS;
  const limits = limitsOf(
    timeline,
    // Encounters date the Conditions that have no date of their own.
    [...(Object.keys(model.lookbackDays) as EventKind[]), 'visit'],
    ({ kind, time = at }) => time >= since(kind as EventKind) && time <= at,
    scores.outOfRange,
  );

  const patient = { age: ageInYears(timeline, at), sex: timeline.sex };
  const isRecent = (entries: readonly TimelineEvent[]): boolean => entries.at(-1)!.time >= since('diagnosis');
  const isChronic = (entries: readonly TimelineEvent[]): boolean =>
    terminology.icd10cm.isChronic(bareCode(entries.at(-1)!.code)) === true;
  // What is chronic is over once it is both old and resolved, and anything else once it is either.
  const isLive = (entries: readonly TimelineEvent[]): boolean =>
    Number(isRecent(entries)) + Number(isChronic(entries)) + Number(!entries.at(-1)!.resolved) >= 2;
  // With no diagnosis to go by, a ranking says only what is common at the patient's age.
  const informed = onVisit.size > 0 || [...history.values()].some((entries) => isRecent(entries) || isLive(entries));
  const nothing = { findings: [], unscored: [], given: [], generated: [], limits, model, patient };
  if (!informed || (timeline.death ?? Infinity) <= at) return nothing;

  const historyIsWhole = hasWholeDiagnoses(timeline);
  const mayShow = (code: string): boolean => {
    const entries = history.get(code) ?? [];
    const lastHad = entries.at(-1)?.time ?? -Infinity;
    const supersedes = (other: string): boolean =>
      onVisit.has(other) || (history.get(other)?.at(-1)?.time ?? -Infinity) > lastHad;
    const isConfirmed = entries.some(({ provisional }) => !provisional);
    return (
      isShowable(code, patient.age, patient.sex) &&
      (entries.length === 0 || isLive(entries)) &&
      !relativesOf(code).some(supersedes) &&
      (isConfirmed || !isSensitive(code, holdBackNew))
    );
  };
  const probabilityOf = (label: number): number => scores.probabilities[label]!;
  const best = (recurring: boolean, threshold: number, limit: number): number[] => {
    const labels: number[] = [];
    scores.codes.forEach((code, label) => {
      if (probabilityOf(label) >= threshold && history.has(code) === recurring && !onVisit.has(code))
        labels.push(label);
    });
    const chosen: number[] = [];
    for (const label of labels.sort((a, b) => probabilityOf(b) - probabilityOf(a))) {
      if (chosen.length === limit) break;
      const code = scores.codes[label]!;
      if (mayShow(code)) chosen.push(label);
    }
    return chosen;
  };

  const driversOf = async (label: number): Promise<Driver[]> => {
    const own = `ICD10CM/${scores.codes[label]}`;
    const telling = (await scores.explain(label)).filter(
      ({ subject, contribution }) => subject === own || (contribution >= MIN_CONTRIBUTION && !isStatus(subject)),
    );
    return strongestDrivers(telling, DRIVERS_SHOWN);
  };
  // In a chart unlike the cohort's, what was common there says nothing: a new category needs an entry behind it.
  async function bestNew(threshold: number): Promise<number[]> {
    if (!historyIsWhole) return [];
    if (limits.outOfRange.length === 0) return best(false, threshold, codeLimits.new);
    const grounded: number[] = [];
    for (const label of best(false, threshold, Math.max(MAX_NEW_TRIED, codeLimits.new))) {
      if (grounded.length === codeLimits.new) break;
      if ((await driversOf(label)).some(({ events }) => events.length > 0)) grounded.push(label);
    }
    return grounded;
  }

  let chosen = [...best(true, thresholds.recurring, codeLimits.recurring), ...(await bestNew(thresholds.new))];
  // Where the probabilities are not to be trusted, neither is their falling short. The top of the ranking still is.
  if (chosen.length === 0 && !isCalibrated(limits)) {
    chosen = [...best(true, 0, codeLimits.recurring), ...(historyIsWhole ? best(false, 0, codeLimits.new) : [])].slice(
      0,
      2,
    );
  }

  const findings = chosen.map(async (label): Promise<LikelyDiagnosis> => {
    const code = scores.codes[label]!;
    const entries = history.get(code);
    return {
      code,
      probability: probabilityOf(label),
      drivers: await driversOf(label),
      previous: entries?.at(-1),
      beyondLookback: entries !== undefined && !isRecent(entries),
      billableCodes: ownBillableCodes(entries ?? [], terminology, occasion),
    };
  });
  const unscored = [...history]
    .filter(([code, entries]) => isRecent(entries) && !onVisit.has(code) && !scores.codes.includes(code))
    .filter(([code, entries]) => isChronic(entries) && mayShow(code))
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([code]) => code);
  const given = scores.isRecommending ? categoriesOf(entered) : [];
  const generated = ((await scores.generate?.()) ?? []).filter(
    (code) => !onVisit.has(code) && (historyIsWhole || history.has(code)) && mayShow(code),
  );
  return { ...nothing, findings: await Promise.all(findings), unscored, given, generated };
}
