import type { VNode } from 'preact';
import type { Tally, Usage, Use } from '../../../views/app/api.js';
import { type Column, Table } from '../../ui/controls.js';
import { capitalized, count, DAY_MS, percent } from '../../ui/format.js';
import { Legend, Plot } from '../../ui/plot.js';
import { Empty } from '../../ui/states.js';

type ModelUse = Usage['models'][number];

/** So that a day or two of use does not fill the plot. */
const LEAST_DAYS = 30;

const reasonsOf = ({ reasons }: Tally): string =>
  reasons.map((reason) => `${reason.text} (${count(reason.count)})`).join(', ');

const RULE_COLUMNS: Column<ModelUse['rules'][number]>[] = [
  { title: 'Rule', cell: ({ id, text }) => text ?? `${id}, of an earlier model` },
  ...(['shown', 'accepted', 'overridden'] as const).map((name) => ({
    title: capitalized(name),
    cell: (rule: Tally) => count(rule[name]),
    numeric: true,
  })),
  { title: 'Reasons', cell: reasonsOf },
];

function Days({ days }: Use): VNode {
  const end = Date.parse(days.at(-1)!.day) + DAY_MS;
  const start = Math.min(Date.parse(days[0]!.day), end - LEAST_DAYS * DAY_MS);
  const most = Math.max(4, ...days.map(({ shown, silent }) => shown + silent));
  return (
    <div>
      <Plot
        label={`Cards a day, from ${days[0]!.day} to ${days.at(-1)!.day}`}
        height={150}
        x={[start, end]}
        y={[0, most]}
      >
        {(x, y) =>
          days.map(({ day, shown, silent, accepted, overridden }) => {
            const left = x(Date.parse(day));
            const width = 0.8 * (x(Date.parse(day) + DAY_MS) - left);
            const stacked = { silent: shown + silent, shown, overridden: accepted + overridden, accepted };
            return (
              <g>
                <title>{`${day}: ${shown} shown, ${accepted} accepted, ${overridden} overridden, ${silent} silent`}</title>
                {Object.entries(stacked).map(([look, top]) => (
                  <rect class={look} x={left} width={width} y={y(top)} height={y(0) - y(top)} />
                ))}
              </g>
            );
          })
        }
      </Plot>
      <Legend
        entries={[
          ['accepted', 'Accepted'],
          ['overridden', 'Overridden'],
          ['shown', 'Shown, with no answer'],
          ['silent', 'Silent'],
        ]}
      />
    </div>
  );
}

export function ModelUsage({ use }: { use?: ModelUse }): VNode {
  if (!use?.days.length) return <Empty title="No cards in this period" />;
  const { total, rules } = use;
  const share = (part: number): string => `${percent(part / total.shown)} of those shown`;
  const tiles = [
    ['Shown', total.shown, 'cards'],
    ['Accepted', total.accepted, share(total.accepted)],
    ['Overridden', total.overridden, share(total.overridden)],
    ['Held back', total.suppressed, 'answered before'],
    ['Silent', total.silent, 'recorded, not shown'],
  ] as const;
  return (
    <>
      <dl class="tiles">
        {tiles.map(([name, value, note]) => (
          <div>
            <dt>{name}</dt>
            <dd>
              <b>{count(value)}</b> <small>{note}</small>
            </dd>
          </div>
        ))}
      </dl>
      <Days {...use} />
      {total.reasons.length > 0 && <p>Reasons for overriding: {reasonsOf(total)}</p>}
      {rules.length > 0 && <Table label="Feedback by rule" rows={rules} columns={RULE_COLUMNS} />}
    </>
  );
}
