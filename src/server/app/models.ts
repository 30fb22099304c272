// The model page's data.

import type { Model } from '../../scoring/model.js';
import type { Catalog } from '../../services/catalog.js';
import { inReadingOrder, kindOf, type Service } from '../../services/services.js';
import { type Tally, tallyOf, type Usage } from '../../store/card-usage.js';
import type * as Api from '../../views/app/api.js';
import { validationOf } from '../../views/app/validation.js';
import { OVERRIDE_REASONS } from '../../views/card.js';
import { describeRule } from '../../views/rule-phrases.js';

const serviceOf = (model: Model, { services }: Catalog): Service | undefined =>
  [...services.values()].find(({ models }) => models.includes(model));

export function describeModels(catalog: Catalog): Api.Models {
  const models = [...catalog.models.values()].map((model) => {
    const { task, version, starter, card, metrics } = model;
    const [kind, service] = [kindOf(model), serviceOf(model, catalog)?.id];
    return { task, kind, service, version, starter, card, validation: validationOf(kind, metrics) };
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

export function describeUsage(all: readonly Usage[], catalog: Catalog): Api.Usage {
  const find = (service: string | undefined, task: string): Usage | undefined =>
    all.find((usage) => usage.service === service && usage.task === task);
  return {
    services: inReadingOrder(catalog.services.values()).map(({ id, title, silent }) => {
      return { service: id, title, isSilent: silent, ...useOf(find(id, '')) };
    }),
    models: [...catalog.models.values()].map((model) => {
      // Only the services that can have several models name the task on their cards.
      const usage = find(serviceOf(model, catalog)?.id, (model.onset ?? model.warning) ? model.task : '');
      return { task: model.task, ...useOf(usage), rules: rulesOf(model, usage) };
    }),
  };
}
