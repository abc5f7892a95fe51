const OURS = 'name=~".+[.]kube-usher[.]io"';

function rate(metric: string, by: string): [string, string] {
  return [`sum by (${by}) (rate(${metric}[$__rate_interval]))`, by.replace(/\w+/g, '{{$&}}')];
}

function latency(quantile: number): [string, string] {
  const [buckets] = rate('usher_request_duration_seconds_bucket', 'le');
  return [`histogram_quantile(${quantile}, ${buckets})`, `p${quantile * 100}`];
}

/** Title, unit, and each query with its legend. */
const PANELS: [string, string, ...[string, string][]][] = [
  ['Requests by outcome', 'reqps', rate('usher_requests_total', 'outcome')],
  ['Requests by kind', 'reqps', rate('usher_requests_total', 'kind, operation')],
  ['Findings by rule', 'ops', rate('usher_findings_total', 'rule, outcome')],
  ['Denials by rule', 'ops', rate('usher_findings_total{outcome="denied"}', 'rule')],
  ['Latency', 's', latency(0.5), latency(0.99)],
  ['Admitted without an answer', 'reqps', rate(`apiserver_admission_webhook_fail_open_count{${OURS}}`, 'name')],
  ['HTTP errors', 'reqps', rate('usher_rejected_requests_total', 'code')],
  ['Audit records dropped', 'ops', rate('usher_audit_dropped_total', 'sink')],
  ['Audit records pending', 'short', ['sum by (sink) (usher_audit_pending_records)', '{{sink}}']],
  ['Audit records received by the store', 'ops', rate('usher_audit_store_records_total', 'result')],
  [
    'Audit volume',
    'bytes',
    ['max(usher_audit_volume_size_bytes - usher_audit_volume_available_bytes)', 'used'],
    ['max(usher_audit_volume_size_bytes)', 'size'],
  ],
  ['Age of the cluster state', 's', ['max by (fact) (usher_facts_age_seconds)', '{{fact}}']],
  [
    'Time until certificates expire',
    's',
    ['min by (certificate) (usher_certificate_expiry_timestamp_seconds) - time()', '{{certificate}}'],
  ],
  ['Replicas by cluster version', 'none', ['count by (version) (usher_cluster_version_info)', '{{version}}']],
];

export function* files(): Generator<[string, string]> {
  const datasource = { type: 'prometheus', uid: '$datasource' };
  const dashboard = {
    uid: 'kube-usher',
    title: 'kube-usher',
    schemaVersion: 39,
    refresh: '1m',
    time: { from: 'now-6h', to: 'now' },
    templating: { list: [{ name: 'datasource', label: 'Data source', type: 'datasource', query: 'prometheus' }] },
    panels: PANELS.map(([title, unit, ...queries], index) => ({
      id: index + 1,
      type: 'timeseries',
      title,
      datasource,
      gridPos: { x: (index % 2) * 12, y: Math.floor(index / 2) * 8, w: 12, h: 8 },
      fieldConfig: { defaults: { unit, min: 0 }, overrides: [] },
      targets: queries.map(([expr, legendFormat], query) => ({ refId: 'AB'[query], expr, legendFormat })),
    })),
  };
  yield ['manifests/chart/files/dashboard.json', `${JSON.stringify(dashboard, null, 2)}\n`];
}
