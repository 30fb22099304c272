/** The key of a press that is no typing, and none of the browser's own commands. Letters come in capitals. */
export function shortcutOf({ key, target, altKey, ctrlKey, metaKey }: KeyboardEvent): string | undefined {
  if (altKey || ctrlKey || metaKey || (target as Element).matches('input, select, textarea')) return undefined;
  return key.length === 1 ? key.toUpperCase() : key;
}

/** Presses the button, within the element that listens, that has this key in `aria-keyshortcuts`. A held key presses once. */
export function pressShortcut(event: KeyboardEvent): void {
  const key = shortcutOf(event);
  if (key === undefined || event.repeat) return;
  const button = (event.currentTarget as Element).querySelector<HTMLElement>(
    `[aria-keyshortcuts="${CSS.escape(key)}"]`,
  );
  if (!button) return;
  event.preventDefault();
  button.click();
}
