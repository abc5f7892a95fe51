// How a choice of OS is written into a pod's spec, and looked at again later.

import { isDeepStrictEqual } from 'node:util';
import { at, isAbsent, isObject, type Json, type JsonObject, listAt, type Path, textAt } from '../../../kube/json.ts';
import { withoutFields } from '../../../kube/json-edit.ts';
import { managersOwning } from '../../../kube/managed-fields.ts';
import { AFFINITY_TERMS, REQUIRED_AFFINITY, termRequirements } from '../../../kube/scheduling.ts';
import { OS_KEYS } from '../../../kube/version.ts';
import type { Attributes, Edit, MutationResult, Update } from '../../rule.ts';
import { chooseOs } from './choose-os.ts';
import type { OsChoice } from './infer-os.ts';
import { namesOs, ownOsAnnotation } from './statements.ts';
import { imagesOf, TEMPLATE, type Workload, workloadOf } from './workload.ts';

const MAX_RECORDED_IMAGES = 10;
const MAX_IMAGE_LENGTH = 256;
const SCHEDULING_FIELDS = ['nodeSelector', 'affinity', 'tolerations', 'runtimeClassName', 'nodeName', 'os'];

export const TEMPLATE_SELECTOR: Path = [...TEMPLATE, 'spec', 'nodeSelector'];
export const POD_WRITES: Path[] = [['spec', ...AFFINITY_TERMS, '*', 'matchExpressions', '*']];
export const TEMPLATE_WRITES: Path[] = [
  ...OS_KEYS.map((key) => [...TEMPLATE_SELECTOR, key]),
  ...POD_WRITES.map((path) => [...TEMPLATE, ...path]),
];

/** A choice as it is written. */
export interface OsLabel {
  key: string;
  os: string;
  asAffinity: boolean;
}

/** Returns undefined if these are no edits that an OS rule makes. */
export function labelIn(edits: readonly Edit[]): OsLabel | undefined {
  const { path, value } = edits.find((edit) => edit.path[0] === 'spec') ?? {};
  const asAffinity = isObject(value);
  const [key, os] = asAffinity ? [textAt(value, ['key']), textAt(value, ['values', 0])] : [path?.at(-1), value];
  return typeof key === 'string' && OS_KEYS.includes(key) && typeof os === 'string'
    ? { key, os, asAffinity }
    : undefined;
}

/**
 * A Pod gets an affinity, which no admission plugin compares with a namespace's or a RuntimeClass's selector. So does a
 * template whose nodeSelector a server-side applier declares, since that applier replaces the whole map at each apply.
 */
function wantsAffinity({ object, pod, spec }: Workload): boolean {
  return (
    pod === object ||
    (managersOwning(object, TEMPLATE_SELECTOR, 'Apply').length > 0 && isAbsent(at(spec, REQUIRED_AFFINITY)))
  );
}

/** Affinity terms are alternatives, so each gets the requirement. An empty one matches no node, and must stay so. */
function editsFor({ spec, specPath }: Workload, { key, os, asAffinity }: OsLabel): Edit[] {
  if (!asAffinity) return [{ path: [...specPath, 'nodeSelector', key], value: os }];
  const terms = listAt(spec, AFFINITY_TERMS);
  // Markers name a requirement by its content, so ours must differ from one that the user has in another term.
  const values = terms.some((term) => termRequirements(term).some(namesOs)) ? [os, os] : [os];
  const edit = (term: number, index: number): Edit => ({
    path: [...specPath, ...AFFINITY_TERMS, term, 'matchExpressions', index],
    value: { key, operator: 'In', values },
  });
  if (!terms.length) return [edit(0, 0)];
  return terms.flatMap((term, index) => {
    const { length } = listAt(term, ['matchExpressions']);
    return length || listAt(term, ['matchFields']).length ? [edit(index, length)] : [];
  });
}

/** What a record says of a choice, whether or not anything is written. */
export function explain(workload: Workload, { reason, evidence, isMistake, violations }: OsChoice): MutationResult {
  const images = imagesOf(workload)
    .slice(0, MAX_RECORDED_IMAGES)
    .map((image) => image.slice(0, MAX_IMAGE_LENGTH));
  return { reason: isMistake ? undefined : reason, evidence, images, violations };
}

export function chooseForNew(workload: Workload, attributes: Attributes): Promise<OsChoice> {
  return chooseOs(workload, { key: attributes.cluster.version().osKey }, attributes);
}

export function writeChoice(workload: Workload, choice: OsChoice, attributes: Attributes): MutationResult {
  const result = explain(workload, choice);
  if (!choice.os) return result;
  const { osKey: key, text } = attributes.cluster.version();
  result.reason = `${choice.reason}; ${text} uses ${key}`;
  result.edits = editsFor(workload, { key, os: choice.os, asAffinity: wantsAffinity(workload) });
  return result;
}

/** An object that has had our choice. `kept` is what it still has of it. */
export interface Placed {
  object: JsonObject;
  podPath: Path;
  label: OsLabel;
  kept: Edit[];
}

/**
 * Decides again, without our own edits. The earlier OS stays unless the rest of the object now contradicts it or, with
 * `afresh`, unless we would no longer choose it. Returns no edits if all stays as it is.
 */
export async function decideAgain(
  { object, podPath, label, kept }: Placed,
  attributes: Attributes,
  afresh = false,
): Promise<MutationResult> {
  const workload = workloadOf(withoutFields(object, kept), podPath);
  const choice = await chooseOs(workload, { key: label.key, earlier: afresh ? undefined : label.os }, attributes);
  const edits = choice.os ? editsFor(workload, { ...label, os: choice.os }) : [];
  // Another requirement may have been added after ours, which changes nothing.
  const terms = (some: Edit[]): unknown =>
    new Map(some.map(({ path, value }) => [(label.asAffinity ? path.slice(0, -1) : path).join(), value]));
  // A term that holds only our requirement, beside one that someone has appended, would let the pod escape theirs.
  const termCount = (spec: Json | undefined): number => Math.max(1, listAt(spec, AFFINITY_TERMS).length);
  if (
    termCount(at(object, workload.specPath)) === termCount(workload.spec) &&
    isDeepStrictEqual(terms(edits), terms(kept))
  )
    return {};
  const changed = `our choice ${choice.os ? `becomes ${choice.os}` : 'is withdrawn'}, since ${choice.reason}`;
  const reason = choice.os === label.os ? `its placement has changed, and ${choice.os} still fits` : changed;
  return { withdrawn: kept, edits, ...explain(workload, choice), reason };
}

/** Whether an update changes where a template's pods may run, our own edits aside. */
export function placementChange({
  stored,
  object,
  added,
  kept,
}: Omit<Update, 'lostMarkers'>): 'template' | 'annotation' | undefined {
  const before = workloadOf(withoutFields(stored, added), TEMPLATE);
  const after = workloadOf(withoutFields(object, kept), TEMPLATE);
  if (SCHEDULING_FIELDS.some((field) => !isDeepStrictEqual(at(before.spec, [field]), at(after.spec, [field]))))
    return 'template';
  return ownOsAnnotation(before) === ownOsAnnotation(after) ? undefined : 'annotation';
}
