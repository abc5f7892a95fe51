import { at, type Json, textAt } from '../kube/json.ts';

export interface ApiErrorDetails {
  /** How long the server asked us to wait. */
  retryAfterMs?: number;
  /** With an expired list: the token that goes on from the same place in a newer snapshot. */
  continueToken?: string;
  /** Node's code for a connection that failed, such as ECONNRESET. */
  code?: string;
}

/** `status` is the HTTP status, or 0 when there was no answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly details: ApiErrorDetails = {},
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** From a Status object, which is the body of a failed response or of a watch's ERROR event. */
export function statusError(code: number, status: Json | undefined, retryAfter?: string): ApiError {
  const seconds = Number(retryAfter ?? at(status, ['details', 'retryAfterSeconds']));
  return new ApiError(code, textAt(status, ['message']) ?? `the API server answered ${code}`, {
    retryAfterMs: seconds > 0 ? seconds * 1000 : undefined,
    continueToken: textAt(status, ['metadata', 'continue']),
  });
}
