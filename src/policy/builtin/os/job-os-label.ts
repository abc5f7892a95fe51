// The scheduler knows nothing of an image's OS, so in a mixed cluster it binds Linux Jobs to Windows nodes.
// Fills: spec.template.spec.nodeSelector, or one required node affinity.

import { isDeepStrictEqual } from 'node:util';
import { at, isAbsent, isObject, type JsonObject, type Path, textAt } from '../../../kube/json.ts';
import { without } from '../../../kube/json-edit.ts';
import { managersOwning } from '../../../kube/managed-fields.ts';
import { AFFINITY_TERMS, REQUIRED_AFFINITY } from '../../../kube/scheduling.ts';
import { hasRelease, OS_KEYS } from '../../../kube/version.ts';
import { warn } from '../../field-checks.ts';
import type { Context, Edit, MutatingRule, Proposal, Revision, Update } from '../../rule.ts';
import { annotatedOs, chooseOs, type OsLabel, POD } from './choose-os.ts';

const NODE_SELECTOR: Path = [...POD, 'nodeSelector'];
const AFFINITY_EXPRESSION: Path = [...POD, ...AFFINITY_TERMS, 0, 'matchExpressions', 0];
const MUTABLE_SCHEDULING_SINCE = 23;

export const jobOsLabel: MutatingRule = {
  id: 'job-os-label',
  description: 'Gives a Job that has chosen no OS the node label for one',
  phase: 'mutate',
  families: ['Job'],
  defaultMode: 'enforce',
  writes: [...OS_KEYS.map((key) => [...NODE_SELECTOR, key]), AFFINITY_EXPRESSION],
  atomicFields: [NODE_SELECTOR],
  propose,
  revise,
};

async function propose(job: JsonObject, context: Context): Promise<Proposal> {
  if (!isObject(at(job, POD))) return {};
  const { osKey, text } = context.cluster.version();
  const { os, reason, mistake } = await chooseOs(job, { key: osKey, defaultOs: context.defaultOs }, context);
  if (mistake) return { problems: [warn(`no OS label added: ${reason}`)] };
  if (!os) return { reason };
  return { reason: `${reason}; ${text} uses ${osKey}`, edits: [osEdit(job, osKey, os)] };
}

// A server-side applier that declares nodeSelector replaces the whole map at each apply. Without our key, the
// immutable template would differ whenever we are down, so such a Job gets an affinity, which nobody declares.
function osEdit(job: JsonObject, key: string, os: string): Edit {
  const asAffinity =
    managersOwning(job, NODE_SELECTOR, 'Apply').length > 0 && isAbsent(at(at(job, POD), REQUIRED_AFFINITY));
  return asAffinity
    ? { path: AFFINITY_EXPRESSION, value: { key, operator: 'In', values: [os] } }
    : { path: [...NODE_SELECTOR, key], value: os };
}

function labelIn({ path, value }: Edit): OsLabel {
  return typeof value === 'string'
    ? { key: String(path.at(-1)), defaultOs: value }
    : { key: textAt(value, ['key']) ?? '', defaultOs: textAt(value, ['values', 0]) ?? '' };
}

/** A suspended Job may still change where it runs. Our choice stands only if we would make it again. */
async function revise({ object, stored, filled: [ours] }: Update, context: Context): Promise<Revision | undefined> {
  const neverStarted = at(stored, ['spec', 'suspend']) === true && isAbsent(at(stored, ['status', 'startTime']));
  if (!ours || !neverStarted) return undefined;

  const before = without(stored, ours.path);
  const after = isDeepStrictEqual(at(object, ours.path), ours.value) ? without(object, ours.path) : object;
  const moved = ['nodeSelector', 'affinity', 'tolerations'].some(
    (field) => !isDeepStrictEqual(at(before, [...POD, field]), at(after, [...POD, field])),
  );
  // An annotation on the Job itself is accepted even where the template, and so our choice, cannot change.
  const restated =
    !isDeepStrictEqual(annotatedOs(before), annotatedOs(after)) &&
    hasRelease(context.cluster.version(), MUTABLE_SCHEDULING_SINCE);
  if (!moved && !restated) return undefined;

  const label = labelIn(ours);
  const { os, reason } = await chooseOs(after, label, context);
  return os === label.defaultOs ? undefined : { edits: [], withdrawBecause: reason };
}
