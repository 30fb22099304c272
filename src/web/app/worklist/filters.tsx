import type { ComponentType, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Choice, WorklistFilters } from '../../../views/app/api.js';
import { Input, Select } from '../../ui/controls.js';
import { useLoad, useSettled } from '../../ui/hooks.js';
import { Await } from '../../ui/states.js';
import { api } from '../session.js';

const TYPING_MS = 200;

type Chosen = Readonly<Record<string, string>>;

interface FieldsProps {
  readonly names: readonly string[];
  readonly filters: WorklistFilters;
  readonly chosen: Chosen;
  readonly onChange: (chosen: Chosen) => void;
}

function FilterFields({ names, filters, chosen, onChange }: FieldsProps): VNode {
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

/** Fields for these parameters of the worklist's API, and their values once the typing has stopped. */
export function useFilterFields(
  filters: WorklistFilters,
  names: readonly string[],
  initial: Chosen = {},
): [VNode, Chosen] {
  const [chosen, setChosen] = useState(initial);
  return [<FilterFields {...{ names, filters, chosen }} onChange={setChosen} />, useSettled(chosen, TYPING_MS)];
}

/** Shows `View` once the values that each filter takes have come. */
export function WithFilters({
  what,
  View,
}: {
  what: string;
  View: ComponentType<{ filters: WorklistFilters }>;
}): VNode {
  const loaded = useLoad(() => api<WorklistFilters>('../worklist/filters'), []);
  return (
    <Await loaded={loaded} what={what}>
      {(filters) => <View filters={filters} />}
    </Await>
  );
}
