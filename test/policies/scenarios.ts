// Policies and writes that use every supported part. The API server's answers are the expected ones.

import { binding, policy, resourceRule, widget } from './manifests.ts';

export interface Step {
  object: ReturnType<typeof widget>;
  /** Makes it an update of the stored object of that name. */
  patch?: object;
  subresource?: string;
  as?: string;
}

const ref = (more: object) => ({ paramRef: { parameterNotFoundAction: 'Deny', ...more } });
const configMap = (name: string, namespace: string, data: object, labels = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace, labels },
  data,
});
const namespace = (name: string, labels: object) => ({
  apiVersion: 'v1',
  kind: 'Namespace',
  metadata: { name, labels, annotations: { owner: name } },
});

export const NAMESPACES = [namespace('prod', { tier: 'prod' }), namespace('dev', { tier: 'dev' })];
export const PARAMS = [
  configMap('limits', 'prod', { max: '3' }, { use: 'limits' }),
  configMap('limits', 'dev', { max: '9' }),
  configMap('tighter', 'prod', { max: '1' }, { use: 'limits' }),
];
export const POLICIES: object[] = [];
export const STEPS: (Step & { title: string })[] = [];
/** Created before any policy is in force. Each passes its policy, so that the ratchet has nothing to excuse. */
export const STORED: object[] = [];

interface Scenario {
  validations: (string | object)[];
  spec?: object;
  constraints?: object;
  bindings?: object[];
  /** Each is a widget's fields and metadata, or any other object. */
  creates?: object[];
  stored?: object;
  updates?: Omit<Step, 'object'>[];
}

/** Every policy selects the objects that are labelled with its name, so that all can be in force at once. */
function scenario(
  name: string,
  { validations, spec, constraints, bindings = [{}], creates = [], stored = {}, updates = [] }: Scenario,
) {
  const objectSelector = { matchLabels: { scenario: name } };
  const matchConstraints = { resourceRules: [resourceRule()], objectSelector, ...constraints };
  POLICIES.push(
    policy(name, validations, { matchConstraints, ...spec }),
    ...bindings.map((each, index) => binding(name, each, `${name}-${index}`)),
  );
  const labelled = ({ metadata = {}, ...fields }, objectName: string) =>
    widget(objectName, fields, { ...metadata, labels: { scenario: name, ...metadata.labels } });
  for (const [index, { as, ...each }] of creates.entries())
    STEPS.push({ title: `${name}: create ${index}`, object: labelled(each, 'new'), as });
  if (updates.length) STORED.push(labelled(stored, name));
  for (const [index, each] of updates.entries())
    STEPS.push({ title: `${name}: update ${index}`, object: labelled(stored, name), ...each });
}

const sized = (size: unknown, metadata = {}) => ({ spec: { size }, metadata });
const status = (fields: object) => ({ subresource: 'status', patch: { status: fields } });
const small = 'object.spec.size <= 3';
const gadget = (size: number) => ({ kind: 'Gadget', ...sized(size, { namespace: undefined }) });
const everywhere = (size: number) => ['prod', 'dev', 'default'].map((name) => sized(size, { namespace: name }));
const rules = (...resourceRules: object[]) => ({ resourceRules });

