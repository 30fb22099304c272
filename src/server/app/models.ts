// The model page's data.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FILES } from '../../bundle/format.js';
import type { Model } from '../../scoring/model.js';
import { type Tally, tallyOf, type Usage } from '../../store/card-usage.js';
import type * as Api from '../../views/app/api.js';
import { validationOf } from '../../views/app/validation.js';
import { OVERRIDE_REASONS } from '../../views/card.js';
import { describeRule } from '../../views/rule-phrases.js';
import type { Dependencies } from '../dependencies.js';
import { modelFolders } from '../models.js';
import { inReadingOrder, kindOf, type Service } from '../services.js';

const serviceOf = (model: Model, { services }: Dependencies): Service | undefined =>
  [...services.values()].find(({ models }) => models.includes(model));

/** Scoring never parses this file, so a bundle may be sound without it. */
function readMetrics(dir: string): unknown {
  try {
    return JSON.parse(readFileSync(join(dir, FILES.metrics), 'utf8'));
  } catch {
    return undefined;
  }
}

export function describeModels(dependencies: Dependencies): Api.Models {
  const folders = modelFolders(dependencies.config);
  const models = [...dependencies.models.values()].map((model) => {
    const { task, version, starter } = model;
    const [dir, kind] = [folders.get(task)!, kindOf(model)];
    const card = existsSync(join(dir, FILES.card)) ? readFileSync(join(dir, FILES.card), 'utf8') : undefined;
    const service = serviceOf(model, dependencies)?.id;
    return { task, kind, service, version, starter, card, validation: validationOf(kind, readMetrics(dir)) };
  });
  return { models };
}

function countsOf({ shown, silent, suppressed, accepted, overridden }: Tally): Api.Counts {
  return { shown, silent, suppressed, accepted, overridden };
}

function withReasons(tally: Tally): Api.Tally {
  const reasons = [...tally.reasons].map(([code, count]) => {
    return { code, text: OVERRIDE_REASONS.find((reason) => reason.code === code)?.display ?? code, count };
  });
  return { ...countsOf(tally), reasons: reasons.sort((a, b) => b.count - a.count) };
}

function useOf(usage: Usage | undefined): Api.Use {
  const days = [...(usage?.byDay ?? [])].map(([day, tally]) => ({ day, ...countsOf(tally) }));
  return { total: withReasons(usage?.total ?? tallyOf([])), days };
}

function rulesOf({ warning }: Model, usage: Usage | undefined): Api.Usage['models'][number]['rules'] {
  const rules = [...(usage?.byRule ?? [])].map(([id, tally]) => {
    const rule = warning?.description.rules.find((each) => each.id === id);
    return { id, text: rule && describeRule(rule, warning!.description), ...withReasons(tally) };
  });
  return rules.sort((a, b) => b.shown - a.shown);
}

export function describeUsage(all: readonly Usage[], dependencies: Dependencies): Api.Usage {
  const find = (service: string | undefined, task: string): Usage | undefined =>
    all.find((usage) => usage.service === service && usage.task === task);
  return {
    services: inReadingOrder(dependencies.services.values()).map(({ id, title, silent }) => {
      return { service: id, title, isSilent: silent, ...useOf(find(id, '')) };
    }),
    models: [...dependencies.models.values()].map((model) => {
      // Only the services that can have several models name the task on their cards.
      const usage = find(serviceOf(model, dependencies)?.id, (model.onset ?? model.warning) ? model.task : '');
      return { task: model.task, ...useOf(usage), rules: rulesOf(model, usage) };
    }),
  };
}
