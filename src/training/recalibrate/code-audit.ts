import { z } from 'zod';
import type { AuditBundle, Cut, Cuts } from '../../bundle/code-audit.js';
import { settingKey } from '../../bundle/format.js';
import { scoreAudit } from '../../evaluation/audit-scores.js';
import type { Sample } from '../../evaluation/sample.js';
import { cellsWhere, MARKED, outcomesAt, STRATUM } from '../../evaluation/score-grid.js';
import type { Scored } from '../../evaluation/scored.js';
import type { Outcomes } from '../../learners/outcomes.js';
import { auditLabelsOf } from '../../scoring/code-audit/labels.js';
import { PUBLIC_SURVEYS } from '../../tasks/code-audit.js';
import { MIN_COMPANION_VISITS } from '../code-audit/companions.js';
import { companionPrecisionSchema, thresholdRulesSchema } from '../code-audit/recipe.js';
import { missingCut, unsupportedCut } from '../code-audit/thresholds.js';
import type { RecalibrateOptions } from './recalibrate.js';
import { hasCases, type Level, type Recalibration, type Refit, refit } from './refit.js';

const SETTINGS = [0, STRATUM] as const;

/** The precisions that the model's thresholds were first set for. */
const rulesSchema = z
  .object({
    thresholds: thresholdRulesSchema,
    companions: z.object({ precision: companionPrecisionSchema }).prefault({}),
  })
  .prefault({});

const movedAt = (grid: Scored, cells: Uint32Array, { moved }: Refit): Outcomes =>
  outcomesAt(grid, cells, (cell) => moved(grid.scores[cell]!));

/** Each label is refitted for stays apart from other visits, where it has the cases, and its thresholds are then set anew. */
export async function recalibrateAudit(
  bundle: AuditBundle,
  sample: Sample,
  { codes, metrics }: RecalibrateOptions,
): Promise<Recalibration> {
  const { description } = bundle;
  const rules =
    rulesSchema.safeParse((metrics as { recipe?: unknown } | undefined)?.recipe).data ?? rulesSchema.parse({});
  const { missing: above, unsupported: below, minVisits } = rules.thresholds;
  const isSurvey = (description.surveys ?? PUBLIC_SURVEYS).includes(sample.name);
  const { main, companions: others } = await scoreAudit(bundle, sample);
  const infos = auditLabelsOf(description);
  const curves = [...description.curves];
  const [levels, refitted]: [Level[], string[]] = [[], []];

  const labels = description.labels.map((label, index) => {
    if (codes && !codes.includes(label.code)) return label;
    const bySetting = SETTINGS.map((bits, setting) => {
      const cells = cellsWhere(main, index, STRATUM, bits);
      const fit = refit(main, cells, curves[label.curves[setting]!]!, label.code, bits ? 'stay' : 'outpatient');
      if (cells.length > 0) levels.push(fit.level);
      const old = label.thresholds?.[setting] ?? {
        missing: { probability: infos[index]!.thresholds[setting]!.missing!, visits: 0 },
      };
      if (!fit.isRefitted) return { curve: label.curves[setting]!, cuts: old };
      refitted.push(settingKey(label.code, bits > 0));
      const assessable = isSurvey ? new Uint32Array() : cells.filter((cell) => main.cells[cell]! & MARKED);
      const missing = missingCut(movedAt(main, cells, fit), above, minVisits);
      const unsupported = unsupportedCut(movedAt(main, assessable, fit), below, minVisits);
      return { curve: curves.push(fit.curve) - 1, cuts: { missing, unsupported } };
    });
    return {
      ...label,
      curves: bySetting.map(({ curve }) => curve) as [number, number],
      thresholds: bySetting.map(({ cuts }) => cuts) as [Cuts, Cuts],
    };
  });

  const companions = description.companions?.map((label, index) => {
    if (codes && !codes.includes(label.code)) return label;
    const fit = refit(others, cellsWhere(others, index), label.curve, label.code);
    if (fit.isRefitted || codes) levels.push(fit.level);
    if (!fit.isRefitted) return label;
    // Both settings share the curve, so a threshold that cannot be set anew follows it, and flags the same visits.
    const carried = (cut?: Cut): Cut | undefined => cut && { ...cut, probability: fit.moved(cut.probability) };
    const thresholds = SETTINGS.map((bits, setting): Cuts => {
      const cells = cellsWhere(others, index, STRATUM, bits);
      if (!hasCases(others, cells)) return { missing: carried(label.thresholds[setting]!.missing) };
      refitted.push(settingKey(label.code, bits > 0));
      return { missing: missingCut(movedAt(others, cells, fit), rules.companions, MIN_COMPANION_VISITS) };
    });
    return { ...label, curve: fit.curve, thresholds: thresholds as [Cuts, Cuts] };
  });
  return {
    bundle: { ...bundle, description: { ...description, labels, curves, ...(companions && { companions }) } },
    levels,
    refitted,
    outcomes: infos.flatMap(({ code }) => [false, true].map((isStay) => settingKey(code, isStay))),
  };
}
