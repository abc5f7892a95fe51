// What the audit service, its callers and the chart agree on.

/** Of its Service, StatefulSet and account, and the name in its certificate. */
export const AUDIT_SERVICE = 'kube-usher-audit';
export const AUDIT_PORT_NAME = 'audit';
export const AUDITOR_ROLE = 'kube-usher-auditor';
/** Holds `key` and `ca.crt`. RBAC grants whole Secrets, so each key has its own. */
export const WRITER_SECRET: string = `${AUDIT_SERVICE}-writer`;
/** Holds `key`. */
export const READER_SECRET: string = `${AUDIT_SERVICE}-reader`;
/** The service as the API server's proxy names it, in a path and in a Role's `resourceNames`. */
export const PROXY_NAME: string = `https:${AUDIT_SERVICE}:${AUDIT_PORT_NAME}`;

/** The API server's proxy drops `Authorization`. */
export const KEY_HEADER = 'x-usher-key';
export const RECORDS_PATH = '/v1/records';
export const STATUS_PATH = '/v1/status';
export const QUERY_PATH = '/v1/query';
export const MAX_BODY_BYTES: number = 8 * 1024 * 1024;

/** One line of a query's answer: a value, or the items of a stream and then its end. Empty lines keep it alive. */
export type AnswerLine = { value?: unknown } | { item: unknown } | { end: true } | { error: string };
