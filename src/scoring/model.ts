import { isNextVisit } from '../bundle/next-visit.js';
import { isOnset, type OnsetDescription } from '../bundle/onset.js';
import { type AnyBundle, readBundle } from '../bundle/read.js';
import { isWarning } from '../bundle/warning.js';
import type { Lookback } from '../features/feature.js';
import type { Excursion } from '../features/ranges.js';
import { NO_ENVIRONMENT } from '../sources/environment/load.js';
import type { Occasion } from '../tasks/task.js';
import type { Engine } from '../tensor/engine.js';
import type { Timeline } from '../timeline/timeline.js';
import { type AuditLabelInfo, auditLabelsOf, type Thresholds } from './code-audit/labels.js';
import { auditScorer } from './code-audit/scorer.js';
import type { Driver } from './drivers.js';
import { nextVisitScorer } from './next-visit/scorer.js';
import { onsetScorer } from './onset.js';
import type { Reviews } from './warning/reviews.js';
import { type WarningModel, warningModel } from './warning/scorer.js';

export type { AuditLabelInfo, Driver, Thresholds };

export interface Model {
  readonly task: string;
  /** A short hash of its content. */
  readonly version: string;
  /** It was trained on public cohorts, to be shipped. */
  readonly starter: boolean;
  /** Bare categories, such as `E11`; or an early-warning task's outcome. */
  readonly labels: readonly string[];
  /** The kinds of event that it reads, and how far back. The code audit counts from the start of the visit. */
  readonly lookbackDays: Lookback;
  /** For an onset model: its task's rules, and what is usual for each label. */
  readonly onset?: OnsetDescription;
  /** For an early-warning model. */
  readonly warning?: WarningModel;
  /** What the site's clinicians have said of its rules. */
  readonly reviews?: Reviews;
  /** For a code-audit model: what each of `labels` means, and when to act on it. */
  readonly audit?: readonly AuditLabelInfo[];
  /** Scores any chart from what was known at `occasion.at`, inclusive. */
  score(timeline: Timeline, occasion: Occasion): Promise<Scores>;
}

export interface Scores {
  /** The model's labels, then any other categories of this chart that it can score. */
  readonly codes: readonly string[];
  /** Calibrated, by code, and strictly between 0 and 1. NaN for the onset of what is already diagnosed. */
  readonly probabilities: ArrayLike<number>;
  /** How this chart is unlike those that the model was trained on. If it is, trust only the ranking. */
  readonly outOfRange: readonly Excursion[];
  /** What a reader of these scores must be told, in sentences. */
  readonly caveats?: readonly string[];
  /** Every category of the chart has been ranked as one that the patient has, however old it is. */
  readonly ranksWholeChart?: boolean;
  /** They are the chances of being added to the diagnoses that the occasion has as `entered`. */
  readonly isRecommending?: boolean;
  /** The categories of the next visit as a transformer writes it, in order of priority. */
  readonly generate?: () => Promise<string[]>;
  /** For the code audit: false when the visit has too little of what the label reads for a low score to mean anything. */
  isAssessable?(label: number): boolean;
  /** What moved one code's score, from what raised it most to what lowered it most. Computed only when called. */
  explain(label: number): readonly Driver[] | Promise<readonly Driver[]>;
}

/** Throws `invalid-bundle`, naming the cause, if the bundle is damaged or of another format version. */
export async function loadModel(dir: string, engine: Engine, environment = NO_ENVIRONMENT): Promise<Model> {
  const bundle = readBundle(dir);
  return { ...(await modelOf(bundle, engine, environment)), version: bundle.version };
}

/** The model of a bundle that need not have been written yet, on the engine's device. */
export async function modelOf(
  bundle: AnyBundle,
  engine: Engine,
  environment = NO_ENVIRONMENT,
): Promise<Omit<Model, 'version'>> {
  const { task, starter, labels } = bundle.description;
  const about = { task, starter, labels: labels.map(({ code }) => code) };
  if (isOnset(bundle)) {
    const { description: onset } = bundle;
    return { ...about, lookbackDays: onset.inputs.lookbackDays, onset, score: await onsetScorer(bundle, engine) };
  }
  const { lookbackDays } = bundle.description;
  if (isWarning(bundle)) {
    const warning = warningModel(bundle, environment);
    return {
      ...about,
      lookbackDays,
      warning,
      score: (timeline, { at }) => Promise.resolve(warning.score(timeline, at)),
    };
  }
  if (isNextVisit(bundle)) return { ...about, lookbackDays, score: await nextVisitScorer(bundle, engine) };
  const audit = auditLabelsOf(bundle.description);
  return {
    ...about,
    labels: audit.map(({ code }) => code),
    lookbackDays,
    audit,
    score: await auditScorer(bundle, engine),
  };
}
