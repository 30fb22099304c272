import { line } from 'd3-shape';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Discrimination, Validation } from '../../../views/app/api.js';
import { Meter, Switch } from '../../ui/controls.js';
import { capitalized, count, counted, percent, percentTick } from '../../ui/format.js';
import { Legend, Plot } from '../../ui/plot.js';

function Calibration({ calibration }: Validation): VNode {
  const bands = calibration.flatMap((series) => series.bands);
  const most = Math.min(1, 1.1 * Math.max(...bands.flatMap(({ predicted, observed }) => [predicted, observed])));
  const label = bands.map(({ predicted, observed }) => `${percent(predicted)} against ${percent(observed)}`).join(', ');
  return (
    <div>
      <h3 class="label">Calibration: observed against predicted</h3>
      <Plot
        label={`Predicted against observed: ${label}`}
        height={260}
        x={[0, most]}
        y={[0, most]}
        formatX={percentTick}
        formatY={percentTick}
      >
        {(x, y) => (
          <>
            <line class="usual" x1={x(0)} y1={y(0)} x2={x(most)} y2={y(most)} />
            {calibration.map(({ name, bands: points }, index) => (
              <g class={`series-${index % 5}`}>
                <path
                  class="line"
                  d={line()(points.map(({ predicted, observed }) => [x(predicted), y(observed)])) ?? ''}
                />
                {points.map(({ predicted, observed, cases }) => (
                  <circle class="dot" cx={x(predicted)} cy={y(observed)} r={4}>
                    <title>{`${name}: ${percent(predicted)} predicted, ${percent(observed)} observed, of ${count(cases)}`}</title>
                  </circle>
                ))}
              </g>
            ))}
          </>
        )}
      </Plot>
      <Legend
        entries={[...calibration.map(({ name }, index) => [`series-${index % 5}`, name] as const), ['usual', 'Ideal']]}
      />
    </div>
  );
}

function Bars({ groups }: { groups: readonly Discrimination[] }): VNode {
  const outcomes = [...new Set(groups.map(({ outcome }) => outcome))];
  const [outcome, setOutcome] = useState(outcomes[0]);
  return (
    <div class="stack">
      {outcomes.length > 1 && (
        <Switch
          label="Outcome"
          options={outcomes.map((value) => ({ value, title: value ?? 'All' }))}
          value={outcome}
          onChange={setOutcome}
        />
      )}
      <div class="measures">
        {groups
          .filter((group) => group.outcome === outcome)
          .map(({ measure, values }) => (
            <div>
              <h3 class="label">{measure}</h3>
              {values.map(({ name, value }, index) => (
                <p class={index > 0 ? 'bar soft' : 'bar'}>
                  <span>{capitalized(name)}</span> <Meter share={value} muted={index > 0} />{' '}
                  <span>{value.toFixed(3)}</span>
                </p>
              ))}
            </div>
          ))}
      </div>
    </div>
  );
}

export function ValidationPanel({ validation }: { validation: Validation }): VNode | null {
  const { cohort, split, rows, calibration, discrimination } = validation;
  if (calibration.length + discrimination.length === 0) return null;
  return (
    <section class="panel">
      <h2>
        Validation on {cohort} <small>{[split, rows && counted(rows, 'row')].filter(Boolean).join(' · ')}</small>
      </h2>
      <div class="validation">
        {calibration.length > 0 && <Calibration {...validation} />}
        <Bars groups={discrimination} />
      </div>
    </section>
  );
}
