import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Finding, MatchedRule, RiskHistory, Section } from '../../../views/app/api.js';
import { Meter } from '../../ui/controls.js';
import { percent } from '../../ui/format.js';
import type { Loaded } from '../../ui/hooks.js';
import { categoryOf } from '../codes.js';
import { DraftedQuery, Onset } from '../evidence.js';
import { Dated, Drivers, Point, type Pointing } from './drivers.js';
import { RiskOverTime } from './risk-history.js';

const KINDS: Record<Finding['kind'], string> = {
  recurring: 'Recurring',
  new: 'New',
  onset: 'Onset',
  undiagnosed: 'Not diagnosed',
  warning: 'Warning',
  undocumented: 'Not documented',
  uncoded: 'Not coded',
  unsupported: 'Not supported',
  edit: 'Coding rule',
  query: 'Query',
};

const NOTHING_FOUND: Record<Section['kind'], string> = {
  'next-visit': 'No ranking: the chart has no recent diagnosis to go by, or none is likely enough.',
  onset: 'No risk is given: the models do not cover this patient, or the diseases are already diagnosed.',
  warning: 'No warning.',
  'code-audit': 'No finding.',
};

const NOT_ASSESSED: Partial<Record<Section['status'], string>> = {
  incomplete: 'Not fully assessed, so nothing is ruled out.',
  'not-applicable': 'Does not apply.',
};

interface Shared extends Pointing {
  readonly history: Loaded<RiskHistory>;
  readonly openKey?: string;
  readonly onOpen: (key?: string) => void;
  readonly onCodes: (category: string) => void;
}

function Rule({ rule, ...pointing }: Pointing & { rule: MatchedRule }): VNode {
  return (
    <li class="rule">
      {rule.conditions.map((condition) => (
        <Point pointer={condition} title={condition.text} {...pointing}>
          <Dated text={condition.text} />
        </Point>
      ))}
      <p class="spread">
        <strong>{percent(rule.confidence)} of such patients had the outcome</strong>
        <span class={rule.approved ? 'tag good' : 'tag'}>{rule.approved ? 'Approved' : 'Unreviewed'}</span>
      </p>
      <ul class="bullets">
        {rule.interventions.map((text) => (
          <li>{text}</li>
        ))}
      </ul>
    </li>
  );
}

function Explanation({ finding, history, onCodes, chosen, onPoint }: Shared & { finding: Finding }): VNode {
  const { summary, withheld, indicators, drivers, rules, query, suggestedCodes, notes, code } = finding;
  const pointing = { chosen, onPoint };
  return (
    <div class="explanation stack">
      {finding.kind !== 'recurring' && <p>{summary}</p>}
      {withheld && <p class="notice">{withheld.text}</p>}
      {indicators.length > 0 && (
        <div>
          <h3 class="label">In the chart</h3>
          {indicators.map((indicator) => (
            <Point pointer={indicator} title={indicator.statement} {...pointing}>
              {indicator.statement} <Onset {...indicator} />
              <small>{indicator.cited.join(', ')}</small>
            </Point>
          ))}
        </div>
      )}
      {drivers.length > 0 && <Drivers finding={finding} {...pointing} />}
      {finding.chance && <RiskOverTime history={history} findingKey={finding.key} />}
      {rules.length > 0 && (
        <div>
          <h3 class="label">Matching rules, and what to do</h3>
          <ul class="stack">
            {rules.map((rule) => (
              <Rule rule={rule} {...pointing} />
            ))}
          </ul>
        </div>
      )}
      {query && <DraftedQuery text={query} />}
      {code && (
        <div>
          {suggestedCodes.map((suggested) => (
            <p>
              Suggested: <code>{suggested.code}</code> {suggested.title}
            </p>
          ))}
          <button class="link" onClick={() => onCodes(categoryOf(code))}>
            Billable codes under {categoryOf(code)}
          </button>
        </div>
      )}
      {notes.length > 0 && <p class="soft">{notes.join(' ')}</p>}
    </div>
  );
}

function FindingRow(props: Shared & { finding: Finding }): VNode {
  const { finding, openKey, onOpen } = props;
  const { key, code, title, kind, chance, usual, horizon, raised } = finding;
  const isOpen = key === openKey;
  const item = useRef<HTMLLIElement>(null);
  // Not scrollIntoView, which would also move the EHR's page around the frame.
  useEffect(() => {
    if (!isOpen) return;
    const [row, list] = [item.current!, item.current!.closest('.findings')!];
    const overflows = row.getBoundingClientRect().bottom > list.getBoundingClientRect().bottom;
    if (overflows || row.offsetTop < list.scrollTop) list.scrollTop = row.offsetTop - 36;
  }, [isOpen]);
  const isAlert = raised && kind !== 'recurring' && kind !== 'new';
  const isOfCoding = chance && finding.task === 'code-audit';
  const facts = [
    isOfCoding && `${chance.text} of such encounters are coded with it`,
    horizon,
    usual && `usual ${usual.text}`,
    !raised && 'below the threshold',
  ].filter(Boolean);
  return (
    <li class="finding" ref={item}>
      <button class="head" aria-expanded={isOpen} onClick={() => onOpen(isOpen ? undefined : key)}>
        <span>
          <strong>
            {code && <code>{code}</code>} {title}
          </strong>
          <small>
            {(raised || kind !== 'warning') && <span class={isAlert ? 'tag warn' : 'tag'}>{KINDS[kind]}</span>}{' '}
            {facts.join(' · ')}
          </small>
        </span>
        {chance && (
          <span class="chance">
            <b>{chance.text}</b>
            <Meter share={chance.probability} muted={!raised} />
          </span>
        )}
      </button>
      {isOpen && <Explanation {...props} />}
    </li>
  );
}

export function FindingSection({ section, ...shared }: Shared & { section: Section }): VNode {
  const { title, kind, status, findings, notes } = section;
  const said = findings.length === 0 ? [NOT_ASSESSED[status] ?? NOTHING_FOUND[kind], ...notes] : notes;
  return (
    <section aria-label={title}>
      <h2 class="label">
        {title} {status === 'incomplete' && <span class="tag warn">Incomplete</span>}
      </h2>
      <ul>
        {findings.map((finding) => (
          <FindingRow key={finding.key} finding={finding} {...shared} />
        ))}
      </ul>
      {said.length > 0 && <p class="footnote">{said.join(' ')}</p>}
    </section>
  );
}
