// NLM's map, as its own TSV file or as the extended map of an RF2 release. Their columns have the same names.
import { ForechartError } from '../../platform/errors.js';
import { groupBy } from '../../platform/groups.js';
import { readTable } from '../../platform/table.js';
import { WELL_FORMED } from '../icd10cm.js';
import { encodeGroup, parseRule } from '../snomed-rules.js';
import { type InputFile, type NewSource, sortedTable } from './source.js';

const ICD10CM_REFSET = '6011000124106';
const COLUMNS = ['referencedcomponentid', 'mapgroup', 'mappriority', 'maprule', 'maptarget'];

interface Member {
  readonly effective: string;
  readonly active: boolean;
  readonly concept: string;
  readonly group: number;
  readonly priority: number;
  /** Undefined for a rule that never holds here. */
  readonly tests?: readonly string[];
  readonly target: string;
}

/** The last state of each row: an RF2 file of the Full kind has the earlier ones too. */
async function readMembers({ path, name }: InputFile): Promise<Member[]> {
  const members = new Map<string | number, Member>();
  for await (const { line, cells } of readTable(path, (names) => COLUMNS.every((column) => names.includes(column)))) {
    const { id, active = '1', refsetid = ICD10CM_REFSET, referencedcomponentid: concept = '' } = cells;
    const fault = (what: string): Error => new ForechartError('invalid-input', `${name} line ${line}: ${what}.`);
    if (![concept, refsetid].every((sctid) => /^\d{6,18}$/.test(sctid))) {
      throw fault('an id is not 6 to 18 digits. Import the file as downloaded, since a spreadsheet rounds long ids');
    }
    if (refsetid !== ICD10CM_REFSET) continue;
    const [group, priority] = [Number(cells.mapgroup || NaN), Number(cells.mappriority || NaN)];
    if (!/^[01]$/.test(active) || Number.isNaN(group + priority))
      throw fault('active, mapGroup or mapPriority is no number');
    // `?` stands for a seventh character that only the record can give. Without it, the code is a heading.
    const target = cells.maptarget!.toUpperCase().replace(/\.?X*\?$/, '');
    if (target !== '' && !WELL_FORMED.test(target)) throw fault('mapTarget is no ICD-10-CM code');

    const [key, effective] = [id || line, cells.effectivetime ?? ''];
    if (effective < (members.get(key)?.effective ?? '')) continue;
    const tests = parseRule(cells.maprule!, concept);
    members.set(key, { effective, active: active === '1', concept, group, priority, tests, target });
  }
  return [...members.values()].filter(({ active }) => active);
}

export async function importSnomedMap(file: InputFile): Promise<NewSource> {
  const members = (await readMembers(file)).sort((a, b) => a.group - b.group || a.priority - b.priority);
  if (members.length === 0) {
    throw new ForechartError(
      'invalid-input',
      `${file.name} has no active row of the map to ICD-10-CM (reference set ${ICD10CM_REFSET}), which is in the US Edition.`,
    );
  }
  const rows = [...groupBy(members, ({ concept }) => concept)].map(([concept, own]) => [
    concept,
    ...[...groupBy(own, ({ group }) => group).values()].map((rules) =>
      encodeGroup(rules.flatMap(({ tests, target }) => (tests ? { tests, target } : []))),
    ),
  ]);
  return { kind: 'snomed-map', files: [file], tables: [sortedTable('rules', rows)] };
}
