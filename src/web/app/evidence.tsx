// What the patient page, the worklist and the blinded review all show of a finding.

import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { Evidence } from '../../views/app/api.js';
import { CopyButton } from '../ui/controls.js';

export function Onset({ presentOnAdmission }: { presentOnAdmission?: boolean }): VNode | null {
  if (presentOnAdmission === undefined) return null;
  return <span class="tag">{presentOnAdmission ? 'Present on admission' : 'Arose after admission'}</span>;
}

export function EvidenceList({ evidence }: { evidence: readonly Evidence[] }): VNode {
  return (
    <ul class="evidence">
      {evidence.map((item) => (
        <li>
          <p>
            {item.statement} <Onset {...item} />
          </p>
          <ul>
            {item.entries.map(({ text, source }) => (
              <li>
                {text} {source && <small>{source}</small>}
              </li>
            ))}
          </ul>
        </li>
      ))}
    </ul>
  );
}

export function DraftedQuery({ text, shortcut }: { text: string; shortcut?: string }): VNode {
  const source = useRef<HTMLPreElement>(null);
  return (
    <div>
      <div class="spread">
        <h3 class="label">Drafted query to the provider</h3>
        <CopyButton source={source} label="Copy the query" shortcut={shortcut} />
      </div>
      <pre class="query" ref={source}>
        {text}
      </pre>
    </div>
  );
}
