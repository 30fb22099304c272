import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from '@tanstack/virtual-core';
import type { RefObject } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';

export interface Loaded<T> {
  readonly data?: T;
  readonly error?: Error;
  readonly reload: () => void;
  readonly replace: (data: T) => void;
}

/** Loads again whenever `keys` change, and never gives what was loaded for other keys. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, keys: readonly unknown[]): Loaded<T> {
  const [attempt, setAttempt] = useState(0);
  const [, redraw] = useState({});
  const result = useMemo<{ data?: T; error?: Error }>(() => ({}), [...keys, attempt]);
  const settle = (outcome: typeof result): void => redraw({ ...Object.assign(result, outcome) });
  useLayoutEffect(() => {
    const controller = new AbortController();
    load(controller.signal).then(
      (data) => settle({ data }),
      (error: Error) => settle({ error }),
    );
    return () => controller.abort();
  }, [result]);
  return { ...result, reload: () => setAttempt((count) => count + 1), replace: (data) => settle({ data }) };
}

export interface Action {
  readonly busy: boolean;
  readonly error?: Error;
  /** Does nothing while the last is under way, so that a double press acts once. */
  readonly run: (work: () => Promise<unknown>) => void;
}

export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const running = useRef(false);
  function run(work: () => Promise<unknown>): void {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    void work()
      .then(
        () => setState({ busy: false }),
        (error: Error) => setState({ busy: false, error }),
      )
      .finally(() => (running.current = false));
  }
  return { ...state, run };
}

/** `value`, once it has stayed the same for a while. */
export function useSettled<T>(value: T, delayMs: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delayMs);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

export function useWidth<Box extends Element = HTMLDivElement>(): [RefObject<Box | null>, number] {
  const box = useRef<Box>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry!.contentRect.width)));
    observer.observe(box.current!);
    return () => observer.disconnect();
  }, []);
  return [box, width];
}

/** Whether there is room for two panes. The style sheets have the same limit. */
export function useWide(): boolean {
  const query = useMemo(() => matchMedia('(min-width: 900px)'), []);
  const [wide, setWide] = useState(query.matches);
  useEffect(() => {
    query.onchange = () => setWide(query.matches);
    return () => (query.onchange = null);
  }, []);
  return wide;
}

/** Says which of `count` rows of one height are in view in `scroller`. */
export function useVirtualRows(
  scroller: RefObject<HTMLDivElement | null>,
  count: number,
  heightPx: number,
): Virtualizer<HTMLDivElement, Element> {
  const [, redraw] = useState({});
  const options = {
    count,
    overscan: 8,
    getScrollElement: () => scroller.current,
    estimateSize: () => heightPx,
    scrollToFn: elementScroll,
    observeElementRect,
    observeElementOffset,
    onChange: () => redraw({}),
  };
  const [rows] = useState(() => new Virtualizer<HTMLDivElement, Element>(options));
  rows.setOptions(options);
  useLayoutEffect(() => rows._didMount(), []);
  useLayoutEffect(() => rows._willUpdate());
  return rows;
}
