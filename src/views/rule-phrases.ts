// An early warning's rules in plain text.

import type { Condition, Rule, WarningDescription } from '../bundle/warning.js';
import { type Attribute, LEVEL_MEASURES, type TemporalFeature } from '../features/temporal/declared.js';
import { isEvent } from '../features/temporal/series.js';
import type { Met, Reason } from '../findings/early-warning.js';
import { isoDate } from '../platform/time.js';
import { dateOf, figure } from './phrases.js';

interface Stated extends Omit<Condition, 'feature'> {
  readonly feature: TemporalFeature;
  readonly attribute: Attribute;
}

const isYesOrNo = ({ feature, attribute }: Stated): boolean =>
  !feature.minusPrevious &&
  (feature.measure === 'any' || (feature.measure === 'last' && attribute.answers !== undefined));

function amount(value: number, { feature, attribute }: Stated): string {
  if (feature.measure === 'share') return `${Math.round(100 * value)}%`;
  const isWhole = attribute.fact === 'age' || feature.measure === 'since';
  const shown = isWhole ? Math.floor(value) : figure(value);
  const hasUnit = attribute.unit && [...LEVEL_MEASURES, 'slope'].includes(feature.measure);
  return `${shown}${hasUnit ? `${attribute.unit === '%' ? '' : ' '}${attribute.unit}` : ''}`;
}

const bound = (stated: Stated): string =>
  `${amount(stated.value, stated)} or ${stated.is === 'atLeast' ? 'more' : 'less'}`;

/** `emergency visits in the last year: 2 or more`, `no inhaled steroids in the last year`. */
function describeCondition(stated: Stated): string {
  const { name } = stated.feature;
  if (!isYesOrNo(stated)) return `${name}: ${bound(stated)}`;
  return stated.is === 'atLeast' ? name : `no ${name}`;
}

export function describeRule({ conditions }: Rule, { features, attributes }: WarningDescription): string {
  const stated = conditions.map((condition) => {
    const feature = features.find(({ name }) => name === condition.feature)!;
    return describeCondition({ ...condition, feature, attribute: attributes[feature.of]! });
  });
  return stated.join(' AND ');
}

/** `emergency visits in the last year: 3 (2 or more; last 2026-11-02)` */
export function describeMet(met: Met): string {
  const last = met.attribute.fact || met.attribute.environment ? undefined : met.points.at(-1);
  const when =
    last &&
    (last.undated
      ? 'undated'
      : `${met.points.length > 1 ? 'last ' : ''}${isEvent(last) ? dateOf(last) : isoDate(last.time)}`);
  const asides = [!isYesOrNo(met) && `rule: ${bound(met)}`, when].filter(Boolean).join('; ');
  const fact = isYesOrNo(met) ? describeCondition(met) : `${met.feature.name}: ${amount(met.actual, met)}`;
  return asides ? `${fact} (${asides})` : fact;
}

export function describeReason({ conditions }: Reason): string {
  const text = conditions.map(describeMet).join(', and ');
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}`;
}
