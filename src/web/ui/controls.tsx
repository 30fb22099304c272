import type { ComponentChildren, RefObject, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

export interface Option<Value> {
  readonly value: Value;
  readonly title: string;
}

interface ChoiceProps<Value> {
  readonly label: string;
  readonly options: readonly Option<Value>[];
  readonly value: Value;
  readonly onChange: (value: Value) => void;
}

/** A row of buttons, of which one is pressed. */
export function Switch<Value>(props: ChoiceProps<Value> & { look?: 'tabs' | 'segments' }): VNode {
  return (
    <div class={props.look ?? 'segments'} role="group" aria-label={props.label}>
      {props.options.map(({ value, title }) => (
        <button key={value} type="button" aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {title}
        </button>
      ))}
    </div>
  );
}

export function Select({ label, options, value, onChange }: ChoiceProps<string>): VNode {
  return (
    <label class="field">
      <span>{label}</span>
      <select value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
        {options.map((option) => (
          <option key={option.value} value={option.value}>
            {option.title}
          </option>
        ))}
      </select>
    </label>
  );
}

interface InputProps {
  readonly label: string;
  readonly value: string;
  readonly onChange: (value: string) => void;
  readonly type?: 'text' | 'search' | 'date' | 'number';
  readonly placeholder?: string;
  readonly required?: boolean;
  readonly maxLength?: number;
}

export function Input({ label, onChange, ...rest }: InputProps): VNode {
  // Preact types an input by one `type` at a time.
  const attributes: object = rest;
  return (
    <label class="field">
      <span>{label}</span>
      <input {...attributes} autocomplete="off" onInput={({ currentTarget }) => onChange(currentTarget.value)} />
    </label>
  );
}

interface FormProps {
  readonly class?: string;
  readonly onSubmit: () => void;
  readonly children: ComponentChildren;
}

/** The content security policy lets no form be sent, so none is. */
export function Form({ onSubmit, ...rest }: FormProps): VNode {
  return (
    <form
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    />
  );
}

interface DialogProps {
  readonly title: string;
  readonly onClose: () => void;
  readonly children: ComponentChildren;
}

/** Opens with the focus on its first field, and gives the focus back when it goes. */
export function Dialog({ title, onClose, children }: DialogProps): VNode {
  const box = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = box.current!;
    dialog.showModal();
    dialog.querySelector<HTMLElement>('input, select')?.focus();
    return () => dialog.close();
  }, []);
  return (
    <dialog ref={box} aria-label={title} onClose={onClose} onKeyDown={(event) => event.stopPropagation()}>
      <header class="spread">
        <h2>{title}</h2>
        <button class="quiet" type="button" onClick={onClose}>
          Close
        </button>
      </header>
      {children}
    </dialog>
  );
}

/** Drawn by the style sheet, so that it is no part of its button's name. `aria-keyshortcuts` tells a screen reader. */
export function Key({ name }: { name: string }): VNode {
  return <kbd aria-hidden="true" data-key={name} />;
}

interface CopyProps {
  readonly source: RefObject<HTMLElement | null>;
  readonly label: string;
  /** A key of the worklist that presses it. */
  readonly shortcut?: string;
}

/** It copies a selection, since an EHR's frame is seldom allowed the Clipboard API. */
export function CopyButton({ source, label, shortcut }: CopyProps): VNode {
  const [outcome, setOutcome] = useState<string>();
  function copy(): void {
    getSelection()!.selectAllChildren(source.current!);
    setOutcome(document.execCommand('copy') ? 'Copied' : 'Press Ctrl+C');
    setTimeout(() => setOutcome(undefined), 2000);
  }
  return (
    <button class="small" type="button" aria-label={outcome ?? label} aria-keyshortcuts={shortcut} onClick={copy}>
      <span aria-live="polite">{outcome ?? 'Copy'}</span> {shortcut && <Key name={shortcut} />}
    </button>
  );
}

export function Json({ value, label }: { value: unknown; label: string }): VNode {
  return (
    <pre class="json" role="region" aria-label={label} tabIndex={0}>
      {JSON.stringify(value, null, 2)}
    </pre>
  );
}

export interface Column<Row> {
  readonly title: string;
  readonly cell: (row: Row) => ComponentChildren;
  readonly numeric?: boolean;
}

interface TableProps<Row> {
  readonly label: string;
  readonly rows: readonly Row[];
  readonly columns: readonly Column<Row>[];
}

export function Table<Row>({ label, rows, columns }: TableProps<Row>): VNode {
  const kindOf = ({ numeric }: Column<Row>): string | undefined => (numeric ? 'numeric' : undefined);
  return (
    <div class="table" role="group" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th scope="col" class={kindOf(column)}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {columns.map((column) => (
                <td class={kindOf(column)}>{column.cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A share from 0 to 1, as a bar. The figure stands beside it. */
export function Meter({ share, muted }: { share: number; muted?: boolean }): VNode {
  return (
    <span class={muted ? 'meter muted' : 'meter'} aria-hidden="true">
      <span style={{ width: `${100 * share}%` }} />
    </span>
  );
}
