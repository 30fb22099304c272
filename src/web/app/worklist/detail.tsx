import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { WorklistFilters, WorklistDetail } from '../../../views/app/api.js';
import { Dialog } from '../../ui/controls.js';
import { capitalized, chance, day, localTime } from '../../ui/format.js';
import { useLoad } from '../../ui/hooks.js';
import { Await } from '../../ui/states.js';
import { categoryOf, Codes } from '../codes.js';
import { DraftedQuery, EvidenceList } from '../evidence.js';
import { api, hasRole } from '../session.js';
import { Decision } from './decision.js';
import { StateTag, titleIn } from './labels.js';

function AssignedCodes({ codes, documented = [], suggestedCodes, code, titles, encounterAt }: WorklistDetail): VNode {
  const [searching, setSearching] = useState(false);
  const list = (some: readonly string[]): VNode => (
    <ul class="assigned">
      {some.map((each) => (
        <li class={categoryOf(each) === categoryOf(code) ? 'lit' : undefined}>
          <code>{each}</code> <span>{titles[each]}</span>
        </li>
      ))}
    </ul>
  );
  return (
    <div>
      <h3 class="label">Assigned codes</h3>
      {codes?.length ? list(codes) : <p class="soft">{codes ? 'None.' : 'The codes are not final yet.'}</p>}
      {!codes && documented.length > 0 && <h3 class="label">Documented so far</h3>}
      {!codes && documented.length > 0 && list(documented)}
      {suggestedCodes.length > 0 && <h3 class="label">Suggested</h3>}
      {suggestedCodes.length > 0 && list(suggestedCodes)}
      <button class="link" onClick={() => setSearching(true)}>
        Billable codes under {categoryOf(code)}
      </button>
      {searching && (
        <Dialog title="Billable codes" onClose={() => setSearching(false)}>
          <Codes category={categoryOf(code)} date={day(encounterAt)} />
        </Dialog>
      )}
    </div>
  );
}

function Case({ finding, filters }: { finding: WorklistDetail; filters: WorklistFilters }): VNode {
  const { summary, state, kind, rule, probability, evidence, query, history } = finding;
  const facts = {
    Patient: finding.patientId,
    Encounter: `${finding.encounterId}, ${finding.setting}, ${day(finding.encounterAt)}`,
    Rule: titleIn(filters.rule, rule),
    ...(probability !== undefined && { 'Such encounters coded with it': chance(probability) }),
  };
  return (
    <div class="scroll padded stack" role="group" aria-label="The finding and its evidence" tabIndex={0}>
      <div>
        <p>
          <span class="tag warn">{titleIn(filters.kind, kind)}</span> <StateTag state={state} />
        </p>
        <h2>{summary}</h2>
      </div>
      <dl class="facts">
        {Object.entries(facts).map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <div class="beside">
        <div>
          <h3 class="label">Evidence</h3>
          {evidence.length > 0 ? (
            <EvidenceList evidence={evidence} />
          ) : (
            <p class="soft">It follows from the codes alone.</p>
          )}
        </div>
        <AssignedCodes {...finding} />
      </div>
      {query && <DraftedQuery text={query} shortcut="C" />}
      <div>
        <h3 class="label">History</h3>
        <ol class="history">
          {history.map(({ at, action, user, reason, comment }) => (
            <li>
              <time class="soft">{localTime(at)}</time> {capitalized(action)} by{' '}
              {user?.name ?? user?.subject ?? 'an audit'}
              {(reason ?? comment) && `: ${[reason, comment].filter(Boolean).join('; ')}`}
            </li>
          ))}
        </ol>
      </div>
    </div>
  );
}

interface DetailProps {
  readonly id: string;
  readonly filters: WorklistFilters;
  readonly onChange: (finding: WorklistDetail, isDecided: boolean) => void;
  readonly onFailed: (error: Error) => void;
}

/** Its buttons exist only once the finding is on the screen, so no key decides one that was not seen. */
export function Detail({ id, filters, onChange, onFailed }: DetailProps): VNode {
  const loaded = useLoad((signal) => api<WorklistDetail>(`../worklist/findings/${id}`, { signal }), [id]);
  // The row may be older than what was just read.
  useEffect(() => loaded.data && onChange(loaded.data, false), [loaded.data]);
  function onDecided(finding: WorklistDetail): void {
    loaded.replace(finding);
    onChange(finding, true);
  }
  return (
    <Await loaded={loaded} what="Reading the finding">
      {(finding) => (
        <>
          <Case finding={finding} filters={filters} />
          {hasRole('coder') && (
            <Decision finding={finding} onDecided={onDecided} onChanged={loaded.replace} onFailed={onFailed} />
          )}
        </>
      )}
    </Await>
  );
}