scenario('messages', {
  validations: [
    { expression: ' object.spec.size != 1\n' },
    { expression: 'object.spec.size != 2', message: ' two is taken\n', reason: 'Forbidden' },
    {
      expression: 'object.spec.size != 3',
      messageExpression: "' size ' + string(object.spec.size)",
      reason: 'RequestEntityTooLarge',
    },
    {
      expression: 'object.spec.size != 4',
      messageExpression: 'string(object.spec.missing)',
      message: 'after an error',
    },
    { expression: 'object.spec.size != 5', messageExpression: "' '" },
    { expression: 'object.spec.size != 6', messageExpression: "'two\\nlines'", message: 'one line' },
    { expression: 'object.spec.size != 7', messageExpression: "'' + object.spec.text", message: 'too long' },
    { expression: 'object.spec.size < 9', reason: 'Forbidden' },
  ],
  creates: [
    ...[0, 1, 2, 3, 4, 5, 6, 'text'].map((size) => sized(size)),
    ...[2560, 2561].map((length) => ({ spec: { size: 7, text: 'é'.repeat(length) } })),
  ],
});
scenario('ignored-errors', {
  validations: [small, 'has(object.spec.size)'],
  spec: { failurePolicy: 'Ignore' },
  creates: [sized('text'), sized(4), { spec: {} }],
});
scenario('actions', {
  validations: [{ expression: small, message: 'too big' }],
  bindings: [
    ['Deny', 'prod'],
    ['Warn', 'dev'],
    ['Audit', 'default'],
  ].map(([action, name]) => ({
    validationActions: [action],
    matchResources: { namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } },
  })),
  creates: [...everywhere(4), ...everywhere(1)],
});
scenario('status', {
  validations: [
    {
      expression: 'object.status.ready + 1 <= object.spec.size',
      messageExpression: "'%d ready'.format([object.status.ready])",
    },
  ],
  constraints: rules(resourceRule(['widgets/status'], { operations: ['UPDATE'] })),
  creates: [sized(3)],
  stored: { ...sized(3), status: { ready: 0 } },
  updates: [
    status({ ready: 2 }),
    status({ ready: 3 }),
    status({ ready: 0.5 }),
    status({ ready: null }),
    { patch: sized(0) },
  ],
});
scenario('transitions', {
  validations: [
    'oldObject == null || object.spec.size >= oldObject.spec.size',
    "request.operation == 'UPDATE' || oldObject.spec.size > 0 || object.spec.size > 0",
  ],
  creates: [sized(1), sized(0)],
  stored: sized(3),
  updates: [{ patch: sized(2) }, { patch: sized(4) }, status({})],
});
const described = (...parts: string[]) => [
  { expression: 'false', messageExpression: `'${parts.map(() => '%s').join(' ')}'.format([${parts}])` },
];
scenario('request', {
  validations: described(
    ...'kind resource requestKind requestResource name operation dryRun userInfo.username userInfo.groups options'
      .split(' ')
      .map((field) => `dyn(request.${field})`),
    ...'namespace subResource requestSubResource'.split(' ').map((field) => `request.?${field}.orValue('none')`),
  ),
  constraints: rules(resourceRule(['widgets', 'widgets/status', 'gadgets'])),
  creates: [{}, { as: 'alice' }, gadget(1)],
  updates: [{ patch: sized(1) }, status({ ready: 1 })],
});
scenario('namespace-object', {
  validations: [
    { expression: 'namespaceObject != null', message: 'no namespace' },
    ...described(
      'namespaceObject.metadata.labels',
      'namespaceObject.metadata.?annotations.owner.orValue("")',
      'dyn(namespaceObject.spec)',
      'dyn(namespaceObject.status)',
      'dyn(namespaceObject).size()',
      'dyn(namespaceObject.metadata).size()',
    ),
  ],
  constraints: rules(resourceRule(['widgets', 'gadgets'])),
  creates: [...everywhere(1), gadget(1)],
});
const conditions = (...all: string[]) => ({
  matchConditions: all.map((expression, index) => ({ name: `c${index}`, expression })),
});
for (const failurePolicy of ['Fail', 'Ignore']) {
  scenario(`conditions-${failurePolicy.toLowerCase()}`, {
    validations: ['false'],
    spec: {
      failurePolicy,
      ...conditions(
        'object.spec.a > 0',
        'object.spec.b > 0',
        "request.userInfo.username != 'alice'",
        'namespaceObject == null',
      ),
    },
    creates: [{ a: 1, b: 1 }, { a: 1, b: 0 }, { b: 0 }, { b: 1 }, {}].flatMap((spec) => [
      { spec },
      { spec, as: 'alice' },
    ]),
  });
}
scenario('variables', {
  validations: [
    { expression: 'variables.isSmall', messageExpression: "'twice is ' + string(variables.twice)" },
    'true || variables.broken',
    'variables.maybe.orValue(0) != 7',
  ],
  spec: {
    variables: Object.entries({
      size: 'object.spec.size',
      twice: 'variables.size * 2',
      isSmall: 'variables.twice < 7',
      broken: 'object.no.such',
      maybe: 'object.spec.?other',
    }).map(([name, expression]) => ({ name, expression })),
  },
  creates: [sized(3), sized(4), sized('text'), { spec: {} }, { spec: { size: 1, other: 7 } }],
});
const limited = {
  validations: [
    {
      expression: 'params == null || object.spec.size <= int(params.data.max)',
      messageExpression: "'over ' + params.metadata.name + ' of kind ' + params.kind",
    },
  ],
  spec: { paramKind: { apiVersion: 'v1', kind: 'ConfigMap' } },
  constraints: rules(resourceRule(['widgets', 'gadgets'])),
  creates: [...everywhere(2), ...everywhere(4), gadget(4)],
};
scenario('param-by-name', { ...limited, bindings: [ref({ name: 'limits', namespace: 'prod' })] });
scenario('param-per-namespace', { ...limited, bindings: [ref({ name: 'limits' })] });
scenario('param-optional', { ...limited, bindings: [ref({ name: 'limits', parameterNotFoundAction: 'Allow' })] });
scenario('param-by-label', {
  ...limited,
  creates: [sized(1), sized(2)],
  bindings: [ref({ namespace: 'prod', selector: { matchLabels: { use: 'limits' } } })],
});
scenario('param-unbound', { ...limited, creates: [sized(99)] });
scenario('selectors', {
  validations: [small],
  constraints: {
    ...rules(resourceRule(['widgets', 'gadgets'])),
    namespaceSelector: {
      matchExpressions: [
        { key: 'tier', operator: 'Exists' },
        { key: 'tier', operator: 'NotIn', values: ['dev'] },
      ],
    },
  },
  bindings: [{ matchResources: { objectSelector: { matchExpressions: [{ key: 'skip', operator: 'DoesNotExist' }] } } }],
  creates: [...everywhere(4), sized(4, { namespace: 'prod', labels: { skip: '' } }), gadget(4)],
  stored: sized(1, { namespace: 'prod' }),
  updates: [{ patch: sized(4, { labels: { skip: '' } }) }],
});
scenario('exclusions', {
  validations: [small],
  constraints: {
    resourceRules: [resourceRule(['widgets', 'gadgets'], { apiVersions: ['*'], scope: 'Namespaced' })],
    excludeResourceRules: [resourceRule(['*'], { apiGroups: ['*'], operations: ['*'], resourceNames: ['spared'] })],
  },
  bindings: [{ matchResources: rules(resourceRule(['*/*'], { operations: ['CREATE', 'DELETE'] })) }],
  creates: [sized(4), sized(4, { name: 'spared' }), gadget(4)],
  stored: sized(1),
  updates: [{ patch: sized(4) }],
});
scenario('exact-version', {
  validations: ['false'],
  constraints: { matchPolicy: 'Exact', ...rules(resourceRule(['widgets'], { apiVersions: ['v2'] })) },
  creates: [{}],
});
scenario('cost', {
  validations: ['object.spec.items.all(a, object.spec.items.exists_one(b, a == b)) || true'],
  creates: [570, 580].map((length) => ({ spec: { items: [...Array(length).keys()] } })),
});

