import { line } from 'd3-shape';
import type { VNode } from 'preact';
import type { RiskHistory, RiskPoint } from '../../../views/app/api.js';
import { chance, day, percentTick } from '../../ui/format.js';
import type { Loaded } from '../../ui/hooks.js';
import { Legend, Plot, type Scale } from '../../ui/plot.js';
import { Await } from '../../ui/states.js';

function Curve({ points }: { points: readonly RiskPoint[] }): VNode {
  const scored = points.filter(({ probability }) => probability !== undefined);
  if (scored.length < 2) return <p class="soft">The chart is too short to show a course.</p>;
  const text = ({ time, probability }: RiskPoint): string => `${chance(probability!)} on ${day(time)}`;
  const most = Math.max(...scored.flatMap(({ probability, usual = 0 }) => [probability!, usual]));
  const path = (key: 'probability' | 'usual', x: Scale, y: Scale): string =>
    line<RiskPoint>(
      ({ time }) => x(time),
      (point) => y(point[key]!),
    ).defined((point) => point[key] !== undefined)(points) ?? '';
  return (
    <>
      <Plot
        label={`From ${text(scored[0]!)} to ${text(scored.at(-1)!)}`}
        height={116}
        x={[points[0]!.time, points.at(-1)!.time]}
        y={[0, most]}
        formatY={percentTick}
      >
        {(x, y) => (
          <>
            <path class="usual" d={path('usual', x, y)} />
            <path class="line" d={path('probability', x, y)} />
            {scored.map((point) => (
              <circle class="dot" cx={x(point.time)} cy={y(point.probability!)} r={3}>
                <title>{text(point)}</title>
              </circle>
            ))}
          </>
        )}
      </Plot>
      <Legend
        entries={[
          ['line', 'From what was known at each time'],
          scored.some(({ usual }) => usual !== undefined) && ['usual', 'Usual'],
          scored.length < points.length && ['blank', 'Blank where it could not be scored'],
        ]}
      />
    </>
  );
}

export function RiskOverTime({ history, findingKey }: { history: Loaded<RiskHistory>; findingKey: string }): VNode {
  return (
    <div class="risk-history">
      <h3 class="label">Over time</h3>
      <Await loaded={history} what="Scoring the past">
        {({ series }) => <Curve points={series.find(({ key }) => key === findingKey)?.points ?? []} />}
      </Await>
    </div>
  );
}
