import { DAY_MS } from '../../platform/time.js';
import type { Model } from '../../scoring/model.js';
import { categoriesOf } from '../../tasks/next-visit.js';
import type { Terminology } from '../../terminology/terminology.js';
import { ageInYears, type EventKind, type Timeline, type TimelineEvent } from '../../timeline/timeline.js';
import type { SensitiveGroup } from '../card-rules.js';
import {
  type Finding,
  hasPublicWeights,
  hasWholeDiagnoses,
  isCalibrated,
  limitsOf,
  type Occasion,
  type Report,
} from '../finding.js';
import { categoriesIn, mayShow } from './categories.js';
import { evidenceFor } from './evidence.js';
import { ownBillableCodes } from './suggested-codes.js';

/** How many new categories are explained in search of ones that the chart gives grounds for. */
const MAX_NEW_TRIED = 8;
const SHOWN_BELOW_THRESHOLDS = 2;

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
  /** The times that the patient had the category, oldest first. None when it is new. */
  readonly entries: readonly TimelineEvent[];
  /** The last of them is older than the model reads, so the probability serves only to rank it. */
  readonly beyondLookback: boolean;
  /** The patient's own last codes in the category, those that can be billed for this visit. */
  readonly billableCodes: readonly string[];
}

export interface LikelyReport extends Report<LikelyDiagnosis> {
  /** The patient's chronic categories that the model cannot see. */
  readonly unscored: readonly string[];
  /** The visit's categories so far, if the findings are what else it is likely to get. */
  readonly given: readonly string[];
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
  const since = (kind: EventKind): number => at - (model.lookbackDays[kind] ?? 0) * DAY_MS;
  const categories = categoriesIn(timeline, occasion, since('diagnosis'));
  const { past, onVisit, entered } = categories;
  const scores = await model.score(timeline, { ...occasion, entered });
  const { codes, probabilities } = scores;
  const limits = limitsOf(
    timeline,
    // Encounters date the Conditions that have no date of their own.
    [...(Object.keys(model.lookbackDays) as EventKind[]), 'visit'],
    ({ kind, time = at }) => time >= since(kind as EventKind) && time <= at,
    scores.outOfRange,
  );
  const patient = { age: ageInYears(timeline, at), sex: timeline.sex };
  const nothing = { findings: [], unscored: [], given: [], limits, model, scores, patient };
  // With no diagnosis to go by, a ranking says only what is common at the patient's age.
  const informed = onVisit.size > 0 || [...past.values()].some(({ isRecent, isOver }) => isRecent || !isOver);
  if (!informed || (timeline.death ?? Infinity) <= at) return nothing;

  // Nothing is known to be new while some of the diagnoses are unread.
  const isWhole = hasWholeDiagnoses(timeline);
  const isAllowed = (code: string): boolean =>
    (isWhole || past.has(code)) && mayShow(code, categories, patient, holdBackNew);
  const setting = { at, visits: timeline.visits, knowsOnlyHomeDrugs: hasPublicWeights(model) };

  async function best(
    recurring: boolean,
    threshold: number,
    limit: number,
    needsGrounds = false,
  ): Promise<LikelyDiagnosis[]> {
    const ranked = [...codes.keys()]
      .filter((index) => probabilities[index]! >= threshold && past.has(codes[index]!) === recurring)
      .sort((a, b) => probabilities[b]! - probabilities[a]!);
    const found: LikelyDiagnosis[] = [];
    let triesLeft = Math.max(limit, MAX_NEW_TRIED);
    for (const index of ranked) {
      if (found.length === limit || triesLeft === 0) break;
      const code = codes[index]!;
      if (!isAllowed(code)) continue;
      triesLeft--;
      const drivers = evidenceFor(code, await scores.explain(index), setting);
      if (needsGrounds && drivers.every(({ events }) => events.length === 0)) continue;
      const own = past.get(code);
      found.push({
        code,
        probability: probabilities[index]!,
        drivers,
        entries: own?.entries ?? [],
        beyondLookback: own?.isRecent === false,
        billableCodes: ownBillableCodes(own?.isRecent ? own.entries : [], terminology, occasion),
      });
    }
    return found;
  }

  let findings = [
    ...(await best(true, thresholds.recurring, codeLimits.recurring)),
    // In a chart unlike the cohort's, what was common there says nothing: a new category needs an entry behind it.
    ...(await best(false, thresholds.new, codeLimits.new, limits.outOfRange.length > 0)),
  ];
  // Where the probabilities are not to be trusted, neither is their falling short. The top of the ranking still is.
  // A recommender's also fall short wherever its cohort's visits mostly had one code.
  if (findings.length === 0 && (!isCalibrated(limits) || scores.isRecommending)) {
    const top = (recurring: boolean, limit: number): Promise<LikelyDiagnosis[]> =>
      best(recurring, 0, Math.min(limit, SHOWN_BELOW_THRESHOLDS));
    findings = [...(await top(true, codeLimits.recurring)), ...(await top(false, codeLimits.new))];
    findings.splice(SHOWN_BELOW_THRESHOLDS);
  }

  const isRanked = (code: string, isRecent: boolean): boolean =>
    scores.ranksWholeChart || (isRecent && codes.includes(code)) || findings.some((finding) => finding.code === code);
  const unscored = [...past]
    .filter(([code, { isRecent, isChronic }]) => isChronic && !isRanked(code, isRecent) && isAllowed(code))
    .sort(([, a], [, b]) => b.entries.length - a.entries.length)
    .map(([code]) => code);
  return { ...nothing, findings, unscored, given: scores.isRecommending ? categoriesOf(entered) : [] };
}
