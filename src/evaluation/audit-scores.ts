// A code-audit model's scores on a sample. The visit's own codes, or the label files, stand for the truth.

import type { AuditBundle, AuditDescription } from '../bundle/code-audit.js';
import { auditLabelsOf } from '../scoring/code-audit/labels.js';
import { createScorer } from '../scoring/code-audit/scorer.js';
import type { Scores } from '../scoring/model.js';
import {
  auditReader,
  companionExamples,
  type LabelledVisit,
  ownDiagnoses,
  PUBLIC_SURVEYS,
} from '../tasks/code-audit.js';
import type { Example } from '../tasks/task.js';
import { valueSetOf } from '../terminology/value-sets.js';
import { categoryOf } from '../timeline/timeline.js';
import { type AuditFigures, auditFigures, companionFigures, labelSources, missingFrom } from './code-audit.js';
import type { Sample } from './sample.js';
import { cellsWhere, MARKED, rowCount, SEEN, STRATUM, truthBits } from './score-grid.js';
import { recorder, type Scored } from './scored.js';
import type { Partition } from './subgroups.js';
import { type CardSettings, type Evidence, exemplarsFor, fixedThresholds, type Series } from './validation/series.js';

const THRESHOLDS = [0.15, 0.5, 0.7, 0.85, 0.95];

const settingBits = ({ visit }: Example): number => (visit?.code === 'Visit/IP' ? STRATUM : 0);

/** The diagnoses that were known before the visit began. */
function earlierCodes({ timeline, visit, at }: Example): string[] {
  const start = visit?.start ?? at;
  const earlier = timeline.events.filter(
    (event) => event.kind === 'diagnosis' && event.known < start && (!visit || event.visit !== visit.id),
  );
  return earlier.map(({ code }) => code);
}

type MainScores = Pick<Scores, 'probabilities' | 'outOfRange' | 'isAssessable'>;

export function mainRecorder(description: AuditDescription): {
  add(example: LabelledVisit, scores: MainScores): void;
  done(): Scored;
} {
  const sets = auditLabelsOf(description)
    .slice(0, description.labels.length)
    .map(({ codes }) => valueSetOf(codes));
  const rows = recorder({ labels: sets.length, lookbackDays: description.lookbackDays });
  return {
    add(example, scores) {
      const earlier = earlierCodes(example);
      rows.add(example, scores, (label) => {
        const facts =
          (earlier.some((code) => sets[label]!(code)) ? SEEN : 0) | (scores.isAssessable?.(label) ? MARKED : 0);
        return truthBits(example.truth[label]) | settingBits(example) | facts;
      });
    },
    done: () => rows.done(),
  };
}

/** A companion is told from the visit's drugs and its other codes, however late those were entered. */
export function companionRecorder(bundle: AuditBundle): { add(example: Example): void; done(): Scored } {
  const { labels, companions = [] } = bundle.description;
  const scorer = createScorer(bundle);
  const rows = recorder({ labels: companions.length, first: labels.length });
  return {
    add(example) {
      if (!bundle.companions) return;
      const entered = ownDiagnoses(example.timeline, example, Infinity);
      const [own, earlier] = [entered.map(({ code }) => code), earlierCodes(example)].map(
        (codes) => new Set(codes.map(categoryOf)),
      );
      rows.add(example, scorer.score(example.timeline, { ...example, entered }), (label) => {
        const { code } = companions[label]!;
        return truthBits(own!.has(code)) | settingBits(example) | (earlier!.has(code) ? SEEN : 0);
      });
    },
    done: () => rows.done(),
  };
}

function seriesOf(
  description: AuditDescription,
  grid: Scored,
  label: number | undefined,
  settings: CardSettings,
): Series {
  const all = auditLabelsOf(description);
  const infos = label === undefined ? all.slice(description.labels.length) : all;
  const { cells, scores, labels } = grid;
  const byBit = (by: string, bit: number, names: string[]): Partition => ({
    by,
    names,
    fixed: 2,
    indexOf: (cell) => Math.sign(cells[cell]! & bit),
  });
  const fixed = label === undefined ? undefined : (settings['code-audit']?.thresholds.withIndicator ?? undefined);
  const own = {
    name: "the model's own",
    inUse: fixed === undefined,
    flags: (cell: number) => scores[cell]! >= missingFrom(infos[cell % labels]!, cells[cell]!),
  };
  return {
    name: label === undefined ? 'Other categories, together' : `${infos[label]!.code} ${infos[label]!.name}`,
    grid,
    items: cellsWhere(grid, label),
    baselines: [
      { name: 'coded before', scoreOf: (cell) => cells[cell]! & SEEN },
      label === undefined
        ? { name: 'most common', scoreOf: (cell) => description.companions![cell % labels]!.prevalence }
        : { name: 'age alone', scoreOf: (cell) => grid.age[Math.floor(cell / labels)]! || 0 },
    ],
    thresholds: [own, ...fixedThresholds(grid, THRESHOLDS, fixed)],
    partitions: [byBit('code', SEEN, ['new', 'recurring']), byBit('setting', STRATUM, ['outpatient', 'stay'])],
    isAudit: true,
  };
}

export async function scoreAudit(
  bundle: AuditBundle,
  sample: Sample,
  { settings = {} }: { settings?: CardSettings } = {},
): Promise<{ evidence: Evidence; main: Scored; companions: Scored; figures(this: void): AuditFigures }> {
  const { description } = bundle;
  const examplesOf = await auditReader(sample, labelSources(description, sample));
  const scorer = createScorer(bundle);
  const [ofMain, ofCompanions] = [mainRecorder(description), companionRecorder(bundle)];
  const exemplars = description.labels.map(() => exemplarsFor(false));
  const isSurvey = (description.surveys ?? PUBLIC_SURVEYS).includes(sample.name);
  let [people, isNarrow] = [0, false];
  for await (const batch of sample.batches()) {
    people += batch.length;
    for (const { timeline, takes } of batch) {
      for (const example of examplesOf(timeline).filter(({ at }) => takes(at))) {
        // A survey with label files lists only those few diagnoses, so it says nothing of the companions.
        isNarrow ||= isSurvey;
        ofMain.add(example, scorer.score(timeline, example));
        example.truth.forEach((truth, label) =>
          exemplars[label]![truth ? 'cases' : 'others'].offer({ ...example, label }),
        );
      }
      if (!isNarrow)
        for (const example of companionExamples(timeline)) if (takes(example.at)) ofCompanions.add(example);
    }
  }

  const [main, companions] = [ofMain.done(), (isNarrow ? companionRecorder(bundle) : ofCompanions).done()];
  const grid = rowCount(main) > 0 ? main : companions;
  const series = [
    ...description.labels.map((_, label) => ({
      ...seriesOf(description, main, label, settings),
      exemplars: exemplars[label],
    })),
    seriesOf(description, companions, undefined, settings),
  ].filter(({ items }) => items.length > 0);
  const model = {
    labels: scorer.labels,
    score: (...args: Parameters<typeof scorer.score>) => Promise.resolve(scorer.score(...args)),
  };
  const attrition = [
    { name: 'Visits', people, removed: [{ rule: 'with no coded or labelled visit', people: people - grid.people }] },
  ];
  return {
    evidence: { kind: 'code-audit', model, grid, series, attrition },
    main,
    companions,
    figures() {
      const others = companionFigures(description, companions);
      return { ...auditFigures(description, main), rows: rowCount(grid), ...(others && { companions: others }) };
    },
  };
}
