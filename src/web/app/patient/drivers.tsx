import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Driver, Finding, Pointer } from '../../../views/app/api.js';
import { counted } from '../../ui/format.js';
import { Legend } from '../../ui/plot.js';

/** On each side, until the rest are asked for. */
const FIRST_SHOWN = 4;

export interface Pointing {
  readonly chosen?: Pointer;
  readonly onPoint: (title: string, pointer: Pointer) => void;
}

interface PointProps extends Pointing {
  readonly pointer: Pointer;
  readonly title: string;
  readonly class?: string;
  readonly children: ComponentChildren;
}

/** A button that highlights the pointer's records. Age, sex and the like have none, and are plain text. */
export function Point({ pointer, title, chosen, onPoint, class: look = '', children }: PointProps): VNode {
  if (pointer.entries.length + pointer.visits.length === 0) return <div class={`point ${look}`}>{children}</div>;
  return (
    <button class={`point ${look}`} aria-pressed={pointer === chosen} onClick={() => onPoint(title, pointer)}>
      {children}
    </button>
  );
}

/** Sets a closing "(3 times, last 2026-01-31)" apart from the name. */
export function Dated({ text }: { text: string }): VNode {
  const [, name = text, when] = /^(.+) \(([^()]*\d{4}-\d\d-\d\d)\)$/.exec(text) ?? [];
  return (
    <span class="dated">
      {name} <small>{when}</small>
    </span>
  );
}

const signed = (value: number): string => `${value < 0 ? '−' : '+'}${Math.abs(value).toFixed(2)}`;
const sum = (drivers: readonly Driver[]): number =>
  drivers.reduce((total, { contribution }) => total + contribution, 0);

export function Drivers({ finding: { drivers, otherDrivers }, ...pointing }: Pointing & { finding: Finding }): VNode {
  const [showsAll, setShowsAll] = useState(false);
  const raising = drivers.filter(({ contribution }) => contribution > 0);
  const lowering = drivers.filter(({ contribution }) => contribution <= 0);
  const hidden = showsAll ? [] : [...raising.slice(FIRST_SHOWN), ...lowering.slice(0, -FIRST_SHOWN)];
  const others = { count: otherDrivers.count + hidden.length, contribution: otherDrivers.contribution + sum(hidden) };

  const values = [0, others.contribution, ...drivers.map(({ contribution }) => contribution)];
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const share = (value: number): string => `${(100 * value) / (most - least || 1)}%`;
  const row = (text: string, value: number): VNode => (
    <>
      <Dated text={text} />
      <span class="effect" aria-hidden="true">
        <i class="zero" style={{ left: share(-least) }} />
        <i
          class={value > 0 ? 'up' : 'down'}
          style={{ left: share(Math.min(0, value) - least), width: share(Math.abs(value)) }}
        />
      </span>
      <span class="numeric">{signed(value)}</span>
    </>
  );

  return (
    <div>
      <h3 class="label">What raised and lowered it</h3>
      <ul class="drivers">
        {drivers
          .filter((driver) => !hidden.includes(driver))
          .map((driver) => (
            <li key={driver}>
              <Point class="driver" pointer={driver} title={driver.text} {...pointing}>
                {row(driver.text, driver.contribution)}
              </Point>
            </li>
          ))}
        {others.count > 0 && (
          <li class="point driver soft">{row(counted(others.count, 'other'), others.contribution)}</li>
        )}
      </ul>
      <div class="spread">
        <Legend
          entries={[
            ['up', 'Raised'],
            ['down', 'Lowered, in log-odds'],
          ]}
        />
        {hidden.length > 0 && (
          <button class="quiet small" onClick={() => setShowsAll(true)}>
            Show {hidden.length} more
          </button>
        )}
      </div>
    </div>
  );
}
