import type { VNode } from 'preact';
import type { Choice, WorklistState } from '../../../views/app/api.js';
import { capitalized } from '../../ui/format.js';

const TONES: Partial<Record<WorklistState, string>> = {
  accepted: 'good',
  coded: 'good',
  corrected: 'good',
  rejected: 'bad',
  queried: 'info',
};

export const titleIn = (choices: readonly Choice[], value: string): string =>
  choices.find((choice) => choice.value === value)?.title ?? value;

export function StateTag({ state }: { state: WorklistState }): VNode {
  return <span class={`tag ${TONES[state] ?? ''}`}>{capitalized(state)}</span>;
}
