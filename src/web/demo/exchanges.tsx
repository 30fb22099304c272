import type { VNode } from 'preact';
import type { Card, Exchange } from '../../views/app/api.js';
import { Json } from '../ui/controls.js';
import { counted } from '../ui/format.js';

export const cardsOf = ({ response }: Exchange): readonly Card[] => ('cards' in response && response.cards) || [];

/** Each call to Forechart, as it was sent and answered. */
export function Exchanges({ exchanges }: { exchanges: readonly Exchange[] }): VNode {
  return (
    <div class="stack">
      {exchanges.map((exchange, index) => {
        const { url, status, ms, request, response } = exchange;
        const cards = 'cards' in response ? [counted(cardsOf(exchange).length, 'card')] : [];
        return (
          <details class="exchange" open={index === exchanges.findIndex((each) => cardsOf(each).length > 0)}>
            <summary>
              <code>POST {new URL(url).pathname}</code> <small>{[status, `${ms} ms`, ...cards].join(' · ')}</small>
            </summary>
            <h3 class="label">Request</h3>
            <Json value={request} label={`Request ${index + 1}`} />
            <h3 class="label">Response</h3>
            <Json value={response} label={`Response ${index + 1}`} />
          </details>
        );
      })}
    </div>
  );
}
