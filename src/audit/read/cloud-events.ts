// The API server's audit events, as managed clusters export them. EKS, and AKS's diagnostic logs, keep the event whole
// inside a string. GKE and AKS's own tables rename its fields, so those are mapped back here.

import { at, isObject, type Json, type JsonObject, textAt } from '../../kube/json.ts';
import { parseJson } from './parse-json.ts';

/** GKE logs a gRPC status in place of the HTTP one. */
const HTTP_BY_GRPC: Readonly<Record<number, number>> = {
  0: 200,
  3: 400,
  4: 504,
  5: 404,
  6: 409,
  7: 403,
  8: 429,
  9: 400,
  10: 409,
  14: 503,
  16: 401,
};
const NAMESPACE_SUBRESOURCES = ['status', 'finalize'];

/** A row of the AKSAudit or AKSAuditAdmin table. `az` prints the columns that hold objects as strings of JSON. */
function fromAks(row: JsonObject): JsonObject {
  const dynamic = (column: Json | undefined): Json | undefined =>
    typeof column === 'string' ? parseJson(column) : column;
  return {
    auditID: row.AuditId,
    stage: row.Stage,
    verb: row.Verb,
    requestURI: row.RequestUri,
    user: dynamic(row.User),
    objectRef: dynamic(row.ObjectRef),
    responseStatus: dynamic(row.ResponseStatus),
    requestObject: dynamic(row.RequestObject),
    responseObject: dynamic(row.ResponseObject),
    annotations: dynamic(row.Annotations),
    requestReceivedTimestamp: row.RequestReceivedTime,
    stageTimestamp: row.StageReceivedTime,
  };
}

/** From such as `core/v1/namespaces/shop/pods/web/binding` or `core/v1/namespaces/shop`. */
function objectRefOf(resourceName: string): JsonObject {
  const [group, , ...path] = resourceName.split('/');
  const namespaced = path[0] === 'namespaces' && path[2] !== undefined && !NAMESPACE_SUBRESOURCES.includes(path[2]);
  const [resource, name, subresource] = namespaced ? path.slice(2) : path;
  return {
    apiGroup: group === 'core' ? '' : group,
    namespace: namespaced ? path[1] : undefined,
    resource,
    name,
    subresource,
  };
}

/** An entry of Cloud Audit Logs. It has one time only, and the annotations are its `labels`. */
function fromGke(entry: JsonObject): JsonObject {
  const payload = (...path: string[]): Json | undefined => at(entry, ['protoPayload', ...path]);
  const grpcCode = Number(payload('status', 'code') ?? 0);
  const begun = at(entry, ['operation', 'first']) && !at(entry, ['operation', 'last']);
  return {
    auditID: at(entry, ['operation', 'id']) ?? entry.insertId,
    stage: begun ? 'RequestReceived' : 'ResponseComplete',
    verb: String(payload('methodName')).split('.').at(-1),
    requestURI: at(entry, ['labels', 'command.gke.io/dryRun']) ? '?dryRun=All' : '',
    user: { username: payload('authenticationInfo', 'principalEmail') },
    objectRef: objectRefOf(textAt(entry, ['protoPayload', 'resourceName']) ?? ''),
    responseStatus: {
      code: (grpcCode && Number(payload('response', 'code'))) || (HTTP_BY_GRPC[grpcCode] ?? 500),
      message: payload('status', 'message'),
    },
    responseObject: payload('response'),
    annotations: entry.labels,
    requestReceivedTimestamp: entry.timestamp,
    stageTimestamp: entry.timestamp,
  };
}

/** The `audit.k8s.io` event that this object is or stands for. Returns undefined for any other object. */
export function asApiEvent(value: JsonObject): JsonObject | undefined {
  // The items of an EventList, which the audit webhook backend sends, have no `kind`.
  if ('auditID' in value && 'verb' in value) return value;
  if ('AuditId' in value && 'Verb' in value) return fromAks(value);
  return isObject(value.protoPayload) && value.protoPayload.serviceName === 'k8s.io' ? fromGke(value) : undefined;
}
