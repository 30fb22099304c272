import type { VNode } from 'preact';
import type { Choice, WorklistFilters } from '../../../views/app/api.js';
import { Input, Select } from '../../ui/controls.js';

export type Chosen = Readonly<Record<string, string>>;

export interface FieldsProps {
  readonly filters: WorklistFilters;
  readonly chosen: Chosen;
  readonly onChange: (chosen: Chosen) => void;
}

/** The fields of these parameters of the worklist's API. */
export function FilterFields({ names, filters, chosen, onChange }: FieldsProps & { names: readonly string[] }): VNode {
  const bound = (name: string): { value: string; onChange: (value: string) => void } => ({
    value: chosen[name] ?? '',
    onChange: (value) => onChange({ ...chosen, [name]: value.trim() }),
  });
  const orAny = (choices: readonly Choice[]): Choice[] => [{ value: '', title: 'Any' }, ...choices];
  const codes = filters.code.map(({ value, title }) => ({ value, title: `${value} ${title}` }));
  const orders = [
    { value: 'desc', title: 'Descending' },
    { value: 'asc', title: 'Ascending' },
  ];
  const fields: Record<string, VNode> = {
    state: <Select label="State" options={orAny(filters.state)} {...bound('state')} />,
    kind: <Select label="Kind" options={orAny(filters.kind)} {...bound('kind')} />,
    code: <Select label="Code" options={orAny(codes)} {...bound('code')} />,
    rule: <Select label="Rule" options={orAny(filters.rule)} {...bound('rule')} />,
    setting: <Select label="Setting" options={orAny(filters.setting)} {...bound('setting')} />,
    patient: <Input label="Patient id" type="search" {...bound('patient')} />,
    encounter: <Input label="Encounter id" type="search" {...bound('encounter')} />,
    from: <Input label="Encounters from" type="date" {...bound('from')} />,
    to: <Input label="To" type="date" {...bound('to')} />,
    sort: <Select label="Sort by" options={filters.sort} {...bound('sort')} />,
    order: <Select label="Order" options={orders} {...bound('order')} />,
  };
  return <>{names.map((name) => fields[name])}</>;
}
