import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { WorklistFilters, WorklistDetail } from '../../../views/app/api.js';
import { count } from '../../ui/format.js';
import { useSettled, useWide } from '../../ui/hooks.js';
import { Loading } from '../../ui/states.js';
import { pressShortcut, shortcutOf } from '../shortcuts.js';
import { Detail } from './detail.js';
import { List } from './list.js';
import type { FindingList } from './use-findings.js';

/** A browser lays out nothing taller than some 17 million pixels. */
const MAX_ROWS = 250_000;
/** A held arrow key passes findings without reading them. */
const PASSING_MS = 50;
const STEPS: Record<string, number> = { J: 1, K: -1 };
const LIST_STEPS: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

/** The list, with the chosen finding beside it, or in a side panel in its place. */
export function Workspace({ list, filters }: { list: FindingList; filters: WorklistFilters }): VNode {
  const wide = useWide();
  const size = Math.min(list.total!, MAX_ROWS);
  const [chosen, setSelected] = useState(0);
  const selected = Math.min(chosen, size - 1);
  const [opened, setOpened] = useState(false);
  const [said, say] = useState('');
  const [failure, setFailure] = useState<Error>();
  const row = useSettled(selected, PASSING_MS) === selected ? list.at(selected) : undefined;

  // The keys work while the focus is in here, and a pressed button takes the focus with it when it goes.
  const box = useRef<HTMLDivElement>(null);
  const keepFocus = (): void =>
    box.current?.querySelector<HTMLElement>(opened && !wide ? '.detail' : '.queue')!.focus();
  useLayoutEffect(() => {
    if (document.activeElement === document.body || box.current!.contains(document.activeElement)) keepFocus();
  }, [selected, opened, failure]);

  function onKeyDown(event: KeyboardEvent): void {
    const key = shortcutOf(event) ?? '';
    const isInList = (event.target as Element).matches('.queue');
    const step = STEPS[key] ?? (isInList ? LIST_STEPS[key] : undefined);
    if ((event.target as Element).matches('input') && ['Enter', 'Escape'].includes(event.key)) keepFocus();
    else if (step !== undefined) {
      event.preventDefault();
      setSelected(Math.max(0, Math.min(size - 1, selected + step)));
    } else if (key === 'Enter' && isInList) setOpened(true);
    else if (key === 'Escape') setOpened(false);
    else pressShortcut(event);
  }

  function onChange(finding: WorklistDetail, isDecided: boolean): void {
    list.update(selected, finding);
    if (!isDecided) return;
    say(`${finding.code} for ${finding.patientId} is now ${finding.state}.`);
    if (finding.state !== 'open') setSelected((now) => (now === selected ? now + 1 : now));
    // After the dialog, if any, has let go of the focus.
    queueMicrotask(keepFocus);
  }

  return (
    <div class={opened && !wide ? 'workspace opened' : 'workspace'} ref={box} onKeyDown={onKeyDown}>
      <List
        {...{ list, size, filters, selected }}
        onSelect={(index) => {
          setSelected(index);
          setOpened(true);
        }}
      />
      {(wide || opened) && (
        <section class="detail" aria-label="Finding" tabIndex={-1}>
          {!wide && (
            <button class="quiet back" onClick={() => setOpened(false)}>
              ‹ All findings
            </button>
          )}
          {row ? (
            <Detail key={row.id} id={row.id} filters={filters} onChange={onChange} onFailed={setFailure} />
          ) : (
            <Loading what="Reading the finding" />
          )}
        </section>
      )}
      {failure && (
        <p class="notice bad spread" role="alert">
          {failure.message}
          <button class="small" onClick={() => setFailure(undefined)}>
            Dismiss
          </button>
        </p>
      )}
      <footer class="spread soft">
        <span role="status">{said}</span>
        <span>
          {size < list.total! && `Only the first ${count(size)} are listed. `}
          <kbd>J</kbd> <kbd>K</kbd> next and previous
        </span>
      </footer>
    </div>
  );
}
