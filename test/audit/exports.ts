// Logs as other tools hand them over, made from lines of JSON. The shapes follow each tool's documentation.

export const TIME = '2026-03-02T10:00:00.123456789Z';

const pretty = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;
const lined = (values: unknown[]) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
const sorted = (value: object) => Object.fromEntries(Object.entries(value).sort());
const cloudWatch = (lines: string[]) => lines.map((message, index) => ({ timestamp: index, message, eventId: '1' }));

type Wrap = (lines: string[]) => string | Buffer;

/** Each holds the line's own text. */
export const EXACT_FORMS: Record<string, Wrap> = {
  'aws logs filter-log-events': (lines) => pretty({ events: cloudWatch(lines), searchedLogStreams: [] }),
  'aws logs get-query-results': (lines) =>
    pretty({ results: lines.map((value) => [{ field: '@message', value }]), status: 'Complete' }),
  'aws logs tail': (lines) => lines.map((line) => `${TIME} kube-apiserver-audit-1f ${line}\n`).join(''),
  'CloudWatch through Firehose, with no line ends': (lines) =>
    lines.map((line) => JSON.stringify({ messageType: 'DATA_MESSAGE', logEvents: cloudWatch([line]) })).join(''),
  'Container Insights, wrapped twice': (lines) =>
    JSON.stringify({ events: cloudWatch(lines.map((log) => JSON.stringify({ log, stream: 'stdout' }))) }),
  'Azure diagnostic logs': (lines) =>
    lined([{ records: lines.map((line) => ({ category: 'kube-audit', properties: { log: `${line}\n` } })) }]),
  logcli: (lines) => lines.map((line) => `${TIME} {pod="kube-usher-1"} ${line}\n`).join(''),
  'logcli -o jsonl': (lines) => lined(lines.map((line) => ({ labels: { pod: 'a' }, line, timestamp: TIME }))),
  "Loki's API": (lines) =>
    JSON.stringify({ status: 'success', data: { result: [{ stream: {}, values: lines.map((line) => ['1', line]) }] } }),
  'Fluent Bit': (lines) => lined(lines.map((log) => ({ log, stream: 'stdout', time: TIME }))),
  "Fluent Bit's stdout": (lines) => lines.map((log) => `[0] kube.log: [1.5, ${JSON.stringify({ log })}]\n`).join(''),
  'Fluent Bit with Merge_Log and Keep_Log': (lines) =>
    lined(lines.map((log) => ({ date: 1.5, log, ...JSON.parse(log), kubernetes: { pod_name: 'a' } }))),
  "a shipper that keeps the runtime's prefix": (lines) =>
    lined(lines.map((line) => ({ message: `${TIME} stdout F ${line}` }))),
  'stern -o json': (lines) => lined(lines.map((message) => ({ message, podName: 'a' }))),
  'stern in colour': (lines) => lines.map((line) => `\x1b[36mpod\x1b[0m usher ${line}\x1b[0m\n`).join(''),
  'jq -sc': (lines) => `[${lines.join()}]\n`,
  'a list with an item on each line': (lines) => `[\n${lines.join(',\n')}\n]\n`,
  'a PowerShell redirect': (lines) => Buffer.from(`\ufeff${lines.join('\r\n')}\r\n`, 'utf16le'),
  'UTF-16, big-endian': (lines) => Buffer.from(`\ufeff${lines.join('\n')}`, 'utf16le').swap16(),
};

/** Each has parsed the line. */
export const PARSED_FORMS: Record<string, Wrap> = {
  jq: (lines) => lines.map((line) => pretty(JSON.parse(line))).join(''),
  'jq --tab, with CRLF': (lines) =>
    lines.map((line) => `${JSON.stringify(JSON.parse(line), null, '\t')}\n`.replaceAll('\n', '\r\n')).join(''),
  'jq -cS': (lines) => lined(lines.map((line) => sorted(JSON.parse(line)))),
  'gcloud logging read': (lines) =>
    pretty(
      lines
        .map((line) => JSON.parse(line))
        .map(({ time, ...rest }) => ({ jsonPayload: sorted(rest), timestamp: time.replace('.000Z', 'Z') })),
    ),
  'Fluent Bit with Merge_Log': (lines) =>
    lined(lines.map((line) => ({ date: 1.5, ...JSON.parse(line), kubernetes: { pod_name: 'a' } }))),
  Elasticsearch: (lines) => lined([{ hits: { hits: lines.map((line) => ({ _source: JSON.parse(line) })) } }]),
};

interface ApiEvent {
  auditID: string;
  stage: string;
  verb: string;
  requestURI: string;
  user: { username: string };
  objectRef: Record<string, string>;
  responseStatus?: { code: number; message?: string };
  requestObject?: object;
  responseObject?: object;
  annotations?: object;
  requestReceivedTimestamp: string;
  stageTimestamp: string;
}

/** A row of AKSAudit, as `az monitor log-analytics query` prints it. */
export function aksRow(event: ApiEvent) {
  const dynamic = (value: unknown) => JSON.stringify(value) ?? 'None';
  return {
    Annotations: dynamic(event.annotations),
    AuditId: event.auditID,
    ObjectRef: dynamic(event.objectRef),
    RequestObject: dynamic(event.requestObject),
    RequestReceivedTime: event.requestReceivedTimestamp,
    RequestUri: event.requestURI,
    ResponseObject: dynamic(event.responseObject),
    ResponseStatus: dynamic(event.responseStatus),
    Stage: event.stage,
    StageReceivedTime: event.stageTimestamp,
    User: dynamic(event.user),
    Verb: event.verb,
  };
}

/** An entry of GKE's Cloud Audit Logs. */
export function gkeEntry(event: ApiEvent) {
  const { apiGroup = 'core', namespace, resource, name, subresource } = event.objectRef;
  const { code = 0, message } = event.responseStatus ?? {};
  const path = [apiGroup, 'v1', namespace && `namespaces/${namespace}`, resource, name, subresource];
  return {
    insertId: 'x',
    labels: { ...event.annotations, 'command.gke.io/dryRun': event.requestURI.includes('dryRun') ? 'All' : undefined },
    operation: { first: true, id: event.auditID, last: event.stage === 'ResponseComplete' || undefined },
    protoPayload: {
      authenticationInfo: { principalEmail: event.user.username },
      methodName: `io.k8s.${apiGroup}.v1.${resource}.${event.verb}`,
      request: event.requestObject,
      resourceName: path.filter(Boolean).join('/'),
      response: event.responseObject,
      serviceName: 'k8s.io',
      status: code < 300 ? {} : { code: { 400: 3, 403: 7, 409: 6 }[code], message },
    },
    timestamp: event.requestReceivedTimestamp,
  };
}