const builtIn = (apiGroups: string[], resources: string[]) => resourceRule(resources, { apiGroups });
const pod = {
  containers: [
    {
      name: 'main',
      image: 'app',
      env: [],
      args: [''],
      securityContext: { privileged: false },
      resources: { limits: { cpu: 0.5, memory: '1024Mi' } },
      readinessProbe: { tcpSocket: { port: 80 } },
      livenessProbe: { tcpSocket: { port: 'http' } },
    },
  ],
  hostNetwork: false,
  nodeSelector: {},
};
const deployment = {
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  spec: { selector: { matchLabels: { app: 'a' } }, template: { metadata: { labels: { app: 'a' } }, spec: pod } },
};
scenario('typed-kinds', {
  validations: described(
    'object.kind',
    'object.apiVersion',
    'object.?spec.?replicas.orValue(-1)',
    'object.?spec.?strategy.orValue({})',
    'object.?spec.?template.?spec.orValue({})',
    'object.?binaryData.orValue({})',
    'has(object.data)',
    'type(object.metadata.creationTimestamp)',
  ),
  constraints: rules(builtIn(['apps'], ['deployments']), builtIn(['batch'], ['jobs']), builtIn([''], ['configmaps'])),
  creates: [
    deployment,
    {
      apiVersion: 'batch/v1',
      kind: 'Job',
      spec: { template: { spec: { ...pod, restartPolicy: 'Never', nodeSelector: { 'kubernetes.io/os': 'linux' } } } },
    },
    { apiVersion: 'v1', kind: 'ConfigMap', data: {}, binaryData: { key: 'AAE=' } },
  ],
});
// The ways in which public libraries gather containers and build their messages.
const IDIOMS = {
  subject: "has(request.operation) && request.operation == 'DELETE' && object == null ? oldObject : object",
  options: '!has(params.data) ? null : !has(params.data.none) ? null : params.data.none',
  pod: 'variables.subject.spec.template.spec',
  main: 'has(variables.pod.containers) ? variables.pod.containers : []',
  all: 'variables.main + variables.pod.?initContainers.orValue([]) + variables.pod.containers.orValue([])',
  spared: "!has(variables.options.images) ? [] : variables.options.images.map(i, string(i).replace('*', ''))",
  words: "{'app': 'ours', 'other': 'theirs',}",
  stage: "'tier' in namespaceObject.metadata.labels ? namespaceObject.metadata.labels['tier'] : 'none'",
  found:
    "variables.all.filter(c, !(c.image in variables.spared)).map(c, {'name': c.name, 'whose': dyn(variables.words[c.image])})",
  pairs: "variables.all.map(c, has(variables.words) && has(c.resources.limits), [c.name, dyn(c.args.join(', '))])",
  memory: "variables.all.map(c, quantity(c.resources.?limits.?memory.orValue('0')))",
};
scenario('idioms', {
  validations: [
    "['Pod', 'CronJob'].all(kind, object.kind != kind) || object.spec.containers.all(c, has(c.env))",
    "variables.memory.all(m, !m.isGreaterThan(quantity('1Gi'))) && object.metadata.?annotations[?'a/b'].orValue('') == ''",
    'variables.all.all(c, type(c.livenessProbe.tcpSocket.port) == string && c.readinessProbe.tcpSocket.port < 1024)',
    {
      expression: 'size(variables.found) == 0',
      messageExpression:
        "variables.stage + variables.found.map(f, f.name + ' is ' + f.whose).join(', ') + variables.pairs.map(p, p[0] + p[1]).join()",
    },
  ],
  spec: {
    paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
    variables: Object.entries(IDIOMS).map(([name, expression]) => ({ name, expression })),
  },
  constraints: rules(builtIn(['apps'], ['deployments'])),
  bindings: [ref({ name: 'limits', namespace: 'prod' })],
  creates: [deployment, { ...deployment, metadata: { namespace: 'prod' } }],
});
scenario('scale', {
  validations: [{ expression: 'object.spec.replicas <= 3', messageExpression: "'too many in a ' + request.kind.kind" }],
  // A Scale has no labels.
  constraints: { ...rules(builtIn(['apps'], ['deployments/scale'])), objectSelector: {} },
  stored: deployment,
  updates: [3, 4].map((replicas) => ({ subresource: 'scale', patch: { spec: { replicas } } })),
});
scenario('namespaces', {
  validations: described('request.?namespace.orValue("none")', 'string(namespaceObject == null)'),
  constraints: { ...rules(builtIn([''], ['namespaces'])), namespaceSelector: { matchLabels: { tier: 'prod' } } },
  creates: ['prod', 'dev'].map((tier) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { namespace: undefined, labels: { tier } },
  })),
});
