// What the shared network's hidden layer reads. Its head has the rest of what a diagnosis's dates say.

import type { Feature } from './feature.js';
import type { History, Trail } from './history.js';
import {
  type AspectsRead,
  categoriesADay,
  countKind,
  ENTERED,
  FADING_DAYS,
  nextVisitFeatures,
  wholeChartFeature,
} from './next-visit.js';
import type { HistoryView } from './view.js';

const ASPECTS_READ: AspectsRead = {
  diagnosis: ['diluted', 'streak'],
  measurement: ['present', 'value'],
  drug: ['diluted'],
  procedure: ['present'],
  insurance: ['present'],
};

export function networkFeatures(view: HistoryView): Feature[] {
  const entered = view.entered.length > 0 ? enteredFeatures(view.entered) : [];
  return nextVisitFeatures(view, view, ASPECTS_READ).concat(densityFeatures(view), entered);
}

function densityFeatures(history: History): Feature[] {
  const days = history.diagnosisDaysAgo;
  const aspects = {
    fading: Math.exp(-(days.at(-1) ?? Infinity) / FADING_DAYS),
    span: Math.log1p((days[0] ?? 0) / 30) / 3,
    'categories a day': Math.log1p(categoriesADay(history)) - 0.7,
    drugs: Math.log1p(countKind(history, 'drug')) / 2,
  };
  return Object.entries(aspects).map(([aspect, value]) => wholeChartFeature(aspect, value));
}

function enteredFeatures(entered: readonly Trail[]): Feature[] {
  const value = 1 / Math.sqrt(entered.length);
  return [
    wholeChartFeature('entered', Math.log1p(entered.length)),
    ...entered.map(({ token, events }) => ({
      name: token,
      aspect: 'entered',
      subject: ENTERED + token,
      value,
      events,
    })),
  ];
}
