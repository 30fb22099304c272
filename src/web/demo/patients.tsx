import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { DemoDrop, DemoPatient } from '../../views/app/api.js';
import { useAction } from '../ui/hooks.js';
import { request } from '../ui/http.js';
import { Refusal } from '../ui/states.js';

const GROUPS: Record<string, (patient: DemoPatient) => boolean> = {
  'Your Bundles': ({ dropped }) => dropped,
  'In the office': ({ dropped, hook }) => !dropped && hook === 'patient-view',
  'Leaving the hospital': ({ dropped, hook }) => !dropped && hook !== 'patient-view',
};

interface PatientsProps {
  readonly patients: readonly DemoPatient[];
  readonly chosen: string;
  readonly maxBundleBytes: number;
  readonly onChoose: (id: string) => void;
  readonly onDrop: (drop: DemoDrop) => Promise<void>;
}

function isJson(text: string): boolean {
  try {
    return typeof JSON.parse(text) === 'object';
  } catch {
    return false;
  }
}

/** A file may be dropped anywhere on the page. */
function BundleDrop({ maxBundleBytes, onDrop }: PatientsProps): VNode {
  const { run, busy, error } = useAction();

  function take(files: FileList | null | undefined): void {
    const [file, another] = files ?? [];
    if (!file) return;
    run(async () => {
      if (another) throw new Error('Drop one Bundle at a time.');
      if (file.size > maxBundleBytes)
        throw new Error(`The demo takes up to ${Math.round(maxBundleBytes / 2 ** 20)} MB.`);
      if (!isJson(await file.text()))
        throw new Error('The file is not one JSON document in UTF-8, as a Bundle must be.');
      await onDrop(await request<DemoDrop>('demo/api/patients', { body: file }));
    });
  }

  useEffect(() => {
    window.ondragover = (event) => event.preventDefault();
    window.ondrop = (event) => {
      event.preventDefault();
      take(event.dataTransfer?.files);
    };
  });

  return (
    <div class="own stack">
      <Refusal error={error} />
      <label class="drop">
        <strong>{busy ? 'Reading…' : 'Drop in your own FHIR Bundle'}</strong>
        <small>or click to choose one. It stays on this machine.</small>
        <input
          class="unseen"
          type="file"
          accept=".json,application/json,application/fhir+json"
          onChange={({ currentTarget }) => {
            take(currentTarget.files);
            currentTarget.value = '';
          }}
        />
      </label>
    </div>
  );
}

export function Patients(props: PatientsProps): VNode {
  const { patients, chosen, onChoose } = props;
  return (
    <nav class="patients" aria-label="Patients">
      <div class="scroll">
        {Object.entries(GROUPS)
          .filter(([, isIn]) => patients.some(isIn))
          .map(([title, isIn]) => (
            <div key={title}>
              <h2 class="label">{title}</h2>
              {patients.filter(isIn).map(({ id, name, about }) => (
                <button key={id} aria-current={id === chosen} title={about} onClick={() => onChoose(id)}>
                  <strong>{name ?? 'Unnamed patient'}</strong>
                  <small>{about}</small>
                </button>
              ))}
            </div>
          ))}
      </div>
      <BundleDrop {...props} />
    </nav>
  );
}
